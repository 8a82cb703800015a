"""Verdicts across studies, on the sets whose rows they share."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.metrics import BUILT_IN, Metric, with_first
from analysis.metrics.counts import Predicted
from analysis.metrics.fairness import with_positive
from analysis.results import MACHINE_TRAITS, Results
from analysis.statistics.bootstrap import Bootstrap
from analysis.statistics.choosing import why_not_judged
from analysis.statistics.contrasts import TOO_FEW_SEEDS, Contrast
from analysis.statistics.cross_fitting import SeedKeys, cross_fitted_keys
from analysis.statistics.differences import Difference, Reading
from analysis.statistics.estimation import readings_of
from analysis.statistics.findings import SAME_RUN, findings
from analysis.statistics.scores import Measured
from analysis.study.names import short
from analysis.study.points import Row
from analysis.study.verdicts import Finding, Verdict
from analysis.units import joined


@dataclass(frozen=True)
class Side:
    label: str
    # Of one model.
    results: Results
    variant: str

    @property
    def row(self) -> Row:
        return self.results.model, self.variant

    def readings(self) -> list[SeedKeys]:
        """Its runs, and those that each seed would have had if it had not helped to tune."""
        scored = self.results.scored()
        ours = scored[scored["variant"] == self.variant].sort_values("seed")
        keys = dict(zip(ours["seed"], ours["keys"], strict=True))
        fitted = cross_fitted_keys(self.results)[self.row] if self.results.study.is_tuned else {}
        return [keys, {seed: fitted.get(seed, runs) for seed, runs in keys.items()}]


@dataclass(frozen=True)
class Match:
    """Another study's set that has the rows of one of the first's, in any order and any spelling."""

    name: str
    # For each of its rows, the place in the first's; for each of its labels, the first's.
    places: np.ndarray
    labels: dict[Any, Any]


def compare(first: Side, others: Sequence[Side], margin: float | None) -> list[Verdict]:
    study = first.results.study.asking(planned=False, margin=margin)
    judged_as, found = replace(first.results, study=study), []
    metrics = with_first(study.question.metric, with_positive(BUILT_IN, first.results.positive))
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
            exploratory=evaluation != first.results.headline,
        )
        for label, finding in [
            *findings(
                family, possible, judged_as, evaluation, lambda count, _: f"{count} seeds in each study"
            ),
            *((name, same) for name in twins),
        ]:
            side, match = matches[label]
            advice = [finding.advice]
            sides = ((first, evaluation), (side, match.name))
            advice += [
                f"{overlaps[name]:,} of these rows have the texts of {s.label}'s {seen} rows"
                for s, name in sides
                for seen, overlaps in s.results.study.data.rows_seen.items()
                if name in overlaps
            ]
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
    sides, seeds = ((first, evaluation), (side, match.name)), min(len(ours[0]), len(theirs[0]))
    if seeds < 2:
        return Contrast(seeds, why_not=TOO_FEW_SEEDS)
    for each, name in sides:
        if why := why_not_judged(each.results, each.row, name, each.label):
            return Contrast(seeds, why_not=why, optimistic=True)

    def translated(key: str) -> Predicted:
        run = side.results.judged.predictions(key, match.name)
        labels = np.array([match.labels.get(label, label) for label in run.labels], object)
        classes = {str(theirs).lower(): str(ours) for theirs, ours in match.labels.items()}
        shares = {classes.get(name.lower(), name): each for name, each in run.probabilities.items()}
        return Predicted(match.places[run.rows], labels, shares)

    found: dict[str, list[tuple[Reading, ...]]] = {metric.name: [] for metric in metrics}
    for reading in range(1 + (ours[0] != ours[1] or theirs[0] != theirs[1])):
        runs = (
            [
                [first.results.judged.predictions(key, evaluation) for key in keys]
                for keys in ours[reading].values()
            ],
            [list(map(translated, keys)) for keys in theirs[reading].values()],
        )
        measured = [
            Measured(bootstrap, of_side, each.results.study.data.is_pooled(name), metrics)
            for of_side, (each, name) in zip(runs, sides, strict=True)
        ]
        for metric in metrics:
            terms = [
                (w, scores)
                for w, each in zip((-1, 1), measured, strict=True)
                if (scores := each.scores(metric))
            ]
            # Every seed counts, so only sides with the same seeds are paired.
            blocks = [terms] if list(ours[0]) == list(theirs[0]) else [[term] for term in terms]
            found[metric.name].append(readings_of(blocks, metric, bootstrap) if len(terms) == 2 else ())
    unlearnt = tuple(
        each.results.learnt_nothing([key for runs in keys[0].values() for key in runs], name)
        for keys, (each, name) in zip((ours, theirs), sides, strict=True)
    )
    differences = {name: Difference(sum(parts, ())) for name, parts in found.items() if all(parts)}
    return Contrast(seeds, differences, unlearnt=unlearnt)


def _traits(side: Side) -> dict[str, str]:
    results, study = side.results, side.results.study
    keys = set(results.runs.query("chosen and variant == @side.variant")["key"])
    points = [point for point in study.points if point.variant == side.variant and keys & set(point.keys)]
    traits = {
        "system": study.question.system,
        "data": f"{study.data.source} ({study.data.sizes.get('train', 0):,} rows)",
    }
    traits |= {
        "folds": str(len(study.data.splits)) if study.data.is_cross_validated else "0",
        "fold_by": study.data.fold_by or "none",
        "seeds": ",".join(map(str, side.readings()[0])),
        "metric": study.question.metric,
    }
    for name in (name for name in points[0].config if name not in points[0].inert or name == "method"):
        values = (point.config[name] for point in points)
        traits[name] = " or ".join(
            dict.fromkeys(value if isinstance(value, str) else short(value) for value in values)
        )
    machines = results.machines.reindex(columns=["key", *MACHINE_TRAITS])
    machines = machines[machines["key"].isin(keys)].drop(columns="key")
    return traits | {
        str(name): ", ".join(pd.unique(values.dropna()))
        for name, values in machines.items()
        if values.notna().any()
    }
