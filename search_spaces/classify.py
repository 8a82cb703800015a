"""Any table with a text or a pair, a label and perhaps a group, trained by the standard baselines."""

from search_spaces.baselines import BASELINES, GROUPS, METHODS, config_with
from search_spaces.layout import GROUP, Column, Layout
from search_spaces.system import Profile, Range, System

__all__ = ["SYSTEM", "ClassifyConfig"]

# MLA-CI's two parts that need no syllogism.
FURTHER_METHODS = ("trainables.methods.focal:Focal", "trainables.methods.group_adversary:GroupAdversary")


class ClassifyConfig(config_with(*METHODS, *FURTHER_METHODS)):  # type: ignore[misc]
    # None trains with the loss and the batches of a system that builds on this one.
    method: str | None = "erm"
    # A study turns it on for DistilBERT, ModernBERT and decoders, whose models can then be exported.
    stock_head: bool = False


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
VARIANTS = ClassifyConfig.methods_variants()
SYSTEM = System(
    name="classify",
    config=ClassifyConfig,
    layout=LAYOUT,
    recipe="trainables.classify.recipe:ClassifyRecipe",
    classifier="trainables.classify.classifier:FeatureClassifier",
    variants=VARIANTS,
    groups={"default": BASELINES, **GROUPS},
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
    optional_ranges=ClassifyConfig.methods_ranges(),
    checked={name: VARIANTS[name] for name in ("group_dro", "group_adversary")},
)
