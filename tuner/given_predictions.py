"""Makes a study's results of predictions from anywhere, so that they are judged as a study's are."""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from analysis.metrics import BUILT_IN, with_first
from analysis.metrics.counts import NO_CLASS, NO_GROUP, Predicted
from analysis.metrics.fairness import with_positive
from analysis.results import Results
from analysis.study.data_facts import DataFacts
from analysis.units import joined
from search_spaces import InputError
from search_spaces.classify import LAYOUT
from search_spaces.errors import unknown
from trainables.data.formats.folders import roles_of
from trainables.data.formats.raw import header_key
from trainables.data.hints import SPLIT, listed
from trainables.data.labels import NO_LABEL
from trainables.data.positive import positive_class
from trainables.data.rows import marks_of_no_label
from trainables.data.units import find_units
from tuner.planning.judged_study import MODEL, TEST, check_names, judged_study

Runs = Sequence[Sequence[Any]]


def results_from(
    gold: pd.DataFrame,
    predictions: Mapping[str, Runs],
    metric: str,
    fold_by: Sequence[str],
    fixed: Collection[str],
    positive: Any,
    **asked: Any,
) -> Results:
    """`asked` are further fields of the study's question."""
    if metric not in (known := [each.name for each in BUILT_IN]):
        raise unknown("metric", metric, known)
    check_names(predictions, fixed)
    gold = gold.rename(columns=_our_names(gold, fold_by))
    rows, texts = _rows(gold, fold_by)
    is_kept = ~rows["label"].isin(["", *_marks_of_no_label(rows["label"], predictions)]).to_numpy()
    if SPLIT in gold and "train" in roles_of([*set(_spelt(gold[SPLIT]))]).values():
        raise InputError(f"By its column {SPLIT!r}, `gold` has training rows. Give only the rows to judge.")
    if not is_kept.any():
        raise InputError("`gold` has no rows with a gold label.")
    runs = {
        str(name): _runs(name, given, rows["label"], is_kept, gold.index, name in fixed)
        for name, given in predictions.items()
    }
    rows, gold = rows[is_kept].reset_index(drop=True), gold[is_kept]
    units = find_units(rows[texts], _declared(gold, fold_by))
    data = DataFacts(
        source="", texts=texts, sizes={TEST: len(rows)}, evaluations={TEST: TEST}, splits=[{TEST: TEST}]
    )
    identities = {name: [name] * len(each) for name, each in runs.items()}
    spelt = None if positive is None else _spelt(pd.Series([positive]))[0]
    asked["positive"] = positive_class(spelt, rows["label"].value_counts().to_dict())
    study = judged_study(identities, set(map(str, fixed)), data, metric=metric, **asked)
    slots = [
        (point, slot, run)
        for point in study.points
        for slot, run in zip(point.runs, runs[point.variant], strict=True)
    ]
    predicted = {slot.key: run for _, slot, run in slots}
    table = pd.DataFrame({"variant": point.variant, **dict(slot)} for point, slot, _ in slots).assign(
        model=MODEL, status="done"
    )
    metrics = with_first(metric, with_positive(BUILT_IN, study.question.positive))[:1]
    figures = pd.DataFrame({"key": list(predicted), "evaluation": TEST, metric: 0.0})
    results = Results(
        study,
        metrics,
        table,
        figures,
        pd.DataFrame(),
        {TEST: rows},
        lambda key, _: predicted[key],
        units_of=lambda _: units,
    )
    if metric not in results.evaluate([next(iter(predicted))], TEST):
        raise InputError(f"These rows cannot have {metric}.")
    return results


def _marks_of_no_label(labels: pd.Series, predictions: Mapping[str, Runs]) -> tuple[str, ...]:
    """-1 is a class if a system predicts it, or if there is only one other."""
    runs = (run for given in predictions.values() for run in given if np.ndim(run) == 1)
    is_predicted = any("-1" in _spelt(pd.Series(list(run), dtype=object).drop_duplicates()) for run in runs)
    classes = [name for name in labels.unique() if name not in ("", NO_LABEL)]
    is_a_class = is_predicted or len(classes) == 2
    return (NO_LABEL,) if is_a_class else marks_of_no_label(labels)


