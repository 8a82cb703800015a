"""Says before training which variants' models `export` will refuse."""

from collections.abc import Iterator, Sequence

from analysis.report.cells import some_in_words
from search_spaces import TrainingConfig
from trainables.encoder.kinds import WITH_BERTS_HEAD, kind_of, token_read
from trainables.methods.method import method_of
from trainables.recipe import Recipe
from tuner.planning.plan import Plan
from tuner.planning.runs import Point


def export_notes(plan: Plan, points: Sequence[Point]) -> Iterator[str]:
    variants: dict[str, dict[str, None]] = {}
    for point in points if plan.keep_models != "none" else ():
        if method_of(point.config).leaves_a_model(plan.system.layout):
            variants.setdefault(why_not_exported(plan, point.config), {})[point.variant] = None
    for why, names in variants.items():
        if why:
            which = "this study" if len(variants) == 1 else some_in_words(list(names))
            yield f"`predict` will take the models of {which}, and `export` will not: {why}."


def why_not_exported(plan: Plan, config: TrainingConfig) -> str:
    """Or "". A head of a user's own is found out only by `export`, since it may be built like a stock one."""
    system, folder = plan.system, plan.inputs.model(config.model)[0]
    if why := system.why_not_exported(config):
        return why
    if plan.loaded.own_code:
        from trainables.classifier import is_a_users

        classifier = system.classifier_class().for_config(config)
        if system.recipe_class().for_config(config).texts is not Recipe.texts or is_a_users(
            classifier.forward
        ):
            return "the system has its own way to read a text"
        if is_a_users(classifier.build_head):
            return "the system builds its own head, unless that is linear, tanh and linear, as BERT's is"
    is_a_decoder = token_read(folder) == "last"
    if getattr(config, "stock_head", False):
        has_a_bias = is_a_decoder and not method_of(config).takes_steps
        return "a refitted last layer has a bias, which a decoder's stock head lacks" if has_a_bias else ""
    if is_a_decoder or kind_of(folder) not in WITH_BERTS_HEAD:
        return f"the stock head of a {kind_of(folder)} is not the one that is trained"
    return ""
