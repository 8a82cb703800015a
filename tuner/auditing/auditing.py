"""Puts together what an audit finds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.shortcuts.audit import Audit
from analysis.shortcuts.copies import copies_across, copies_within
from analysis.shortcuts.cues import Texts
from analysis.shortcuts.finding import Finding
from analysis.shortcuts.reliance import with_reliance
from analysis.shortcuts.search import BOUNDED, search
from analysis.study.names import TRAIN
from search_spaces import InputError
from trainables.data.dataset import Dataset
from trainables.data.units import find_units
from tuner.auditing.subject import Subject

# A suggested finding is at least this part as strong as the first, and so many rows go against it.
SUGGESTED_STRENGTH, ROWS_AGAINST, MOST_SUGGESTED = 0.5, 30, 3


def audit(subject: Subject) -> Audit:
    dataset = subject.dataset
    rows, units, names = dataset.train, dataset.sets[TRAIN].units, dataset.layout.text_names
    if rows["label"].nunique() < 2:
        raise InputError(
            f"The training rows of {subject.source} have one class, so nothing can give it away."
        )
    train = Texts(rows, names, [dataset.readings[TRAIN].headers.get(name, name) for name in names])
    found = search(train, units, ["category", *dataset.layout.attribute_names])
    findings = [*found.findings, *copies_within(train, units), *_across_splits(dataset)]
    return Audit(
        source=subject.source,
        rows=len(rows),
        texts=train.titles,
        search=found,
        findings=with_reliance(findings, subject.results) if subject.results else findings,
        command=_next_command(subject, found.findings),
        results=subject.results,
    )


def _across_splits(dataset: Dataset) -> Iterator[Finding]:
    names = dataset.layout.text_names
    judged = {
        name: rows.rows for name, rows in dataset.sets.items() if name not in (TRAIN, *dataset.kept_apart)
    }
    if not (others := judged | dict(dataset.unscored)):
        return
    parts = [dataset.train, *others.values()]
    units = find_units(pd.concat([part[names] for part in parts], ignore_index=True))
    trained, *theirs = np.split(units, np.cumsum(list(map(len, parts[:-1]))))
    for (name, rows), of_the_set in zip(others.items(), theirs, strict=True):
        # Their labels stay unseen.
        yield from copies_across(name, Texts(rows.assign(label=""), names), np.isin(of_the_set, trained))


def _next_command(subject: Subject, findings: list[Finding]) -> str | None:
    usable = [each for each in findings if each.rule and each.rows * (1 - each.share) >= ROWS_AGAINST]
    strong = [each for each in usable if (each.z or 0) >= SUGGESTED_STRENGTH * (usable[0].z or 0)]
    # Two bounds on one measure would make one of its groups needlessly small.
    distinct = {each.kind if each.kind in BOUNDED else each.rule: each for each in reversed(strong)}
    strong = [each for each in strong if any(each is kept for kept in distinct.values())]
    if not (rules := dict(str(each.rule).split("=", 1) for each in strong[:MOST_SUGGESTED])):
        return None
    asked = {"group": rules, "variants": ("baselines",), "metric": "worst_group_accuracy"}
    return subject.reading.model_copy(update=asked).command("ablate")
