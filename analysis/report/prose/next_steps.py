"""What to do after a study: the one change that may settle what is open, and the model to use."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from analysis.metrics.standard import WORST_GROUP_ACCURACY
from analysis.report.cells import in_words, metric_name, row_shown, some_in_words
from analysis.report.prose.groups import groups_that_a_fold_lacks
from analysis.results import BELOW_CHANCE, NEAR_CHANCE, ONE_CLASS, Results
from analysis.statistics.advice import FOLDS, should_fold
from analysis.statistics.best_runs import ranked_runs
from analysis.statistics.findings import LEARNT_NOTHING, TWINS
from analysis.statistics.judging import BETTER, OPEN, WORSE
from analysis.statistics.verdicts import confirmatory
from analysis.study.names import VALIDATION
from analysis.study.verdicts import Verdict

FLAGS = {NEAR_CHANCE: "is near chance", BELOW_CHANCE: "is below chance", ONE_CLASS: "predicts one class"}
NONE_IS_FIT = "No model is fit to use."
MUST_BE = {
    "leaves_a_model": "that we fine-tuned",
    "is_whole": "whose runs have all finished",
    "has_a_fit_run": "that have a run above chance",
}
SEEDS_ADVISED = 5
LIKELIEST = "The likeliest way to settle what is open"


class ShellLine(str):
    """A line to paste, which is never wrapped."""


def settling(results: Results) -> Iterator[str]:
    study, found = results.study, confirmatory(results)
    question, still_open = study.question, [verdict for verdict in found if verdict.verdict == OPEN]
    hopeful = [verdict for verdict in still_open if not verdict.advice.endswith(LEARNT_NOTHING)]
    if results.warnings or not study.ended:
        yield from ("To finish the study:", ShellLine(question.command))
    elif found and study.lacks_seeds:
        yield from _with_seeds(results, SEEDS_ADVISED, f"Going to {SEEDS_ADVISED} seeds")
    elif hopeful:
        yield from _remedy(results, hopeful)
    elif still_open:
        idle = dict.fromkeys(row_shown(results, row) for verdict in still_open for row in verdict.sides)
        yield (
            f"More seeds cannot settle what is open, since many runs of {some_in_words(list(idle))} are near "
            "chance. Check the labels, and try more epochs, another learning_rate or a larger model."
        )


def model_to_use(results: Results) -> Iterator[str]:
    if "kept_model" not in results.runs:
        return
    study, rivals = results.study, ranked_runs(results)
    if (ranked := rivals[rivals["leaves_a_model"]]).empty:
        return
    kept, best = ranked[ranked["kept_model"] != ""], ranked.iloc[0]
    if study.data.is_cross_validated:
        run, model = best, study.name
        which = f"{_named(results, best)}, which `predict` will retrain with no fold held out"
    elif kept.empty:
        yield (
            f"No model was kept. {_named(results, best)} {standing(results, rivals, best)}; "
            "--keep-models all keeps its models."
        )
        return
    else:
        run, model = kept.iloc[0], kept.iloc[0]["kept_model"]
        which = f"{_named(results, run)} at seed {run['seed']}"
    why = f"Its variant {standing(results, rivals, run)}"
    if (flag := results.flag(run["key"], VALIDATION)) and not ranked["is_fit"].any():
        yield f"{NONE_IS_FIT} Even the best run of {_named(results, run)} {FLAGS[flag]} on validation:"
    elif flag:
        yield f"The best kept model, {which}, {FLAGS[flag]} on validation. --keep-models all keeps others:"
    else:
        doubts = in_words(list(_doubts(results, run)))
        yield f"The model to use is {which}. {why}{f', though {doubts}' if doubts else ''}:"
    words = shlex.split(study.question.command) if study.data.is_cross_validated else []
    out = words[words.index("--out") :][:2] if "--out" in words else []
    yield ShellLine(shlex.join(["debias-tune", "predict", model, "FILE", "--output", "labels.json", *out]))


def standing(results: Results, ranked: pd.DataFrame, run: pd.Series) -> str:
    """Why a run's variant is chosen, with whatever rules out each one that has a better mean."""
    ahead = ranked[ranked["variant_merit"] > run["variant_merit"]]
    conditions = []
    for column, condition in MUST_BE.items():
        if run[column] and not ahead[column].all():
            conditions.append(condition)
            ahead = ahead[ahead[column]]
    conditions += [] if ahead.empty else ["that have a kept model"]
    as_good = ranked[ranked["variant_merit"] == run["variant_merit"]].groupby(["model", "variant"]).ngroups
    mean = f"mean {metric_name(results.study.question.ranked_by.name)} on validation"
    among = f" of those {in_words(conditions)}" if conditions else ""
    return f"{'has' if as_good == 1 else 'ties for'} the best {mean}{among}"


def model_in_words(results: Results) -> Iterator[str]:
    """Without the command that uses it."""
    for line in model_to_use(results):
        if not isinstance(line, ShellLine):
            yield line.removesuffix(":").removesuffix(".") + "."


