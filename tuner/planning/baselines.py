"""What the baselines need of a study's data, what they fall back on, and their first stages."""

from collections.abc import Iterator, Sequence

from analysis.report.prose.reservations import MANY_COPIES
from analysis.study import VALIDATION
from search_spaces import InputError, Layout, TrainingConfig
from search_spaces.baselines import FirstStage, baseline_of
from trainables.data.hints import listed
from tuner.planning.fingerprints import Fingerprints
from tuner.planning.runs import Point, Run

SETS = {"training": "train", "validation": VALIDATION}
HOW_TO_GROUP = "Name the column with --column group=HEADER"


def first_stage(run: Run, layout: Layout) -> tuple[Run, FirstStage] | None:
    """It has the same seed and fold, so it trains on the same rows."""
    baseline = baseline_of(run.config)
    if stage := baseline and baseline.first_stage(layout):
        return Run(Point(f"{stage.name} for {run.point.variant}", stage.config), run.seed, run.fold), stage
    return None


def check_baselines(points: Sequence[Point], layout: Layout, data: Fingerprints) -> None:
    for point in points:
        if not (config := baseline_of(point.config)):
            continue
        bias_model = config.bias_model_for(layout)
        if "second_text" in (bias_model, config.method) and len(layout.texts) < 2:
            raise InputError(f"{point.variant} reads the second text alone, and these rows have one text.")
        if (bias_model == "category" or config.method == "group_adversary") and not _grouped(
            "train", layout, data
        ):
            raise InputError(f"{point.variant} needs training rows of several groups. {HOW_TO_GROUP}.")
        if bias_model == "second_text" and config.bias_model is None and config.shapes_a_shallow_model:
            raise InputError(
                f"On pairs, the bias model of {point.variant} is second_text, which has no shallow_rows or "
                "shallow_epochs. Give --set bias_model=shallow, or a variant of your own that names it."
            )
        if config.card.refits:
            _check_refit(point.variant, data)


def _check_refit(variant: str, data: Fingerprints) -> None:
    for name, shared in data.validation_overlaps.items():
        # The very same rows are predicted by halves, under any name.
        if (
            shared >= MANY_COPIES * data.sizes[name]
            and data.evaluations[name] != data.evaluations[VALIDATION]
        ):
            raise InputError(
                f"{variant} fits on the validation rows, which have {shared:,} of the {data.sizes[name]:,} "
                f"rows of {name}, so its figures there would be too high. Take those rows out of one of the "
                f"two, or leave {variant} out of --variants."
            )


def groups_used(config: TrainingConfig, is_chosen_by_groups: bool, layout: Layout, data: Fingerprints) -> str:
    """The rows whose group labels it trains on or is chosen by, as the table says it."""
    read = [*filter(None, [config.groups_read]), *(["validation"] if is_chosen_by_groups else [])]
    return ", ".join(
        dict.fromkeys(rows if _grouped(SETS[rows], layout, data) else "classes only" for rows in read)
    )


def fallbacks(points: Sequence[Point], layout: Layout, data: Fingerprints) -> Iterator[str]:
    """For under the table."""
    said: dict[str, dict[str, None]] = {}
    for point in points:
        for remark in _fallbacks_of(point.config, layout, data):
            said.setdefault(remark, {})[point.variant] = None
    return (f"{', '.join(variants)}: {remark}" for remark, variants in said.items())


def _fallbacks_of(config: TrainingConfig, layout: Layout, data: Fingerprints) -> Iterator[str]:
    if not (baseline := baseline_of(config)):
        return
    if (read := baseline.groups_read) and not _grouped(SETS[read], layout, data):
        yield f"the {read} rows have no group column, so the groups are the classes. {HOW_TO_GROUP}."
    if baseline.card.refits:
        yield "it also fits on validation rows; there, each half is predicted by a fit on the other."
        if missing := sorted(
            {name for split in data.splits for name in split.classes_missing_from_validation}
        ):
            yield f"validation has no rows of {listed(missing)} to fit on, so it cannot predict them."
    if half := fewer_shallow_rows(config, layout, data):
        yield f"the bias model is a shallow run on {half:,} rows, half of all, not {baseline.shallow_rows:,}."
    elif bias_model := baseline.bias_model_for(layout):
        yield f"the bias model is {bias_model}."


def fewer_shallow_rows(config: TrainingConfig, layout: Layout, data: Fingerprints) -> int | None:
    """Half of the training rows, where a shallow bias model asks for more. Of folds, the first's."""
    if not (baseline := baseline_of(config)) or baseline.bias_model_for(layout) != "shallow":
        return None
    rows = data.splits[0].sizes["train"]
    half = min(rows, config.max_train_examples or rows) // 2
    return half if half < baseline.shallow_rows else None


def _grouped(name: str, layout: Layout, data: Fingerprints) -> bool:
    return bool(layout.attributes and layout.condition_of) or name in data.categorised
