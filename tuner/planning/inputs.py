"""Fingerprints a study's data and models."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

from analysis.study import VALIDATION
from search_spaces import InputError
from search_spaces.layout import Shape
from trainables.baselines.columns import groups_of
from trainables.data.corpus import Corpus, DataRequest, content_fingerprint, fingerprint
from trainables.documents import Document
from trainables.encoder.kinds import token_read
from trainables.encoder.sources import count_parameters, locate_model, model_files
from trainables.files import digest, file_digest, file_state
from tuner.planning.systems import LoadedSystem
from tuner.store.store import Store


class Fingerprints(Document):
    # Of the training and the validation rows: without their ids and categories, and with them.
    content: tuple[str, str]
    whole: tuple[str, str]
    # The hash of each evaluation set's rows, by name.
    evaluations: dict[str, str]
    sizes: dict[str, int]
    notes: list[str]
    readings: list[str]
    shape: Shape | None
    validation_is_split_off: bool
    # The sets, `train` among them, whose rows have more than one category.
    categorised: list[str]
    # The class with the fewest validation rows, and their number.
    rarest_in_validation: tuple[str, int]
    # By set, the distinct rows of its smallest group.
    smallest_groups: dict[str, int]
    overlaps: dict[str, int]
    validation_overlaps: dict[str, int]
    folds: list["Fingerprints"]

    def of(self, fold: int | None) -> "Fingerprints":
        return self if fold is None else self.folds[fold]

    def training_set(self, max_train_examples: int | None) -> str:
        """Names the training rows as a set that a first stage is scored on."""
        return digest(["training", self.whole[0], max_train_examples])

    def read_by(self, reads_ids_or_categories: bool) -> tuple[str, str]:
        return self.whole if reads_ids_or_categories else self.content


class Inputs:
    """Fingerprints are remembered in the store's cache, so a study with nothing missing reads no rows."""

    def __init__(self, loaded: LoadedSystem, request: DataRequest, store: Store) -> None:
        self.loaded, self.request, self.store = loaded, request, store
        # For whoever holds the store's lock to save.
        self.unsaved: dict[str, JsonValue] = {}
        self.damaged: list[Path] = []
        self._models: dict[str, tuple[Path, str]] = {}
        self._parameters: dict[str, int] = {}

    @cached_property
    def data(self) -> Fingerprints:
        if self.request.uses_the_hub or (self.loaded.own_code and self.request.is_named):
            # Only our own named sources are known never to change.
            return self._described
        return Fingerprints.model_validate(
            self._remembered(self.data_memo, lambda: self._described.as_json())
        )

    def corpus(self, fold: int | None = None) -> Corpus:
        if self._described != self.data:
            raise DataChanged(
                f"{self.request.source} has changed since it was last read. Run the command again."
            )
        return self._read if fold is None else self._read.folds[fold]

    def model(self, name: str) -> tuple[Path, str]:
        """Its folder, and the fingerprint of its files."""
        if name not in self._models:
            folder = locate_model(name)
            files = model_files(folder)
            memo = digest([(str(file), file_state(file)) for file in files])
            identity = self._remembered(
                memo, lambda: digest({file.name: file_digest(file) for file in files})
            )
            if token_read(folder) == "last":
                # Runs that read a decoder's first token are wrong, and must never be reused.
                identity = digest([identity, "last token"])
            self._models[name] = folder, identity
        return self._models[name]

    def weight_bytes(self, name: str) -> int:
        """In float32, as it trains and is kept."""
        if name not in self._parameters:
            self._parameters[name] = count_parameters(self.model(name)[0])
        return 4 * self._parameters[name]

    @cached_property
    def data_memo(self) -> str:
        return digest([self.loaded.code_digest, list(Fingerprints.model_fields), self.request.signature()])

    @cached_property
    def _read(self) -> Corpus:
        return self.request.read()

    @cached_property
    def _described(self) -> Fingerprints:
        return _describe(self._read)

    def _remembered(self, memo: str, compute: Callable[[], Any]) -> Any:
        if (found := self.store.derived.fingerprint(memo)) is None:
            found = self.unsaved[memo] = compute()
            if (file := self.store.derived.fingerprint_file(memo)).exists():
                self.damaged.append(file)
        return found


class DataChanged(InputError):
    """The rows are not those of the remembered fingerprints."""


def _describe(corpus: Corpus) -> Fingerprints:
    evaluations = {name: fingerprint(rows) for name, rows in corpus.evaluations.items()}
    sets, classes = {"train": corpus.train} | corpus.evaluations, corpus.train["label"].unique()
    validating = corpus.evaluations[VALIDATION]["label"].value_counts().reindex(classes, fill_value=0)
    return Fingerprints(
        content=(content_fingerprint(corpus.train), content_fingerprint(corpus.evaluations[VALIDATION])),
        whole=(fingerprint(corpus.train), evaluations[VALIDATION]),
        evaluations=evaluations,
        sizes={name: len(rows) for name, rows in sets.items()},
        readings=list(corpus.readings),
        shape=corpus.shape,
        validation_is_split_off=corpus.validation_is_split_off,
        categorised=[
            name for name, rows in sets.items() if "category" in rows and rows["category"].nunique() > 1
        ],
        smallest_groups={
            name: int(np.bincount(groups_of(rows.drop(columns="id").drop_duplicates())).min())
            for name, rows in corpus.evaluations.items()
        },
        rarest_in_validation=(str(validating.idxmin()), int(validating.min())),
        overlaps=dict(corpus.overlaps),
        validation_overlaps=dict(corpus.validation_overlaps),
        notes=corpus.notes,
        folds=list(map(_describe, corpus.folds)),
    )