def unfitness(results: Results, key: str) -> str:
    """Why a run's model should not be used, or ""."""
    if not results.has(key, VALIDATION) or not (flag := results.flag(key, VALIDATION)):
        return ""
    of_all = f"{NONE_IS_FIT} " if not ranked_runs(results)["is_fit"].any() else ""
    return f"{of_all}This one {FLAGS[flag]} on validation, in the study {results.study.name}."


def _remedy(results: Results, still_open: Sequence[Verdict]) -> Iterator[str]:
    """That of the verdict which is nearest to being settled."""
    nearest = min(still_open, key=lambda v: (v.seeds_needed is None, v.seeds_needed, v.max_seeds is None))
    study, splits = results.study, len(results.study.data.splits)
    seeding = {point.row: point.seeding for point in study.points}
    if should_fold(results, results.headline, nearest.seeds, nearest.seeds_needed):
        # Other rows make it another study.
        changes: dict[str, object] = {"--name": f"{study.name}-folds"} if study.question.is_named else {}
        seeds, runs = study.question.seeds, FOLDS * len(study.keys)
        if len(seeds) < SEEDS_ADVISED and not study.question.max_seeds:
            changes["--seeds"] = f"{seeds[0]}-{seeds[0] + SEEDS_ADVISED - 1}"
            runs = runs * SEEDS_ADVISED // len(seeds)
        yield from _offer(results, {"--folds": FOLDS, **changes}, runs)
    elif not (budget := nearest.max_seeds):
        yield "To settle what is open, you need more rows to judge on; more seeds cannot do it."
    elif elsewhere := [row_shown(results, row) for row in nearest.sides if seeding[row] == "own"]:
        yield f"More seeds may settle what is open: give {budget} files for {in_words(elsewhere)}."
    elif study.question.planned:
        yield from _with_seeds(results, budget)
    else:
        had = results.scored().groupby(["model", "variant"]).size()
        growing = {row for verdict in still_open if verdict.max_seeds for row in verdict.sides}
        runs = sum(max(budget - had[row], 0) for row in growing if seeding[row] == "shared") * splits
        yield from _offer(results, {"--max-seeds": budget}, runs)


def _with_seeds(results: Results, count: int, step: str = LIKELIEST) -> Iterator[str]:
    study, seeds = results.study, results.study.question.seeds
    first, had = (study.first_fresh_seed, 0) if study.question.planned else (seeds[0], len(seeds))
    changes = {"--seeds": f"{first}-{first + count - 1}"}
    if study.question.planned and study.question.is_named:
        changes["--name"] = f"{study.name}-{first}"
    return _offer(results, changes, len(study.keys) // len(seeds) * (count - had), step)


def _offer(
    results: Results, changes: Mapping[str, object], runs: int, step: str = LIKELIEST
) -> Iterator[str]:
    words = shlex.split(results.study.question.command)
    for option, value in changes.items():
        if option in words:
            words[words.index(option) + 1] = str(value)
        else:
            words += [option, str(value)]
    # A run's seconds include its first stages'.
    minutes = max(runs * results.runs["train_seconds"].mean() / 60, 1)
    stages = " and their first stages" if "first_stage_steps" in results.runs else ""
    duration = f"{minutes:.0f} min" if minutes < 120 else f"{minutes / 60:,.0f} h"
    yield f"{step} takes up to {runs:,} runs{stages}, or {duration} on one worker:"
    yield ShellLine(shlex.join(words))


def _named(results: Results, run: pd.Series) -> str:
    return row_shown(results, (run["model"], run["variant"]))


def _doubts(results: Results, run: pd.Series) -> Iterator[str]:
    headline, row = results.headline, (run["model"], run["variant"])
    found = [verdict for verdict in confirmatory(results) if verdict.verdict not in TWINS]
    ranked = [v.sides[:: 1 if v.verdict == BETTER else -1] for v in found if v.verdict in (BETTER, WORSE)]
    if winners := [row_shown(results, winner) for winner, loser in ranked if loser == row]:
        yield f"it is worse than {in_words(winners)} on {results.printed(headline)}"
    elif found and not ranked:
        yield "no variant is shown to be better than another"
    elif found and not any(winner == row for winner, _ in ranked):
        yield "no verdict here puts it above another"
    if headline != VALIDATION and (flag := results.flag(run["key"], headline)):
        yield f"it {FLAGS[flag]} on {results.printed(headline)}"
    by_groups = results.study.question.ranked_by.name == WORST_GROUP_ACCURACY.name
    if by_groups and (lacking := groups_that_a_fold_lacks(results, VALIDATION)):
        yield f"some folds have no validation rows of {some_in_words(lacking)}"
    if run.get("epoch_chosen_by") == "first stage":
        yield "that mean may be too high"
    if VALIDATION in results.study.data.overlaps:
        yield "validation has training rows in it"
