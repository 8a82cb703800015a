"""Puts together what an audit finds."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from analysis.shortcuts.audit import Audit
from analysis.shortcuts.copies import copies_across, copies_within
from analysis.shortcuts.cues import Texts
from analysis.shortcuts.finding import Finding
from analysis.shortcuts.reliance import with_reliance
from analysis.shortcuts.search import BOUNDED, search
from analysis.statistics.advice import FOLDS
from analysis.study.names import TRAIN
from analysis.units import copies_of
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
    with ThreadPoolExecutor(1) as beside:
        across = beside.submit(lambda: list(_across_splits(dataset)))
        found = search(train, units, ["category", *dataset.layout.attribute_names])
        findings = [*found.findings, *copies_within(train, units), *across.result()]
    strong = _strong(found.findings)
    return Audit(
        source=subject.source,
        rows=len(rows),
        texts=train.titles,
        search=found,
        findings=with_reliance(findings, subject.results, dataset.layout.as_judged)
        if subject.results
        else findings,
        command=_next_command(subject, strong) if strong else None,
        adds_groups=_needs_rules(strong),
        keeps_rules=bool(subject.reading.group),
        split_is_published=dataset.split_is_published,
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
    texts, ends = (
        pd.concat([part[names] for part in parts], ignore_index=True),
        np.cumsum(list(map(len, parts))),
    )
    copies, units = (np.split(numbers, ends[:-1]) for numbers in (copies_of(texts), find_units(texts)))
    for at, (name, rows) in enumerate(others.items(), start=1):
        # Their labels stay unseen.
        unlabelled = Texts(rows.assign(label=""), names)
        yield from copies_across(
            name, unlabelled, np.isin(copies[at], copies[0]), np.isin(units[at], units[0])
        )


def _rows_against(finding: Finding) -> float:
    return finding.rows * (1 - finding.share)


def _strong(findings: list[Finding]) -> list[Finding]:
    usable = [each for each in findings if each.rule or each.kind == "group"]
    usable = [each for each in usable if _rows_against(each) >= ROWS_AGAINST]
    return [each for each in usable if (each.z or 0) >= SUGGESTED_STRENGTH * (usable[0].z or 0)]


def _needs_rules(strong: list[Finding]) -> bool:
    """Rules would replace a group column, and the user's own rules are their choice already."""
    return not any(each.kind == "group" for each in strong)


def _next_command(subject: Subject, strong: list[Finding]) -> str:
    asked: dict[str, object] = {"variants": ("baselines",), "metric": "worst_group_accuracy"}
    if _needs_rules(strong):
        # Two bounds on one measure would make one of its groups needlessly small.
        distinct: dict[str | None, str] = {}
        for each in strong:
            distinct.setdefault(each.kind if each.kind in BOUNDED else each.rule, str(each.rule))
        rules = list(distinct.values())[:MOST_SUGGESTED]
        asked["group"] = dict(rule.split("=", 1) for rule in rules) | subject.reading.group
        strong = [each for each in strong if each.rule in rules]
    sizes = {name: len(rows.rows) for name, rows in subject.dataset.sets.items()}
    judged_share = max((size for name, size in sizes.items() if name != TRAIN), default=0) / sizes[TRAIN]
    if judged_share < 1 and judged_share * min(map(_rows_against, strong)) < ROWS_AGAINST:
        asked["folds"] = FOLDS
    return subject.reading.model_copy(update=asked).command("ablate")
