"""Rows with their terms abstracted, mixed with generated ones whose readings are known."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from trainables.data.tokens import Columns
from trainables.mlaci.formal.kinship import stem
from trainables.mlaci.formal.terms import SLOT, abstract
from trainables.mlaci.formal.wordings import frame_adverbs, statement
from trainables.mlaci.formal.words import learn_wording
from trainables.mlaci.logic import FORMS, MOODS, is_valid
from trainables.mlaci.rows import SyllogismRows
from trainables.recipe import Batches

SYMBOLS = "xyz"
GENERATED, EXCHANGED = "generated", "exchanged_symbols"
# Raise it when the terms found or the wordings change. The system's version would retrain MLA-CI too.
VERSION = "2"


class FormalRecipe(SyllogismRows):
    reads_ids_or_categories = False

    def identity(self) -> dict[str, str]:
        return {"formal": VERSION}

    def rows_setting(self) -> dict[str, Any]:
        names = ("generated_per_row", "generated_steps", "exchange_symbols", "epochs", "rows_per_step")
        return (
            super().rows_setting()
            | {name: getattr(self.config, name) for name in names}
            | {"seed": self.seed}
        )

    def input_setting(self) -> dict[str, Any]:
        return {"abstract_terms": True, "logic_head": self.config.logic_head}

    def training_rows(self, rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, int]]:
        config, real = self.config, 0
        for chunk, used in super().training_rows(rows):
            if config.exchange_symbols:
                chunk = pd.concat([chunk, chunk.assign(rule=EXCHANGED)], ignore_index=True)
            real += len(chunk)
            yield chunk, used
        if config.generated_per_row:
            count = (
                config.generated_steps * config.rows_per_step
                + config.epochs * config.generated_per_row * real
            )
            yield _generate(count, config.exchange_symbols, random.Random(self.seed)), 0

    def fit(self, rows: pd.DataFrame) -> dict[str, Any]:
        return {"wording": sorted({*learn_wording(rows["syllogism"]), *map(stem, frame_adverbs())})}

    def texts(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> list[list[str]]:
        found = zip(self._statements(rows, fitted), _exchanged(rows), rows["syllogism"], strict=True)
        if self.config.logic_head:
            return [[_alone(one, exchanged) for parts, exchanged, _ in found for one in parts or [""] * 3]]
        return [[_flat(parts) if parts else text for parts, _, text in found]]

    def columns(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> dict[str, np.ndarray]:
        """A reading is twice its mood, plus one where the subject is y. It is −1 for a real row."""
        statements = self._statements(rows, fitted)
        forms = [FORMS.get(name) for name in rows.reindex(columns=["form"])["form"]]
        numbers: dict[str, list[Any]] = {
            "parsed": list(map(bool, statements)),
            "generated": list(map(bool, forms)),
        }
        for place in range(3):
            orders = [
                _terms(parts[place], swap) if parts else [0, 1]
                for parts, swap in zip(statements, _exchanged(rows), strict=True)
            ]
            numbers[f"x_is_later_{place}"] = [x > y for x, y in orders]
            numbers[f"reading_{place}"] = [
                2 * MOODS.index(form[place].mood) + (form[place].subject == order[1]) if form else -1
                for form, order in zip(forms, orders, strict=True)
            ]
        return super().columns(rows, fitted) | {
            name: np.array(values, np.int8) for name, values in numbers.items()
        }

    def batches(self, columns: Columns, epoch: int) -> Batches:
        """Generated rows alone come first; after that, fresh ones join every batch."""
        config, generated = self.config, np.flatnonzero(columns["generated"])
        real = super().batches(
            {name: column[columns["generated"] == 0] for name, column in columns.items()}, epoch
        )
        if not len(generated):
            return real
        first = config.generated_steps * config.rows_per_step
        fresh = np.resize(
            np.array_split(generated[first:], config.epochs)[epoch],
            (len(real.order), config.generated_per_row),
        )
        mixed = Batches.of_size(np.column_stack([real.order, fresh]).ravel(), config.rows_per_step)
        return (
            mixed
            if epoch
            else Batches.of_size(np.append(generated[:first], mixed.order), config.rows_per_step)
        )

    def _statements(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> list[tuple[str, ...]]:
        """With slots for the terms; none for a text that is not three statements about three terms."""
        wording, slotted = frozenset(fitted["wording"]), rows.reindex(columns=["statements"])["statements"]
        return [
            known if isinstance(known, tuple) else abstract(text, wording)
            for text, known in zip(rows["syllogism"], slotted, strict=True)
        ]


def _generate(count: int, exchange: bool, rng: random.Random) -> pd.DataFrame:
    by_validity = {
        valid: [name for name, form in FORMS.items() if is_valid(form) == valid] for valid in (False, True)
    }
    rows = []
    for number in range(count):
        valid = rng.random() < 0.5
        name = rng.choice(by_validity[valid])
        parts = tuple(
            statement(mood, f"§{s}", f"§{p}", place == 2, rng)
            for place, (mood, s, p) in enumerate(FORMS[name])
        )
        rule = f"{GENERATED}, {EXCHANGED}" if exchange and rng.random() < 0.5 else GENERATED
        rows.append(
            {
                "id": f"generated-{number}",
                "syllogism": _flat(parts),
                "label": valid,
                "rule": rule,
                "form": name,
                "statements": parts,
            }
        )
    return pd.DataFrame(rows)


def _exchanged(rows: pd.DataFrame) -> list[bool]:
    return [EXCHANGED in str(rule) for rule in rows.reindex(columns=["rule"])["rule"]]


def _terms(slotted: str, exchanged: bool) -> list[int]:
    """The terms that x and y stand for: x is the first to appear, unless the symbols are exchanged."""
    return list(dict.fromkeys(map(int, SLOT.findall(slotted))))[:: -1 if exchanged else 1]


def _alone(slotted: str, exchanged: bool) -> str:
    terms = _terms(slotted, exchanged)
    return SLOT.sub(lambda slot: SYMBOLS[terms.index(int(slot[1]))], slotted)


def _flat(statements: tuple[str, ...]) -> str:
    return SLOT.sub(lambda slot: SYMBOLS[int(slot[1])], ". ".join(statements) + ".")
