"""Format 1 had a study's question, data and figures as one flat record. No other file changed its shape."""

import re
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from analysis.study.data_facts import DataFacts
from analysis.study.names import short
from analysis.study.question import Question
from search_spaces import Column, Layout
from search_spaces.classify import ClassifyConfig
from trainables.methods.method import TrainingData

Json = dict[str, Any]
PERCENT_A_CHANCE = 5


def migrated_study(written: Json, has_a_model: Callable[[str], bool]) -> Json:
    """A field that it does not know stays where it is."""
    old = dict(written)
    points = [_point(point, written) for point in old.pop("points")]
    source, folds, contents = old.pop("data"), old.pop("folds", []), old.pop("facts", {})
    together = "units" if old.pop("keeps_units", False) else "texts" if folds and not contents else None
    question = _taken(old, Question) | {"keep_models": _keep_models(written)}
    if question["kind"] == "search" and not question.get("searched"):
        question["searched"] = _values_taken(points)
    data = _taken(old, DataFacts) | {"source": source, "contents": contents, "kept_together": together}
    verdicts = {name: old.pop(name) for name in ("figures_digest", "own_figures") if name in old}
    before = _judged_before(old.pop("cautions", []))
    # It did not say which model was its best, so it keeps all that it has.
    keys = (
        [slot["key"] for point in points for slot in point["runs"]]
        if question["keep_models"] != "all"
        else []
    )
    return old | {
        "format": 2,
        "question": question,
        "data": data | {"splits": folds or [data["evaluations"]]},
        "points": points,
        "verdicts": verdicts,
        "judged_before": before,
        "models_kept": sorted(set(filter(has_a_model, keys))),
        "is_migrated": True,
    }


def _taken(old: Json, record: type[Question | DataFacts]) -> Json:
    return {name: old.pop(name) for name in record.model_fields if name in old}


def _point(written: Json, study: Json) -> Json:
    point = dict(written)
    keys, half = point.pop("keys"), point.pop("shallow_rows", None)
    if point.get("runs") is None:
        point["runs"] = [{"key": key, "seed": seed} for key, seed in zip(keys, study["seeds"], strict=True)]
    point["groups_used"] = [rows for rows in point.get("groups_used", "").split(", ") if rows]
    point.pop("bias_model", None)
    if point.pop("is_baseline", False):
        layout = Layout(
            texts=tuple(map(Column, study["texts"])), label=Column("label"), classes=(), is_open=True
        )
        method = ClassifyConfig.methods[point["config"]["method"]](SimpleNamespace(**point["config"]))
        point["method"] = method.account(
            TrainingData(layout, 2 * half if half else sys.maxsize, True)
        ).model_dump()
    return point


def _keep_models(study: Json) -> str:
    typed = re.search(r" --keep-models (\w+)", study["command"])
    return study.get("keep_models") or (
        typed[1] if typed else "best" if study["profile"] == "paper" else "all"
    )


def _values_taken(points: list[Json]) -> dict[str, str]:
    """In place of a search's ranges, which were not always stored."""
    names = [name for name in points[0]["config"] if name != "model"]
    values = {name: dict.fromkeys(short(point["config"][name]) for point in points) for name in names}
    return {name: " or ".join(taken) for name, taken in values.items() if len(taken) > 1}


def _judged_before(cautions: list[str]) -> Json | None:
    """It was stored as a sentence."""
    said = " ".join(cautions)
    if not (rate := re.search(r"verdicts is up to (\d+)%", said)):
        return None
    seeds = re.search(r"up to ([\d and]+) seeds", said)
    budgets = list(map(int, seeds[1].split(" and "))) if seeds else []
    return {"budgets": budgets, "grids": int(rate[1]) // PERCENT_A_CHANCE - 1 - len(budgets)}