def _our_names(gold: pd.DataFrame, fold_by: Sequence[str]) -> dict[Any, str]:
    """As in a file, a header may be in any letter case."""
    ours = {header_key(name): name for column in LAYOUT.columns for name in (column.name, *column.aliases)}
    found = {
        header: (ours | {SPLIT: SPLIT}).get(header_key(header)) for header in gold if header not in fold_by
    }
    return {header: name for header, name in found.items() if name and name not in gold}


def _declared(gold: pd.DataFrame, fold_by: Sequence[str]) -> pd.Series | None:
    """Rows that share a value in any of these columns belong together. An empty cell joins none."""
    alone = np.arange(len(gold))
    layers = (
        np.where(codes < 0, len(gold) + alone, codes) for codes in (gold[n].factorize()[0] for n in fold_by)
    )
    return pd.Series(reduce(joined, layers, alone)).astype(str) if fold_by else None


def _rows(gold: pd.DataFrame, fold_by: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """Also gives the names of the texts. A row without one stands alone."""
    for name in ("label", *fold_by):
        if name not in gold:
            raise unknown("column of `gold`", name, map(str, gold.columns))
    if gold.empty or gold["label"].isna().any():
        raise InputError("`gold` must have rows, and each must have a label.")
    gold = gold.reset_index(drop=True)
    rows = pd.DataFrame({"label": _spelt(gold["label"])})
    rows["condition"] = rows["label"]
    if headers := [name for name in (LAYOUT.category.name, *LAYOUT.category.aliases) if name in gold]:
        groups = _spelt(gold[headers[0]])
        rows["category"] = np.where(gold[headers[0]].isna() | (groups == ""), NO_GROUP, groups)
    numbers = rows.index.to_series().astype(str)
    texts = {
        column.name: gold[headers[0]].astype("string").replace("", None).fillna(numbers).astype(str)
        for column in LAYOUT.texts
        if (headers := [name for name in (column.name, *column.aliases) if name in gold])
    } or {"text": numbers}
    return rows.assign(**texts), list(texts)


def _runs(
    name: str, given: Runs, labels: pd.Series, is_kept: np.ndarray, index: pd.Index, is_fixed: bool
) -> list[Predicted]:
    if isinstance(given, pd.DataFrame) or not len(given) or any(np.ndim(run) != 1 for run in given):
        raise InputError(f"The predictions of {name} must be a list of runs, each a list of classes.")
    if is_fixed and len(given) > 1:
        raise InputError(f"{name} is fixed, so it has one run, and not {len(given)}.")
    runs, classes = [], set(labels[is_kept])
    for number, run in enumerate(given, start=1):
        which = f"Run {number} of {name}"
        if len(run) != len(labels):
            raise InputError(f"{which} has {len(run):,} predictions for {len(labels):,} rows.")
        if isinstance(run, pd.Series) and not run.index.equals(index) and set(run.index) == set(index):
            raise InputError(
                f"{which} has the index of `gold` in another order. Give `run.loc[gold.index]` if that index "
                "names the rows, or `list(run)` if its order is right."
            )
        answers = _spelt(pd.Series(run.tolist() if hasattr(run, "tolist") else list(run), dtype=object))[
            is_kept
        ]
        # A model may know classes that these rows lack. But one may be a gold class under another name.
        if (strangers := set(answers) - classes) and (unused := classes - set(answers)):
            raise InputError(
                f"{which} predicts {listed(sorted(strangers))}, which `gold` lacks, and never "
                f"{listed(sorted(unused))}. Give both the same classes, spelt alike."
            )
        runs.append(Predicted.of_all(np.where(pd.Series(answers).isin(classes), answers, NO_CLASS)))
    return runs


def _spelt(values: pd.Series) -> np.ndarray:
    """So that 1, 1.0, True and "1" are one class, as are spellings that differ in letter case."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    names = [
        f"{each + 0:.15g}"
        if isinstance(each, int | float | np.number | np.bool_)
        else str(each).strip().lower()
        for each in distinct
    ]
    return np.array(names, object)[codes]
