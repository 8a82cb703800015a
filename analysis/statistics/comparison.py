"""Verdicts across studies, on the sets whose rows they share."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.metrics import BUILT_IN, Metric, with_first
from analysis.metrics.counts import Predicted
from analysis.results import MACHINE_TRAITS, Results
from analysis.statistics.bootstrap import Bootstrap, Measured
from analysis.statistics.contrasts import Contrast, paired
from analysis.statistics.cross_fitting import cross_fitted_keys
from analysis.statistics.differences import Difference
from analysis.statistics.findings import SAME_RUN, findings
from analysis.study.names import VALIDATION, short
from analysis.study.verdicts import Finding, Verdict
from analysis.units import joined

Keys = dict[int, tuple[str, ...]]


@dataclass(frozen=True)
class Side:
    label: str
    # Of one model.
    results: Results
    variant: str

    def readings(self) -> list[Keys]:
        """By seed. Seeds that a study added are left out, because what it saw decided how many there are."""
        scored, study = self.results.scored(), self.results.study
        ours = scored[(scored["variant"] == self.variant) & scored["seed"].isin(study.question.seeds)]
        keys = dict(zip(ours["seed"], ours["keys"], strict=True))
        fitted = cross_fitted_keys(self.results)[self.variant] if study.is_tuned else {}
        return [keys, {seed: fitted.get(seed, runs) for seed, runs in keys.items()}]


@dataclass(frozen=True)
class Match:
    """Another study's set that has the rows of one of the first's, in any order and any spelling."""

    name: str
    # For each of its rows, the place in the first's; for each of its labels, the first's.
    places: np.ndarray
    labels: dict[Any, Any]


def compare(first: Side, others: Sequence[Side], margin: float | None) -> list[Verdict]:
    study = first.results.study.asking(looks=[], margin=margin).model_copy(
        update={"ended": False, "points": []}
    )
    judged_as, found = replace(first.results, study=study), []
    metrics = with_first(study.question.metric, BUILT_IN)
    for evaluation in study.data.sets:
        matches = {
            side.label: (side, match) for side in others if (match := matching_set(first, evaluation, side))
        }
        if not matches:
            continue
        possible = [metric for metric in metrics if metric.name in first.results.scored(evaluation)]
        units = first.results.units(evaluation)
        for side, match in matches.values():
            units = joined(units, side.results.units(match.name)[np.argsort(match.places)])
        bootstrap = Bootstrap(first.results.rows[evaluation], units, first.results.copies(evaluation))
        twins = [label for label, (side, _) in matches.items() if side.readings()[0] == first.readings()[0]]
        family = {
            label: _contrast(first, evaluation, *matches[label], possible, bootstrap)
            for label in matches
            if label not in twins
        }
        same = Finding(
            metric=possible[0].name,
            seeds=len(first.readings()[0]),
            verdict=SAME_RUN,
            advice=f"as {first.label}",
        )
        for label, finding in [
            *findings(family, possible, judged_as, evaluation, "{} seeds in each study"),
            *((name, same) for name in twins),
        ]:
            side, match = matches[label]
            advice = [finding.advice]
            if (match.name == VALIDATION) != (evaluation == VALIDATION):
                advice.append("these rows are validation to one side only, which may favour it")
            sides = ((first, evaluation), (side, match.name))
            if optimistic := [
                s.label for s, name in sides if name == VALIDATION and s.results.study.chose_settings
            ]:
                advice.append(
                    f"optimistic for {' and '.join(optimistic)}, whose settings were chosen on these rows"
                )
            advice += [
                f"{overlaps[name]:,} of these rows have the texts of {s.label}'s {seen} rows"
                for s, name in sides
                for seen, overlaps in s.results.study.data.rows_seen.items()
                if name in overlaps
            ]
            finding = replace(finding, optimistic=bool(optimistic))
            fields = asdict(replace(finding, advice="; ".join(filter(None, advice)), max_seeds=None))
            found.append(
                Verdict(
                    **fields,
                    model=side.results.model,
                    evaluation=evaluation,
                    variant=label,
                    reference=first.label,
                )
            )
    return found


def matching_set(first: Side, evaluation: str, other: Side) -> Match | None:
    ours = first.results.rows[evaluation]
    order, texts = _by_text(first.results, evaluation)
    for name in sorted(other.results.study.data.sets, key=lambda name: name != evaluation):
        their_order, their_texts = (
            _by_text(other.results, name) if len(other.results.rows[name]) == len(ours) else (order, None)
        )
        if their_texts != texts:
            continue
        places = order[np.argsort(their_order)]
        pairs = set(zip(other.results.rows[name]["label"], ours["label"].iloc[places], strict=True))
        spelt = {str(mine).lower() for _, mine in pairs}
        # Each label has one counterpart, and one that both spell alike is itself.
        is_faithful = all(str(a).lower() == str(b).lower() or str(a).lower() not in spelt for a, b in pairs)
        if len(pairs) == len(dict(pairs)) == len(spelt) and is_faithful:
            return Match(name, places, dict(pairs))
    return None


def differences(first: Side, other: Side) -> Iterator[str]:
    traits = [_traits(side) for side in (first, other)]
    for name in (name for name in traits[0] if name in traits[1] and traits[0][name] != traits[1][name]):
        yield f"{name}: {traits[0][name]} against {traits[1][name]}"
    ours, theirs = first.results.study, other.results.study
    # Another system's rows have other columns, and so always another fingerprint.
    if (
        ours.question.system == theirs.question.system
        and len({ours.data.training_rows, theirs.data.training_rows} - {None}) > 1
    ):
        yield "the training rows"
    model = first.results.model
    if (
        model == other.results.model
        and len({ours.question.model_files.get(model), theirs.question.model_files.get(model)} - {None}) > 1
    ):
        yield f"the files of {model}"


def _by_text(results: Results, evaluation: str) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    rows = results.rows[evaluation].assign(spelt=results.rows[evaluation]["label"].astype(str).str.lower())
    ordered = rows.reset_index(drop=True).sort_values([*results.study.data.texts, "spelt"], kind="stable")
    return ordered.index.to_numpy(), list(
        ordered[results.study.data.texts].itertuples(index=False, name=None)
    )


def _contrast(
    first: Side, evaluation: str, side: Side, match: Match, metrics: Sequence[Metric], bootstrap: Bootstrap
) -> Contrast:
    ours, theirs = first.readings(), side.readings()
    common = [seed for seed in ours[0] if seed in theirs[0]]
    # Seeds that only one side has are independent of the other's, so any pairing of them is fair.
    seeds = list(
        zip(
            *([*common, *(seed for seed in keys[0] if seed not in common)] for keys in (ours, theirs)),
            strict=False,
        )
    )
    if len(seeds) < 2:
        return Contrast(len(seeds), {})

    def translated(key: str) -> Predicted:
        run = side.results.predictions(key, match.name)
        return Predicted(
            match.places[run.rows], np.array([match.labels.get(label, label) for label in run.labels], object)
        )

    def read(reading: int) -> dict[str, Difference]:
        mine = [
            [first.results.predictions(key, evaluation) for key in ours[reading][seed]] for seed, _ in seeds
        ]
        other = [list(map(translated, theirs[reading][seed])) for _, seed in seeds]
        sides = [
            (1, Measured(bootstrap, other, side.results.study.data.is_pooled(match.name))),
            (-1, Measured(bootstrap, mine, first.results.study.data.is_pooled(evaluation))),
        ]
        return {metric.name: found for metric in metrics if (found := paired(sides, metric, bootstrap))}

    found = read(0)
    if first.results.study.is_tuned or side.results.study.is_tuned:
        second = read(1)
        found = {name: replace(found[name], cross_fitted=second.get(name)) for name in found}
    unlearnt = tuple(
        each.results.learnt_nothing([key for runs in keys[0].values() for key in runs], name)
        for each, keys, name in ((first, ours, evaluation), (side, theirs, match.name))
    )
    return Contrast(len(seeds), found, unlearnt=unlearnt)


def _traits(side: Side) -> dict[str, str]:
    results, study = side.results, side.results.study
    keys = set(results.runs.query("chosen and variant == @side.variant")["key"])
    points = [point for point in study.points if point.variant == side.variant and keys & set(point.keys)]
    traits = {
        "system": study.question.system,
        "data": f"{study.data.source} ({study.data.sizes['train']:,} rows)",
    }
    traits |= {
        "folds": str(len(study.data.splits)) if study.data.is_cross_validated else "0",
        "fold_by": study.data.fold_by or "none",
        "seeds": ",".join(map(str, side.readings()[0])),
        "metric": study.question.metric,
    }
    for name in points[0].config:
        values = (point.config[name] for point in points)
        traits[name] = " or ".join(
            dict.fromkeys(value if isinstance(value, str) else short(value) for value in values)
        )
    machines = results.machines.reindex(columns=list(MACHINE_TRAITS))
    return traits | {
        str(name): ", ".join(pd.unique(values.dropna()))
        for name, values in machines.items()
        if values.notna().any()
    }
