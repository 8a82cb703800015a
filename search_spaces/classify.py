"""Any table with a text or a pair, a label and perhaps a group, trained by the standard baselines."""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import Field

from search_spaces.baselines import BASELINES, GROUP_OF_ALL, METHODS, RANGES, BaselineConfig, MethodCard
from search_spaces.layout import GROUP, Column, Layout
from search_spaces.system import Profile, Range, System

# MLA-CI's two parts that need no syllogism.
FURTHER_METHODS = {
    "focal": MethodCard(("focal_gamma",)),
    "group_adversary": MethodCard(("adversary_lambda",), "training"),
}


class ClassifyConfig(BaselineConfig):
    methods: ClassVar[Mapping[str, MethodCard]] = METHODS | FURTHER_METHODS

    # None trains with the loss and the batches of a system that builds on this one.
    method: str | None = "erm"
    focal_gamma: float = Field(2.0, ge=0)
    adversary_lambda: float = Field(1.0, ge=0)


LAYOUT = Layout(
    texts=(
        Column("text", ("sentence1", "premise", "sentence", "syllogism")),
        Column("text_pair", ("sentence2", "hypothesis")),
    ),
    label=Column("label", ("gold_label",)),
    classes=(),
    is_open=True,
    category=Column(GROUP, ("category", "slice", "heuristic")),
)
VARIANTS = {name: {"method": name} for name in (*BASELINES, *FURTHER_METHODS)}
SYSTEM = System(
    name="classify",
    config=ClassifyConfig,
    layout=LAYOUT,
    recipe="trainables.classify.recipe:ClassifyRecipe",
    classifier="trainables.classify.classifier:FeatureClassifier",
    variants=VARIANTS,
    groups={"default": BASELINES, GROUP_OF_ALL: BASELINES},
    profiles={
        "laptop": Profile(settings={"learning_rate": 2e-4, "epochs": 2}, fit_length_from=128),
        # The usual settings for fine-tuning a base-size encoder (Liu et al. 2019).
        "gpu": Profile(
            settings={
                "model": "FacebookAI/roberta-base",
                "learning_rate": 2e-5,
                "weight_decay": 0.1,
                "warmup_ratio": 0.06,
                "report_epoch": "best",
            },
            keep_models="best",
            fit_length_from=256,
        ),
    },
    sweep_values={
        "learning_rate": (2e-5, 5e-5, 1e-4, 2e-4, 5e-4),
        "adversary_lambda": (0.0, 0.1, 0.3, 1.0, 2.0),
    },
    ranges={"learning_rate": Range(1e-5, 1e-3, log=True)},
    optional_ranges={**RANGES, "focal_gamma": Range(0.0, 5.0), "adversary_lambda": Range(0.0, 2.0)},
    checked={name: VARIANTS[name] for name in ("group_dro", "group_adversary")},
)
