"""Fingerprints a study's data and models."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import JsonValue

from analysis.study.data_facts import SetFacts
from analysis.study.names import TRAIN
from search_spaces import InputError
from trainables.data.dataset import Dataset, Split
from trainables.data.facts import facts_of
from trainables.data.request import DataRequest
from trainables.encoder import text_fit
from trainables.encoder.kinds import has_another_stock_head
from trainables.encoder.sources import count_parameters, files_digest, identity_of, locate_model, model_files
from trainables.files import digest, file_state
from tuner.planning.fingerprints import Fingerprints, fingerprints_of
from tuner.planning.systems import LoadedSystem
from tuner.store.store import Store


class Inputs:
    """Fingerprints are remembered in the store's cache, so a study with nothing missing reads no rows."""

    def __init__(self, loaded: LoadedSystem, request: DataRequest, store: Store) -> None:
        self.loaded, self.request, self.store = loaded, request, store
        # For whoever holds the store's lock to save.
        self.unsaved: dict[str, JsonValue] = {}
        self.damaged: list[Path] = []
        self._models: dict[str, tuple[Path, str]] = {}
        self._parameters: dict[str, int] = {}
        self._known: dict[str, Any] = {}

    @cached_property
    def data(self) -> Fingerprints:
        return Fingerprints.model_validate(self._of_the_data(None, lambda: self._described.as_json()))

    @property
    def dataset(self) -> Dataset:
        if self._described != self.data:
            raise DataChanged(
                f"{self.request.source} has changed since it was last read. Run the command again."
            )
        return self._read

    def split(self, fold: int | None) -> Split:
        return self.dataset.splits[fold or 0]

    def facts(self, max_train_examples: int | None) -> dict[str, SetFacts]:
        def compute() -> dict[str, Any]:
            return {
                name: each.model_dump() for name, each in facts_of(self.dataset, max_train_examples).items()
            }

        found = self._of_the_data(["facts", max_train_examples], compute)
        return {name: SetFacts.model_validate(each) for name, each in found.items()}

    def has_another_stock_head(self, model: str) -> bool:
        folder, identity = self.model(model)
        if (memo := digest(["stock head", identity])) not in self._known:
            self._known[memo] = self._remembered(memo, lambda: has_another_stock_head(folder))
        return self._known[memo]

    def fitted_length(self, model: str, least: int) -> int:
        folder, identity = self.model(model)
        return self._of_the_data(
            ["length", identity, least], lambda: text_fit.fitted_length(folder, self._texts, least)
        )

    def unknown_share(self, model: str) -> float:
        folder, identity = self.model(model)
        return self._of_the_data(["unknown", identity], lambda: text_fit.unknown_share(folder, self._texts))

    def model(self, name: str) -> tuple[Path, str]:
        """Its folder, and the fingerprint of its files."""
        if name not in self._models:
            folder = locate_model(name)
            files = model_files(folder)
            memo = digest([(str(file), file_state(file)) for file in files])
            self._models[name] = (
                folder,
                identity_of(folder, self._remembered(memo, lambda: files_digest(folder))),
            )
        return self._models[name]

    def weight_bytes(self, name: str) -> int:
        """In float32, as it trains and is kept."""
        if name not in self._parameters:
            self._parameters[name] = count_parameters(self.model(name)[0])
        return 4 * self._parameters[name]

    @cached_property
    def data_memo(self) -> str:
        fields = list(Fingerprints.model_fields)
        return digest([self.loaded.code_digest, self.loaded.reference, fields, self.request.signature()])

    @cached_property
    def _read(self) -> Dataset:
        return self.request.read()

    @cached_property
    def _described(self) -> Fingerprints:
        return fingerprints_of(self._read)

    @cached_property
    def _texts(self) -> pd.DataFrame:
        """Of a sample of the training rows."""
        return self.dataset.sets[TRAIN].sample(text_fit.ROWS_MEASURED).rows[self.dataset.layout.text_names]

    def _of_the_data(self, what: object, compute: Callable[[], Any]) -> Any:
        if (name := digest(what)) not in self._known:
            # Only our own named sources are known never to change.
            if self.request.uses_the_hub or (self.loaded.own_code and self.request.is_named):
                self._known[name] = compute()
            else:
                memo = digest([self.data_memo, self.data.as_json(), what]) if what else self.data_memo
                self._known[name] = self._remembered(memo, compute)
        return self._known[name]

    def _remembered(self, memo: str, compute: Callable[[], Any]) -> Any:
        if (found := self.store.derived.fingerprint(memo)) is None:
            found = self.unsaved[memo] = compute()
            if (file := self.store.derived.fingerprint_file(memo)).exists():
                self.damaged.append(file)
        return found


class DataChanged(InputError):
    """The rows are not those of the remembered fingerprints."""
