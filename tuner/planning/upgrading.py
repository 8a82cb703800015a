"""Lets a named study go on where an upgrade has changed its splits or its methods, and keeps what it was."""

from itertools import chain, count

from search_spaces.validation import validated
from tuner.planning.options import StudyOptions
from tuner.store.records import StudyRecord
from tuner.store.store import Store

# With the same of these, a study that differs does so because the product has changed.
SUBJECT = ("system", "profile", "data", "model", "set", "column", "label", "folds", "fold_by", "metric")


def asks_the_same(options: StudyOptions, earlier: StudyRecord) -> bool:
    now = options.model_dump(mode="json", include=set(SUBJECT))
    before = validated(
        StudyOptions, {name: earlier.asked[name] for name in now if name in earlier.asked}, "option"
    )
    return now == before.model_dump(mode="json", include=set(SUBJECT))


def keep_under_another_name(store: Store, study: StudyRecord) -> str:
    first = f"{study.name}-before-upgrade"
    names = chain([first], (f"{first}-{number}" for number in count(2)))
    # A command that was killed may have made the copy already.
    name = next(
        name for name in names if (known := store.study(name)) is None or known.updated == study.updated
    )
    for key in {key for point in study.points for key in point.keys}:
        store.add_holders(key, {name})
    store.copy_study(study, name)
    return name
