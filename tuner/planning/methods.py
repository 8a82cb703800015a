"""What the standard methods need of a study's data, what they fall back on, and their first stages."""

from collections.abc import Callable, Iterator, Sequence
from typing import cast

from analysis.study.data_facts import MANY_COPIES
from analysis.study.names import VALIDATION
from analysis.study.points import CLASSES_ONLY, GroupsUsed, MethodAccount
from search_spaces import InputError, Layout, TrainingConfig
from trainables.data.hints import listed
from trainables.methods.method import HOW_TO_GROUP, FirstStage, TrainingData, method_of
from tuner.planning.fingerprints import Fingerprints
from tuner.planning.runs import Point, Run

SETS = {"training": "train", "validation": VALIDATION}
LORA = """
@inproceedings{hu2022lora,
  author = {Hu, Edward J. and Shen, Yelong and Wallis, Phillip and Allen-Zhu, Zeyuan and Li, Yuanzhi and
    Wang, Shean and Wang, Lu and Chen, Weizhu},
  title = {{LoRA}: Low-Rank Adaptation of Large Language Models},
  booktitle = {International Conference on Learning Representations},
  year = {2022}
}
"""


def first_stages(run: Run, layout: Layout) -> list[tuple[Run, FirstStage]]:
    """They have the same seed and fold, so they train on the same rows."""
    return [
        (Run(Point(f"{stage.name} for {run.point.variant}", stage.config), run.seed, run.fold), stage)
        for stage in method_of(run.config).first_stages(layout)
    ]


def training_data(config: TrainingConfig, layout: Layout, data: Fingerprints) -> TrainingData:
    """Of several splits, the first's."""
    rows = data.splits[0].sizes["train"]
    return TrainingData(layout, min(rows, config.max_train_examples or rows), _grouped("train", layout, data))


def check_methods(points: Sequence[Point], layout: Layout, data: Fingerprints) -> None:
    for point in points:
        method = method_of(point.config)
        stages = [method_of(stage.config) for stage in method.first_stages(layout)]
        for each in [method, *stages]:
            if refusal := each.refusal(training_data(point.config, layout, data)):
                raise InputError(f"{point.variant} {refusal}")
        if any(stage.first_stages(layout) for stage in stages):
            raise InputError(f"The first stage of {point.variant} must not have a first stage of its own.")
        if method.fits_on_validation:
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


def adaptation_of(config: TrainingConfig) -> MethodAccount | None:
    if not config.keeps_the_base_model:
        return None
    if config.freezes_the_encoder:
        return MethodAccount(
            name="", sentence="the encoder was frozen, and the head alone trained", references=[]
        )
    sentence = (
        f"the encoder's weights were frozen, and LoRA adapters of rank {config.lora_rank} and alpha "
        f"{config.lora_alpha:g} on each of its linear layers trained together with the head"
    )
    return MethodAccount(name="", sentence=sentence, references=[LORA])


def groups_used(
    config: TrainingConfig, is_chosen_by_groups: bool, layout: Layout, data: Fingerprints
) -> list[GroupsUsed]:
    """The rows whose group labels it trains on or is chosen by."""
    read = cast(
        list[GroupsUsed],
        [*filter(None, [config.groups_read]), *(["validation"] if is_chosen_by_groups else [])],
    )
    return list(dict.fromkeys(rows if _grouped(SETS[rows], layout, data) else CLASSES_ONLY for rows in read))


def fallbacks(points: Sequence[Point], layout: Layout, data: Fingerprints) -> Iterator[str]:
    """For under the table."""
    return _with_their_variants(points, lambda config: _fallbacks_of(config, layout, data))


def cautions(points: Sequence[Point], layout: Layout, data: Fingerprints) -> Iterator[str]:
    return _with_their_variants(points, lambda config: _cautions_of(config, layout, data))


def _with_their_variants(
    points: Sequence[Point], remarks_of: Callable[[TrainingConfig], Iterator[str]]
) -> Iterator[str]:
    said: dict[str, dict[str, None]] = {}
    for point in points:
        for remark in remarks_of(point.config):
            said.setdefault(remark, {})[point.variant] = None
    return (f"{', '.join(variants)}: {remark}" for remark, variants in said.items())


def _fallbacks_of(config: TrainingConfig, layout: Layout, data: Fingerprints) -> Iterator[str]:
    method = method_of(config)
    if (read := method.groups_read) and not _grouped(SETS[read], layout, data):
        yield f"the {read} rows have no group column, so the groups are the classes. {HOW_TO_GROUP}."
    if method.fits_on_validation:
        yield "it also fits on validation rows; there, each half is predicted by a fit on the other."
        if missing := sorted(
            {name for split in data.splits for name in split.classes_missing_from_validation}
        ):
            yield f"validation has no rows of {listed(missing)} to fit on, so it cannot predict them."
    yield from method.remarks(training_data(config, layout, data))
    yield from _cautions_of(config, layout, data)


def _cautions_of(config: TrainingConfig, layout: Layout, data: Fingerprints) -> Iterator[str]:
    return method_of(config).cautions(training_data(config, layout, data))


def _grouped(name: str, layout: Layout, data: Fingerprints) -> bool:
    return bool(layout.attributes and layout.condition_of) or name in data.categorised
