"""The base of a standard method. Planning imports these files, so they import torch inside functions."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel

from analysis.study.points import MethodAccount
from search_spaces import Layout, Range, TrainingConfig
from search_spaces.added import KINDS, addition_of
from search_spaces.baselines import BaselineConfig
from search_spaces.config import idle_fields

if TYPE_CHECKING:
    from torch import Tensor, nn

    from trainables.classifier import Batch, Classifier, Output
    from trainables.data.tokens import Columns

FINE_TUNING = "trainables.producers.fine_tuning:FineTuning"
# The settings that only fine-tuning reads.
FINE_TUNING_FIELDS = frozenset(
    "epochs learning_rate batch_size accumulation_steps weight_decay warmup_ratio max_grad_norm dropout "
    "report_epoch precision plain_path lora_rank lora_alpha freeze_encoder".split()
)
HOW_TO_GROUP = "Name the column with --column group=HEADER, or give --group NAME=RULE"
NEEDS_GROUPS = f"needs training rows of several groups. {HOW_TO_GROUP}."


@dataclass(frozen=True)
class FirstStage:
    """A run with the same seed and fold, which must finish before this one starts."""

    name: str
    config: TrainingConfig
    # Otherwise it gives its predictions on the training rows.
    gives_model: bool = False


@dataclass(frozen=True)
class TrainingData:
    """What planning knows of a run's training rows."""

    layout: Layout
    rows: int
    has_groups: bool


