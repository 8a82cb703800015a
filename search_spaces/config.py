"""The settings that every system has."""

import inspect
from functools import cache
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationInfo, field_validator, model_validator

BERT_TINY = "google/bert_uncased_L-2_H-128_A-2"
# The command line and TOML have no None.
SPELLINGS_OF_NONE = ("none", "None", "null")

Precision = Literal["auto", "fp32", "bf16", "fp16"]
# A config, or part of one, as it is stored.
StoredSettings = dict[str, JsonValue]


class TrainingConfig(BaseModel):
    """Run keys leave out a field at its default, so a default must never change."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = Field(BERT_TINY, min_length=1)
    epochs: int = Field(3, ge=1, le=10_000)
    learning_rate: float = Field(5e-5, gt=0)
    batch_size: int = Field(32, ge=1)
    accumulation_steps: int = Field(1, ge=1)
    weight_decay: float = Field(0.0, ge=0)
    warmup_ratio: float = Field(0.0, ge=0, le=1)
    max_grad_norm: float = Field(1.0, gt=0)
    max_length: int = Field(128, ge=8)
    dropout: float = Field(0.1, ge=0, lt=1)
    max_train_examples: int | None = Field(None, ge=1)
    report_epoch: Literal["best", "last"] = "last"
    precision: Precision = "auto"
    plain_path: bool = False
    # 0 is no LoRA.
    lora_rank: int = Field(0, ge=0, le=4_096)
    lora_alpha: float = Field(16.0, gt=0)
    freeze_encoder: bool = False

    @field_validator("*", mode="before")
    @classmethod
    def _none_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        if info.context == "stored" or not isinstance(value, str) or value not in SPELLINGS_OF_NONE:
            return value
        allowed = _alternatives(cls.model_fields[str(info.field_name)].annotation)
        return None if (type(None) in allowed or None in allowed) and value not in allowed else value

    @field_validator("*")
    @classmethod
    def _one_zero(cls, value: Any) -> Any:
        """-0.0 is written otherwise than 0.0, and would get a key of its own."""
        return value + 0.0 if type(value) is float else value

    @model_validator(mode="after")
    def _trains_one_way(self) -> Self:
        if self.uses_lora and self.freezes_the_encoder:
            raise ValueError("freeze_encoder trains the head alone, so it takes no lora_rank")
        return self

    def stored(self) -> StoredSettings:
        return self.model_dump(mode="json")

    @property
    def chooses_its_epoch(self) -> bool:
        return self.report_epoch == "best" and self.epochs > 1

    @property
    def uses_lora(self) -> bool:
        return bool(self.lora_rank) and "lora_rank" not in redeclared_fields(type(self))

    @property
    def freezes_the_encoder(self) -> bool:
        return bool(self.freeze_encoder) and "freeze_encoder" not in redeclared_fields(type(self))

    @property
    def keeps_the_base_model(self) -> bool:
        return self.uses_lora or self.freezes_the_encoder

    @property
    def rows_per_step(self) -> int:
        return self.batch_size * self.accumulation_steps

    @property
    def inference_precision(self) -> Precision:
        return self.precision

    @property
    def groups_read(self) -> str | None:
        """`training` or `validation`, where it learns from those rows' group labels. Tables say so."""
        return None

    @property
    def recipe_around(self) -> str | None:
        """As "module:Class": a recipe that is given the system's own, and takes its place."""
        return None

    def inert_fields(self) -> set[str]:
        """The fields that have no effect, given the others."""
        return set()

    def deciding_fields(self) -> dict[str, Any]:
        """What a run key takes from the config. The model enters it by content, not by name."""
        return self.model_dump(mode="json", exclude=idle_fields(self) | {"model"}, exclude_defaults=True)


def idle_fields(config: TrainingConfig) -> set[str]:
    """Its inert fields, with the one that no system's override of `inert_fields` has to name."""
    of_lora = set() if config.lora_rank else {"lora_alpha"} - redeclared_fields(type(config))
    return config.inert_fields() | of_lora


@cache
def redeclared_fields(config: type[TrainingConfig]) -> frozenset[str]:
    """A system that declares `lora_rank` or `freeze_encoder` itself gives that field its own meaning."""
    own = (base for base in config.__mro__ if issubclass(base, TrainingConfig) and base is not TrainingConfig)
    return frozenset(name for base in own for name in inspect.get_annotations(base))


def _alternatives(annotation: Any) -> list[Any]:
    """The members of a union, and the values of a literal."""
    return [leaf for part in get_args(annotation) for leaf in _alternatives(part)] or [annotation]
