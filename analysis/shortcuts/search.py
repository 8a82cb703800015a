"""Finds what gives the label away in some training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.shortcuts.cues import Texts
from analysis.shortcuts.evidence import Evidence, base_shares, evidence_of, order_by_unit, z_and_p
from analysis.shortcuts.features import Feature, Features, other_features, title_of, words_of
from analysis.shortcuts.finding import Finding
from analysis.shortcuts.partial_input import HELD_OUT_ONE_IN, AloneIsRight

# The chance that labels which have nothing to do with the texts give any finding.
LEVEL = 0.05
MOST_FINDINGS, MOST_CANDIDATES = 50, 2_000
# A finding is shown under a stronger one that accounts for this much of its excess over the base.
EXPLAINED = 0.5
# These kinds are tried at several bounds, and listed once for each label.
BOUNDED = ("overlap", "length")
EXAMPLES = 2


@dataclass(frozen=True)
class Search:
    # The strongest first.
    findings: list[Finding]
    # Each text of a pair alone, whether or not it beat the majority class.
    texts_alone: list[Finding]
    # Of every feature that was tried: `label`, `units`, `share`, `base_share` and `is_beyond_chance`.
    tried: pd.DataFrame
    # What one feature's p-value for one label must be under.
    level: float


def search(train: Texts, units: np.ndarray, group_columns: list[str]) -> Search:
    order = order_by_unit(units)
    texts, units = (
        Texts(train.rows.iloc[order].reset_index(drop=True), train.names, train.titles),
        units[order],
    )
    labels, index = pd.factorize(texts.rows["label"], sort=True)
    classes, base = index.tolist(), base_shares(labels, units)
    kinds = [words_of(texts, place) for place in reversed(range(len(texts.names)))]
    alone = list(_texts_alone(kinds[::-1], texts, labels, classes, units)) if len(kinds) > 1 else []
    kinds.append(other_features(texts, group_columns))
    evidence = [evidence_of(each.table, labels, units) for each in kinds]
    level = LEVEL / max(sum(len(each.numbers) for each in evidence) * len(classes) + len(alone), 1)
    found = _Distinct(texts, labels, classes)
    for candidate in _candidates(kinds, evidence, level):
        found.add(candidate)
    findings = [*found.findings, *(finding for finding, p in alone if p < level)]
    tried = pd.concat(
        pd.DataFrame(
            {
                "label": index[each.labels],
                "units": each.units,
                "share": base[each.labels] + each.z * np.sqrt((base * (1 - base))[each.labels] / each.units),
                "base_share": base[each.labels],
                "is_beyond_chance": each.p < level,
            }
        )
        for each in evidence
    )
    return Search(
        sorted(findings, key=lambda each: -(each.z or 0)), [each for each, _ in alone], tried, level
    )


@dataclass(frozen=True)
class _Candidate:
    feature: Feature
    rows: np.ndarray
    label: int
    units: int
    z: float


def _candidates(kinds: list[Features], evidence: list[Evidence], level: float) -> Iterator[_Candidate]:
    """Those beyond chance, the strongest first."""
    places = [(kind, at) for kind, each in enumerate(evidence) for at in np.flatnonzero(each.p < level)]
    for kind, at in sorted(places, key=lambda place: -evidence[place[0]].z[place[1]])[:MOST_CANDIDATES]:
        table, each = kinds[kind].table, evidence[kind]
        number = int(each.numbers[at])
        rows = table.indices[table.indptr[number] : table.indptr[number + 1]]
        yield _Candidate(
            kinds[kind].describe(number), rows, each.labels[at], int(each.units[at]), float(each.z[at])
        )


class _Distinct:
    """Keeps the findings that no stronger one explains."""

    def __init__(self, texts: Texts, labels: np.ndarray, classes: list) -> None:
        self.texts, self.labels, self.classes = texts, labels, classes
        self.totals = np.bincount(labels)
        self.findings: list[Finding] = []
        # For each finding: which rows have it, and the labels' shares among those and among the others.
        self._kept: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, new: _Candidate) -> None:
        counts = np.bincount(self.labels[new.rows], minlength=len(self.classes))
        share, base = counts[new.label] / len(new.rows), self.totals[new.label] / len(self.labels)
        if share <= base:
            # Its units point to the label, but a few large ones hold most of its rows and do not.
            return
        for finding, (has, within, without) in zip(self.findings, self._kept, strict=True):
            shared = has[new.rows].mean()
            expected = shared * within[new.label] + (1 - shared) * without[new.label]
            # A group is the user's own, so it is never hidden behind a word, or behind other rows.
            kinds = {finding.kind, new.feature.kind}
            is_alike = "group" not in kinds or (kinds == {"group"} and shared > 0)
            is_another_bound = (
                finding.kind == new.feature.kind in BOUNDED and finding.label == self.classes[new.label]
            )
            is_explained = is_alike and expected - base >= EXPLAINED * (share - base) > 0
            if (is_explained or is_another_bound) and not (
                new.feature.stands_alone and share > finding.share
            ):
                text = None if new.feature.text == finding.text else new.feature.text
                finding.also.append(title_of(new.feature.kind, new.feature.name, text))
                return
        if len(self.findings) < MOST_FINDINGS:
            has = np.zeros(len(self.labels), bool)
            has[new.rows] = True
            others = (self.totals - counts) / max(len(has) - len(new.rows), 1)
            self._kept.append((has, counts / len(new.rows), others))
            self.findings.append(self._finding(new, float(share), float(base)))

    def _finding(self, new: _Candidate, share: float, base: float) -> Finding:
        feature, agrees = new.feature, self.labels[new.rows] == new.label
        return Finding(
            kind=feature.kind,
            feature=feature.name,
            text=feature.text,
            label=self.classes[new.label],
            rows=len(new.rows),
            units=new.units,
            share=share,
            base_share=base,
            z=new.z,
            rule=feature.rule,
            cue=feature.cue,
            examples=examples_of(self.texts, [*new.rows[agrees][:EXAMPLES], *new.rows[~agrees][:EXAMPLES]]),
        )


def examples_of(texts: Texts, positions: list[int]) -> list[tuple[str, ...]]:
    chosen = texts.rows.iloc[positions][[*texts.names, "label"]]
    return [tuple(map(str, row)) for row in chosen.itertuples(index=False)]


def _texts_alone(
    kinds: list[Features], texts: Texts, labels: np.ndarray, classes: list, units: np.ndarray
) -> Iterator[tuple[Finding, float]]:
    """Each with its p-value against the majority class."""
    majority = base_shares(labels, units).max()
    # So that the rows that fit the model have two classes, whichever units are held out.
    has_enough = (1 - majority) * (units.max() + 1) > HELD_OUT_ONE_IN**2
    for place, words in enumerate(kinds):
        if has_enough and words.phrases:
            cue = AloneIsRight(words, place, texts, labels, classes, units)
            size = len(cue.tried_on)
            z, p = z_and_p(np.array(cue.hits), np.array(size), majority)
            finding = Finding(
                kind="partial_input",
                feature=f"the {texts.titles[place]} alone",
                rows=size,
                share=cue.hits / size,
                base_share=float(majority),
                z=float(z),
            )
            yield replace(finding, units=size, cue=cue), float(p)