class Method:
    """Plain cross entropy over shuffled rows. A subclass overrides what it does differently."""

    name: ClassVar[str]

    class Fields(BaseModel):
        """They join every system's config. A default is part of stored keys, so it never changes."""

    # Its authors' values, where they are not the fields' defaults.
    usual: ClassVar[Mapping[str, Any]] = {}
    # For `search`.
    ranges: ClassVar[Mapping[str, Range | tuple[Any, ...]]] = {}
    # For the contract test, where its defaults change nothing on 40 rows.
    tested_with: ClassVar[Mapping[str, Any]] = {}
    # A `Producer`, or "module:Class".
    producer: ClassVar[type | str] = FINE_TUNING
    # False for one that is only another's first stage.
    is_a_variant: ClassVar[bool] = True
    # Its loss reads `Output.extras["features"]`.
    reads_features: ClassVar[bool] = False
    # Whether `weigh` must see a whole batch before any part of it has a loss.
    weighs_the_batch: ClassVar[bool] = False

    # False where its producer reads the rows as a table, and needs no tokens of the study's model.
    reads_tokens: ClassVar[bool] = True
    # False where no training row decides its predictions, so that it scores a new set with no kept model.
    learns: ClassVar[bool] = True

    def __init__(self, config: Any) -> None:
        self.config = config

    # What planning asks.

    @property
    def takes_steps(self) -> bool:
        return self.producer == FINE_TUNING

    @property
    def checkpoint(self) -> str | None:
        """The model that it starts from, if any."""
        return self.config.model

    @property
    def own_seeds(self) -> Sequence[int] | None:
        """Given where it does not run at the study's seeds. A system with no seed has none, and one run."""
        return None

    @property
    def paths(self) -> Sequence[dict[str, str]]:
        """For each run that was made elsewhere, its file for each set."""
        return ()

    @property
    def fits_on_validation(self) -> bool:
        """Whether its producer learns from the validation rows, and so predicts each half from the other."""
        return False

    @property
    def sees_validation(self) -> bool:
        """Whether validation may choose anything for it, so that those rows cannot judge it."""
        return False

    def scores(self, name: str) -> bool:
        """Whether it has predictions for this set."""
        return True

    def check(self, variant: str, layout: Layout, folder: Path) -> None:
        """Refuses a checkpoint that it cannot use."""

    def leaves_a_model(self, layout: Layout) -> bool:
        return self.takes_steps or any(stage.gives_model for stage in self.first_stages(layout))

    @property
    def groups_read(self) -> Literal["training", "validation"] | None:
        """The rows whose group labels it learns from."""
        return None

    @property
    def most_rows_read(self) -> int | None:
        """Given where an epoch is no longer on more training rows than these."""
        return None

    def fitted_to(self, data: TrainingData) -> dict[str, Any]:
        """Its settings whose default depends on the training rows. Those that were given stay."""
        return {}

    def first_stages(self, layout: Layout) -> list[FirstStage]:
        """Each is made by `stage`, and is stored and shared like any run."""
        return []

    def stage(self, name: str, **changes: object) -> FirstStage:
        """A first stage with this run's config, but for the changes."""
        return FirstStage(name, self.config.model_copy(update=changes))

    def version(self, layout: Layout) -> int | None:
        """Part of the key. Raise it when the method gives other results, as its source is not hashed."""
        return None

    def inert_fields(self) -> set[str]:
        """The settings that have no effect, given the others. They leave its key, and are not tuned."""
        return set()

    def fields_in_effect(self, layout: Layout) -> list[str]:
        return list(self.Fields.model_fields)

    def refusal(self, data: TrainingData) -> str | None:
        """Why it cannot run on these rows, to follow the variant's name."""
        return None

    def cautions(self, data: TrainingData) -> Iterator[str]:
        """What may make its result mean little. They are said before it trains, and under the table."""
        return iter(())

    # What a report says.

    def remarks(self, data: TrainingData) -> Iterator[str]:
        """For under the table."""
        return iter(())

    def sentence(self, data: TrainingData) -> str:
        """For the methods paragraph, to follow "For VARIANT,". It has no full stop."""
        return ""

    def references(self, layout: Layout) -> list[str]:
        """BibTeX entries."""
        return []

    def account(self, data: TrainingData) -> MethodAccount:
        return MethodAccount(
            name=self.name, sentence=self.sentence(data), references=self.references(data.layout)
        )

    # How it trains.

    @cached_property
    def state(self) -> nn.Module:
        """Holds its own buffers and weights. They are in the checkpoint, and not in the kept model."""
        from torch import nn

        return nn.Module()

    def texts(self, texts: list[list[str]]) -> list[list[str]]:
        """Of the system's one or two lists of texts, those that the encoder reads."""
        return texts

    def earlier(self, layout: Layout, columns: Columns, stages: Sequence[np.ndarray]) -> np.ndarray | None:
        """The column `columns.EARLIER`, given each first stage's probabilities on the training rows."""
        return stages[0] if stages else None

    def draw(self, columns: Columns, seed: int, rng: np.random.Generator) -> np.ndarray:
        """One epoch's rows, in order."""
        return rng.permutation(len(columns["label"]))

    def start(self, model: Classifier, columns: Columns) -> None:
        """Adds to `state`, before the first step."""

    def weigh(self, logits: Tensor, batch: Batch) -> None:
        """It may be called again for the same step, so it changes no lasting state."""

    def loss(self, output: Output, batch: Batch) -> Tensor:
        """The mean over the batch's rows.

        A batch that does not fit in memory is split, so whatever depends on all its rows goes in `weigh`.
        """
        from torch.nn.functional import cross_entropy

        return cross_entropy(output.logits, batch.columns["label"])

    def end_step(self) -> None:
        pass


class OwnTraining(Method):
    """No standard method: the system's own rows and loss."""

    name = ""

    def start(self, model: Classifier, columns: Columns) -> None:
        self._model = model

    def loss(self, output: Output, batch: Batch) -> Tensor:
        return self._model.loss(output, batch)


def method_of(config: TrainingConfig) -> Method:
    if added := addition_of(config):
        return pkgutil.resolve_name(KINDS[added.kind])(config)
    if isinstance(config, BaselineConfig) and config.method:
        return config.methods[config.method](config)
    return OwnTraining(config)


def unshown_fields(config: TrainingConfig, layout: Layout) -> set[str]:
    """The idle ones, and those at their default that its method passes over on such rows."""
    method = method_of(config)
    return idle_fields(config) | {
        name
        for name, field in method.Fields.model_fields.items()
        if name not in method.fields_in_effect(layout) and getattr(config, name) == field.default
    }


def row_losses(logits: Tensor, batch: Batch) -> Tensor:
    from torch.nn.functional import cross_entropy

    return cross_entropy(logits, batch.columns["label"], reduction="none")
