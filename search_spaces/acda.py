"""acda (Mersinias and Valvis, LREC 2022): WordNet swaps, instance bundles and a hybrid loss for NLI."""

from typing import Literal, Self

from pydantic import Field, model_validator

from search_spaces.acda_published import ACDA_MODELS, ACDA_TABLES
from search_spaces.baselines import with_baselines
from search_spaces.config import TrainingConfig
from search_spaces.layout import Column, Layout
from search_spaces.system import Profile, Range, Settings, System

CLASSES = ("entailment", "neutral", "contradiction")


class AcdaConfig(TrainingConfig):
    augmentation: bool = True
    max_swaps: int = Field(10, ge=1, le=100)
    swap_seed: int = Field(0, ge=0)
    swap_rules: Literal["paper", "monotone"] = "paper"
    # A folder. WordNet enters the run key by its content.
    wordnet: str | None = None
    # Trains on the original pairs alone, in as many and as large batches as the swaps would fill.
    repeat_originals: bool = False
    bundles: bool = True
    bundle_by: Literal["pair", "premise"] = "pair"
    shuffle_bundles: bool = False
    hybrid_loss: bool = True
    alpha: float = Field(0.5, gt=0, le=1)
    second_term: Literal["contrastive", "label_smoothing"] = "contrastive"
    hypothesis_only: bool = False

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if self.repeat_originals and (self.bundles or not self.augmentation):
            raise ValueError(
                "repeat_originals needs augmentation=true, to count the steps, and bundles=false"
            )
        if self.bundles and not self.augmentation and self.bundle_by == "pair":
            raise ValueError("bundles=true needs augmentation=true or bundle_by=premise")
        if self.hybrid_loss and self.second_term == "contrastive" and not self.bundles:
            raise ValueError("The contrastive term of hybrid_loss=true needs bundles=true")
        if self.augmentation and self.rows_per_step <= self.max_swaps:
            raise ValueError(
                f"A batch of {self.rows_per_step} cannot hold a bundle of {self.max_swaps + 1} rows: "
                "raise batch_size or lower max_swaps"
            )
        return self

    def inert_fields(self) -> set[str]:
        inert = {"wordnet"}
        if not self.augmentation:
            inert |= {"max_swaps", "swap_seed", "swap_rules"}
        if not self.bundles:
            inert |= {"bundle_by", "shuffle_bundles"}
        if not self.hybrid_loss or self.alpha == 1:
            inert |= {"alpha", "second_term"}
        return inert

    def deciding_fields(self) -> dict[str, object]:
        # α = 1 is the plain loss, so the sweep's end is the ablation's `no_hybrid_loss`.
        return super().deciding_fields() | ({"hybrid_loss": False} if self.alpha == 1 else {})


LAYOUT = Layout(
    texts=(
        Column("premise", ("sentence1", "context")),
        Column("hypothesis", ("sentence2", "hypo", "statement")),
    ),
    label=Column(
        "label",
        ("gold_label",),
        {str(number): name for number, name in enumerate(CLASSES)}
        | {name[0]: name for name in CLASSES}
        | {"contradictory": "contradiction"}
        | dict.fromkeys(("non_entailment", "not_entailment", "not-entailment"), "non-entailment"),
    ),
    classes=CLASSES,
    category=Column("category", ("heuristic", "genre", "variant")),
    coarse_labels={"non-entailment": ("neutral", "contradiction")},
    question="Does the premise entail the hypothesis, contradict it, or leave it open?",
)

TOGGLES: Settings = {"augmentation": False, "bundles": False, "hybrid_loss": False}

PAPER_VARIANTS: dict[str, Settings] = {
    "baseline": TOGGLES,
    "baseline_same_steps": {"repeat_originals": True, "bundles": False, "hybrid_loss": False},
    "augmentation_only": {"bundles": False, "hybrid_loss": False},
    "no_hybrid_loss": {"hybrid_loss": False},
    "full": {},
}

OPEN_VARIANTS: dict[str, Settings] = {
    "monotone": {"swap_rules": "monotone"},
    "premise_bundles": {"augmentation": False, "bundle_by": "premise"},
    "hypothesis_only": {**TOGGLES, "hypothesis_only": True},
}

_PUBLISHED = System(
    name="acda",
    config=AcdaConfig,
    layout=LAYOUT,
    why_not_exported=lambda config: "it drops the premise" if config.hypothesis_only else "",
    recipe="trainables.acda.recipe:AcdaRecipe",
    classifier="trainables.acda.classifier:AcdaClassifier",
    toggles=TOGGLES,
    variants=PAPER_VARIANTS | OPEN_VARIANTS,
    groups={"default": tuple(PAPER_VARIANTS), "beyond": ("baseline", "full", *OPEN_VARIANTS)},
    # It has the bundles and the hybrid loss, and needs no WordNet.
    checked={"premise_bundles": OPEN_VARIANTS["premise_bundles"]},
    profiles={
        "laptop": Profile(settings={"learning_rate": 2e-4, "epochs": 2}),
        "paper": Profile(data="snli", models=ACDA_MODELS, keep_models="best"),
    },
    sweep_field="alpha",
    sweep_values={"alpha": (0.1, 0.25, 0.5, 0.75, 1.0)},
    ranges={"learning_rate": Range(1e-5, 1e-3, log=True), "alpha": Range(0.05, 1.0)},
    optional_ranges={
        "swap_rules": ("paper", "monotone"),
        "bundle_by": ("pair", "premise"),
        "shuffle_bundles": (False, True),
        "hypothesis_only": (False, True),
    },
    tables={"summary": "", "models": "4 and 5", "conditions": "", "sweep": "", "examples": "6"},
    published=ACDA_TABLES,
)
SYSTEM = with_baselines(_PUBLISHED, erm="baseline")
