"""MLA-CI (Aravind, Saumya and Reddy, SemEval-2026 Task 11): syllogism validity without content bias."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from search_spaces.baselines import with_baselines
from search_spaces.config import BERT_TINY, TrainingConfig
from search_spaces.layout import Column, Layout
from search_spaces.mlaci_published import MLACI_TABLES
from search_spaces.system import Profile, Range, Settings, System

ADVERSARY_FIELDS = {"lambda_scales", "lambda_schedule", "adversary_depth", "adversary_width"}


class MlaciConfig(TrainingConfig):
    """The defaults are the paper's Table 6. The profiles add what only the authors' code says."""

    model: str = Field("microsoft/deberta-v3-base", min_length=1)
    epochs: int = Field(4, ge=1, le=10_000)
    learning_rate: float = Field(2e-5, gt=0)
    batch_size: int = Field(4, ge=1)
    accumulation_steps: int = Field(4, ge=1)
    weight_decay: float = Field(0.01, ge=0)
    warmup_ratio: float = Field(0.1, ge=0, le=1)
    max_length: int = Field(512, ge=8)
    dropout: float = Field(0.2, ge=0, lt=1)
    report_epoch: Literal["best", "last"] = "best"

    heads: Literal["one_layer", "authors"] = "one_layer"
    multilayer: bool = True
    augmentation: bool = True
    entity_matching: Literal["words", "substring"] = "words"
    augmentation_copies: int = Field(2, ge=1, le=100)
    oversampling: bool = True
    focal_loss: bool = True
    focal_gamma: float = Field(2.0, ge=0)
    adversary_lambda: float = Field(1.0, ge=0)
    lambda_scales: Literal["both", "reversal"] = "both"
    lambda_schedule: Literal["constant", "ramp", "delayed"] = "constant"
    adversary_depth: int = Field(1, ge=0, le=16)
    adversary_width: int | None = Field(None, ge=1, le=65_536)

    abstract_terms: bool = False
    logic_head: bool = False
    exchange_symbols: bool = False
    generated_per_row: int = Field(0, ge=0, le=100)
    generated_steps: int = Field(150, ge=0, le=100_000)

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if (self.logic_head or self.generated_per_row) and (not self.abstract_terms or self.adversary_lambda):
            raise ValueError(
                "logic_head and generated_per_row need abstract_terms=true and adversary_lambda=0"
            )
        if self.logic_head and (self.multilayer or self.focal_loss):
            raise ValueError("logic_head=true needs multilayer=false and focal_loss=false")
        if self.exchange_symbols and not self.logic_head:
            raise ValueError("exchange_symbols=true needs logic_head=true")
        return self

    @property
    def authors_widths(self) -> tuple[int, ...] | None:
        """The hidden widths of the authors' heads, where this config has them."""
        if self.heads != "authors" or self.abstract_terms:
            return None
        if self.multilayer:
            return (768, 256)
        is_vanilla = all(getattr(self, name) == off for name, off in TOGGLES.items())
        return (256,) if is_vanilla else (256, 128)

    @property
    def groups_read(self) -> str | None:
        """Oversampling and the adversary read each row's plausibility."""
        return "training" if self.oversampling or self.adversary_lambda else super().groups_read

    @property
    def shapes_its_adversary(self) -> bool:
        return (self.adversary_depth, self.adversary_width) != (1, None)

    def inert_fields(self) -> set[str]:
        inert = set() if self.generated_per_row else {"generated_steps"}
        if not self.focal_loss:
            inert.add("focal_gamma")
        if not self.augmentation:
            inert |= {"augmentation_copies", "entity_matching"}
        if self.abstract_terms:
            inert.add("heads")
        if self.adversary_lambda == 0:
            inert |= ADVERSARY_FIELDS
        if self.adversary_lambda == 1 and self.lambda_schedule == "constant":
            inert.add("lambda_scales")
        if self.adversary_depth == 0:
            inert.add("adversary_width")
        return inert


def _truth(yes: str, no: str) -> dict[str, bool]:
    true, false = ("true", "t", "yes", "y", "1", yes), ("false", "f", "no", "n", "0", no)
    return dict.fromkeys(true, True) | dict.fromkeys(false, False)


def condition_of(valid: bool, plausible: bool) -> str:
    return ("p" if plausible else "i") + ("v" if valid else "i")


def discounted_gain(metrics: Mapping[str, float]) -> float:
    """Accuracy above chance, less the content effect's share of it. A guessing model gets 0."""
    return (metrics["accuracy"] - 50) * (1 - metrics["content_effect"] / 100)


def remarks(configs: Sequence[MlaciConfig]) -> Iterator[str]:
    authors = [config for config in configs if config.authors_widths]
    if len({config.authors_widths for config in authors}) > 1:
        yield (
            "As in the authors' code, the head changes with the parts: its hidden widths are 768 and 256 "
            "with multilayer, 256 and 128 without, and 256 with all five parts off."
        )
    if any("adversary_depth" in c.model_fields_set and not c.shapes_its_adversary for c in authors):
        yield (
            "adversary_depth=1 is the default, which leaves the authors' adversary with its two hidden "
            "layers. For one layer, set adversary_width too."
        )


