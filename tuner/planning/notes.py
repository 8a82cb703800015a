"""Holds a plan against its data: refuses what cannot be, and says where it is not what was typed."""

from collections.abc import Iterator
from shlex import quote

import numpy as np

from analysis.metrics import ACCURACY, classes_read, evaluate
from analysis.metrics.counts import PROBABILITIES
from analysis.metrics.fairness import MOST_GROUPS, is_a_gap
from analysis.metrics.standard import SMALL_GROUP, WORST_GROUP_ACCURACY
from analysis.statistics.advice import FOLDS
from analysis.study.names import VALIDATION
from search_spaces import InputError
from search_spaces.classify import SYSTEM as CLASSIFY
from trainables.encoder.kinds import is_saved_as
from trainables.methods.added.loss import AddedLoss
from trainables.methods.method import HOW_TO_GROUP, method_of
from trainables.recipe import Recipe
from tuner.planning.methods import cautions, check_methods
from tuner.planning.overrides import check_overrides, check_redeclared
from tuner.planning.plan import Plan
from tuner.planning.runs import Point
from tuner.planning.tuning import candidates, tuning_notes

# Of the training texts' tokens.
MOST_UNKNOWN = 0.5
MOST_NUMBERED = 30
MULTILINGUAL_MODEL = "FacebookAI/xlm-roberta-base"


def checked_notes(plan: Plan) -> list[str]:
    tried = [each for point in plan.points for each in candidates(plan.grid, point)]
    searched = [Point(plan.grid.base, plan.grid.config(model, plan.grid.base, {})) for model in plan.spaces]
    check_methods([*tried, *searched], plan.system.layout, plan.inputs.data)
    _check_heads(plan, tried)
    for point in tried:
        if checkpoint := (method := method_of(point.config)).checkpoint:
            method.check(point.variant, plan.system.layout, plan.inputs.model(checkpoint)[0])
    if plan.loaded.own_code:
        check_redeclared(plan.loaded)
        check_overrides(plan.system, [*tried, *searched], bool(plan.options.variants))
    _check_vocabulary(plan)
    _check_metrics(plan)
    return [
        *plan.inputs.data.notes,
        *_metric_notes(plan, tried),
        *cautions(tried, plan.system.layout, plan.inputs.data),
        *_dropped_head_notes(plan),
        *_numbering_notes(plan, tried),
        *plan.grid.notes(),
        *tuning_notes(plan.grid),
        *_own_metrics_notes(plan),
    ]


def _numbering_notes(plan: Plan, points: list[Point]) -> Iterator[str]:
    if any(isinstance(method_of(point.config), AddedLoss) for point in points):
        classes = plan.system.layout.classes
        numbered = ", ".join(f"{number} is {label}" for number, label in enumerate(classes[:MOST_NUMBERED]))
        rest = ", and so on in the order of their spelling" * (len(classes) > MOST_NUMBERED)
        yield f"In your loss, the label {numbered}{rest}."


def _check_heads(plan: Plan, points: list[Point]) -> None:
    configs = (point.config for point in points if method_of(point.config).reads_tokens)
    for config in (config for config in configs if getattr(config, "stock_head", False)):
        if plan.system.classifier != CLASSIFY.classifier or not plan.inputs.has_another_stock_head(
            config.model
        ):
            raise InputError("stock_head is for classify's own head, on DistilBERT, ModernBERT or a decoder.")


def _dropped_head_notes(plan: Plan) -> Iterator[str]:
    for model in plan.models:
        if is_saved_as(plan.inputs.model(model)[0], "ForSequenceClassification"):
            yield (
                f"{model} is a classifier, and fine-tuning drops its head for a new one. To judge it as it "
                f"is, add: --add {quote(f'as_it_is=pretrained:{model}')}"
            )


def _check_vocabulary(plan: Plan) -> None:
    if plan.loaded.own_code and plan.system.recipe_class().texts is not Recipe.texts:
        # It may rewrite the texts in another script.
        return
    for model in plan.models:
        if (share := plan.inputs.unknown_share(model)) > MOST_UNKNOWN:
            raise InputError(
                f"{model} does not know {share:.0%} of the tokens of the training texts, so it cannot learn "
                f"from them. Give a multilingual model, such as --model {MULTILINGUAL_MODEL}."
            )


def _check_metrics(plan: Plan) -> None:
    """Validation chooses by them, so it must be able to have them."""
    classes = len(plan.system.layout.classes)
    for metric in (each for each in plan.metrics if each.name in (plan.primary.name, plan.objective.name)):
        if classes > metric.most_classes:
            raise InputError(
                f"{metric.name} takes at most {metric.most_classes} classes, and there are {classes:,}."
            )
        for split in plan.inputs.dataset.splits if is_a_gap(metric) else ():
            rows = split.sets[VALIDATION].strata
            if metric.name not in evaluate(rows.assign(prediction=rows["label"]), [metric]):
                raise InputError(
                    f"{metric.name} needs validation rows in 2 to {MOST_GROUPS} groups, for the positive "
                    f"class {plan.keys.positive}. {HOW_TO_GROUP}."
                )


def _metric_notes(plan: Plan, points: list[Point]) -> Iterator[str]:
    data, configs = plan.inputs.data, [point.config for point in points]
    if WORST_GROUP_ACCURACY.name in (plan.primary.name, plan.objective.name):
        # A fold chooses by its own validation rows.
        sizes = data.smallest_groups | {VALIDATION: min(s.smallest_groups[VALIDATION] for s in data.splits)}
        names = {VALIDATION: "the rows that choose a fold's epoch"} if plan.options.folds else {}
        if small := [f"{n} in {names.get(name, name)}" for name, n in sizes.items() if n < SMALL_GROUP]:
            remedy = "" if plan.options.folds else f" --folds {FOLDS} judges on all the training rows."
            yield (
                f"The smallest group has too few rows for its accuracy to mean much, with copies "
                f"counted once: {', '.join(small)}.{remedy}"
            )
    if plan.primary not in (ACCURACY, WORST_GROUP_ACCURACY) and any(
        c.report_epoch == "last" and c.epochs > 1 for c in configs
    ):
        yield (
            f"Runs report their last epoch. For {plan.primary.name} to choose it: --set report_epoch=best."
        )


def _own_metrics_notes(plan: Plan) -> list[str]:
    """Tries each on made-up predictions, so that a broken one is refused before training."""
    if not plan.system.metrics:
        return []
    sets, found = plan.inputs.dataset.evaluations, set()
    validated: set[str] = set()
    for name, rows in sets.items():
        guesses, layout = np.roll(rows["label"].to_numpy(), 1), plan.system.layout
        if classes_read(plan.system.metrics):
            even = {PROBABILITIES + layout.name_of(each): 1 / len(layout.classes) for each in layout.classes}
            rows = rows.assign(**even)
        try:
            for prediction in (rows["label"], guesses):
                found |= set(evaluate(rows.assign(prediction=prediction), plan.system.metrics))
        except Exception as error:  # It is the user's code, and may raise anything.
            raise InputError(
                f"A metric of {plan.system.name} fails: {type(error).__name__}: {error}"
            ) from None
        if name == VALIDATION:
            validated = set(found)
    if plan.primary in plan.system.metrics and plan.primary.name not in validated:
        raise InputError(f"The validation rows cannot have {plan.primary.name}. Give --metric another.")
    return [
        f"No evaluation set has the rows for {m.name}." for m in plan.system.metrics if m.name not in found
    ]
