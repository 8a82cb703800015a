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
DEFAULT_SEEDS = [42, 43, 44]


def migrated_study(written: Json, has_a_model: Callable[[str], bool]) -> Json:
    """A field that it does not know stays where it is."""
    old = dict(written)
    points = [_point(point, written) for point in old.pop("points")]
    source, folds, contents = old.pop("data"), old.pop("folds", []), old.pop("facts", {})
    together = "units" if old.pop("keeps_units", False) else "texts" if folds and not contents else None
    question = _taken(old, Question) | {"keep_models": _keep_models(written)}
    question |= _seeds(question, old.pop("looks", []))
    if question["kind"] == "search" and not question.get("searched"):
        question["searched"] = _values_taken(points)
    data = _taken(old, DataFacts) | {"source": source, "contents": contents, "kept_together": together}
    verdicts = {name: old.pop(name) for name in ("figures_digest", "own_figures") if name in old}
    verdicts["own_figures"] = {
        name: _own_figure(each) for name, each in verdicts.get("own_figures", {}).items()
    }
    # They warned of an error rate that no verdict has any longer.
    for name in ("cautions", "earlier_budgets", "earlier_grids"):
        old.pop(name, None)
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


def _seeds(question: Json, looks: list[int]) -> Json:
    """The default has grown, so a command that relied on it now spells it out."""
    fields: Json = {"max_seeds": looks[-1]} if looks else {}
    if question["seeds"] == DEFAULT_SEEDS and " --seeds " not in question["command"]:
        fields["command"] = f"{question['command']} --seeds {','.join(map(str, DEFAULT_SEEDS))}"
        fields |= {"asked": question["asked"] | {"seeds": DEFAULT_SEEDS}} if "asked" in question else {}
    return fields


def _own_figure(written: Json) -> Json | list[Json]:
    """A difference had one reading, and its seeds were always paired."""
    if "seeds" not in written:
        return written
    noise = {name: written[name] for name in ("seeds", "folds", "interaction")}
    of_seeds = [noise | {"variance": written["seed_variance"]}]
    return [{"value": written["value"], "of_seeds": of_seeds, "row_variance": written["row_variance"]}]