LAYOUT = Layout(
    texts=(Column("syllogism", ("text",)),),
    label=Column("validity", ("valid", "label"), _truth("valid", "invalid")),
    classes=(False, True),
    attributes=(Column("plausibility", ("plausible",), _truth("plausible", "implausible")),),
    condition_of=condition_of,
    conditions=("pv", "pi", "iv", "ii"),
    question="Does the conclusion follow from the premises by logic alone, whether or not they are true?",
    class_words={False: "invalid", True: "valid"},
)

TOGGLES: Settings = {
    "multilayer": False,
    "augmentation": False,
    "oversampling": False,
    "focal_loss": False,
    "adversary_lambda": 0.0,
}

PAPER_VARIANTS: dict[str, Settings] = {
    "vanilla": TOGGLES,
    "full": {},
    "no_adversarial": {"adversary_lambda": 0.0},
    "no_focal": {"focal_loss": False},
    "no_oversampling": {"oversampling": False},
    "aug_multilayer_only": {"adversary_lambda": 0.0, "focal_loss": False, "oversampling": False},
    "no_augmentation": {"augmentation": False},
    "no_multilayer": {"multilayer": False},
}

ADVERSARY_VARIANTS: dict[str, Settings] = {
    "lambda_ramp": {"lambda_schedule": "ramp"},
    "lambda_delayed": {"lambda_schedule": "delayed"},
    "linear_adversary": {"adversary_depth": 0},
    "deep_adversary": {"adversary_depth": 3},
    "wide_adversary": {"adversary_width": 2048},
}

# One of the two is `full`, depending on the profile.
MATCHING_VARIANTS: dict[str, Settings] = {
    "word_matching": {"entity_matching": "words"},
    "substring_matching": {"entity_matching": "substring"},
}

FORMAL: Settings = {
    **TOGGLES,
    "abstract_terms": True,
    "logic_head": True,
    "generated_per_row": 2,
    "generated_steps": 200,
    "learning_rate": 2e-4,
    "epochs": 2,
    "batch_size": 16,
    "accumulation_steps": 1,
    "dropout": 0.1,
    "report_epoch": "last",
}

FORMAL_VARIANTS: dict[str, Settings] = {
    "formal": FORMAL,
    "formal_exchange": {**FORMAL, "exchange_symbols": True},
    "formal_no_generated": {**FORMAL, "generated_per_row": 0},
    "formal_no_logic": {**FORMAL, "logic_head": False},
    "abstraction_only": {**FORMAL, "logic_head": False, "generated_per_row": 0},
}

_PUBLISHED = System(
    name="mlaci",
    config=MlaciConfig,
    layout=LAYOUT,
    why_not_exported=lambda config: "MLA-CI's head is no stock one",
    recipe="trainables.mlaci.recipe:MlaciRecipe",
    classifier="trainables.mlaci.classifier:MlaciClassifier",
    toggles=TOGGLES,
    variants=PAPER_VARIANTS | ADVERSARY_VARIANTS | MATCHING_VARIANTS | FORMAL_VARIANTS,
    groups={
        "default": tuple(PAPER_VARIANTS),
        "adversary": ("full", "no_adversarial", *ADVERSARY_VARIANTS),
        "matching": tuple(MATCHING_VARIANTS),
        "formal_parts": tuple(FORMAL_VARIANTS),
    },
    profiles={
        "laptop": Profile(
            settings={
                "model": BERT_TINY,
                "learning_rate": 3e-4,
                "batch_size": 16,
                "accumulation_steps": 1,
                "heads": "authors",
            }
        ),
        "paper": Profile(
            data="semeval", settings={"heads": "authors", "entity_matching": "substring"}, keep_models="best"
        ),
    },
    sweep_field="adversary_lambda",
    sweep_values={"adversary_lambda": (0.0, 0.05, 0.1, 0.3, 0.5, 1.0, 2.0)},
    ranges={
        "learning_rate": Range(1e-5, 1e-3, log=True),
        "adversary_lambda": Range(0.0, 2.0),
        "focal_gamma": Range(0.0, 5.0),
    },
    optional_ranges={
        "heads": ("one_layer", "authors"),
        "entity_matching": ("words", "substring"),
        "lambda_schedule": ("constant", "ramp", "delayed"),
        "adversary_depth": (0, 1, 2, 3),
        "adversary_width": (None, 64, 512, 2048),
        "abstract_terms": (False, True),
        "logic_head": (False, True),
        "exchange_symbols": (False, True),
        "generated_per_row": (0, 1, 2, 4),
        "generated_steps": Range(0, 600),
    },
    objectives={"discounted_gain": discounted_gain},
    tables={"summary": "2", "seeds": "3", "conditions": "4", "sweep": "5", "epochs": "7"},
    published=MLACI_TABLES,
    checked={"full": {}, "formal": {**FORMAL, "generated_steps": 1}},
    remarks=remarks,
)
SYSTEM = with_baselines(_PUBLISHED, erm="vanilla", plain={**TOGGLES, "abstract_terms": False})
