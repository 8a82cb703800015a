"""Lets a named study go on where an upgrade has changed its splits or its methods, and keeps what it was."""

from itertools import chain, count
from pathlib import Path

from search_spaces.validation import validated
from tuner.spec.options import StudyOptions
from tuner.store.records import StudyRecord
from tuner.store.store import Store

# With the same of these, a study that differs does so because the product has changed.
SUBJECT = ("system", "profile", "column", "label", "folds", "fold_by", "metric")
KEPT_AS = "-before-upgrade"


def asks_the_same(options: StudyOptions, earlier: StudyRecord) -> bool:
    """From any folder, and whether a setting was typed or given from Python."""
    asked = {
        name: earlier.question.asked[name]
        for name in (*SUBJECT, "data", "model", "set")
        if name in earlier.question.asked
    }
    before = validated(StudyOptions, asked, "option")
    settings = [{name: str(value).lower() for name, value in each.set.items()} for each in (options, before)]
    ours, theirs = ([each.data or "", *each.model] for each in (options, before))
    found = [Path(from_here(name, earlier)).resolve() for name in theirs]
    return (
        all(getattr(options, name) == getattr(before, name) for name in SUBJECT)
        and settings[0] == settings[1]
        and (ours == theirs or [Path(name).resolve() for name in ours] == found)
    )


def from_here(name: str | Path, earlier: StudyRecord) -> str | Path:
    """A path that was typed in another folder."""
    folder = Path(earlier.question.folder or ".")
    return folder / name if name and folder != Path.cwd() and (folder / name).exists() else name


def keep_under_another_name(store: Store, study: StudyRecord) -> str:
    first = study.name + KEPT_AS
    names = chain([first], (f"{first}-{number}" for number in count(2)))
    # A command that was killed may have made the copy already.
    name = next(
        name for name in names if (known := store.study(name)) is None or known.updated == study.updated
    )
    store.copy_study(study, name)
    return name
