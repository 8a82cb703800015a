"""The record of a study that trains nothing: predictions from elsewhere, on one set."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from analysis.study.data_facts import DataFacts
from analysis.study.points import MethodAccount, PointRecord, Slot
from analysis.study.question import Goal, Question
from analysis.study.study import Study
from search_spaces import InputError
from search_spaces.errors import unknown
from trainables.files import digest
from trainables.methods.added.predictions import said_of_files

KIND, TEST, MODEL = "judge", "test", "given"


def check_names(names: Collection[str], fixed: Collection[str]) -> None:
    if len(names) < 2:
        raise InputError(
            "A verdict takes the predictions of two systems or more. The first is the reference."
        )
    for name in set(fixed) - set(names):
        raise unknown("name in `fixed`", name, names)


def judged_study(
    runs: Mapping[str, Sequence[str]],
    fixed: Collection[str],
    data: DataFacts,
    files: Mapping[str, Sequence[Path]] | None = None,
    **asked: Any,
) -> Study:
    """`runs` has, by name, what identifies each run's predictions. `asked` are fields of the question."""
    points = [
        _point(name, identities, name in fixed, files[name] if files else ())
        for name, identities in runs.items()
    ]
    usual: dict[str, Any] = {"command": "", "system": "classify", "tables": {}}
    question = Question(
        kind=KIND,
        profile="",
        field=None,
        own_variants={},
        published=[],
        reference=points[0].variant,
        seeds=list(range(1, max(map(len, runs.values())) + 1)),
        objective=Goal(name=asked["metric"], direction="maximize"),
        **usual | asked,
    )
    return Study(name="", question=question, data=data, points=points)


def _point(name: str, identities: Sequence[str], is_fixed: bool, files: Sequence[Path]) -> PointRecord:
    point, seeds = digest([KIND, identities, is_fixed]), [0] if is_fixed else range(1, len(identities) + 1)
    return PointRecord(
        variant=name,
        base=name,
        origin="grid",
        point=point,
        objective=None,
        config={"model": MODEL, "files": list(identities)},
        runs=[Slot(key=digest([point, seed]), seed=seed) for seed in seeds],
        method=MethodAccount(name="predictions", sentence=said_of_files(len(seeds), is_fixed), references=[]),
        leaves_a_model=False,
        seeding="none" if is_fixed else "own",
        paths=[{TEST: str(file)} for file in files],
    )
