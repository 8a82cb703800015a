"""Fingerprints a study's data and models, and makes run keys from them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from search_spaces import InputError, TrainingConfig
from trainables.data.corpus import Corpus, DataRequest, content_fingerprint, fingerprint
from trainables.encoder.kinds import token_read
from trainables.encoder.sources import count_parameters, locate_model, model_files
from trainables.files import digest, file_digest, read_json, write_json
from trainables.recipe import Recipe
from tuner.store import ERRORS_OF_DAMAGE, Document, Store
from tuner.systems import LoadedSystem


class Inputs:
    """Fingerprints are remembered in the store's cache, so a study with nothing missing reads no rows."""

    def __init__(self, loaded: LoadedSystem, request: DataRequest, store: Store) -> None:
        self.loaded, self.request, self.store = loaded, request, store
        self._unsaved: dict[Path, Any] = {}
        self._parameters: dict[str, int] = {}
        self._models: dict[str, tuple[Path, str]] = {}

    @cached_property
    def data(self) -> Document:
        """The fingerprints, the sizes, and the notes to say aloud."""
        if not self.request.is_local and (self.loaded.own_code or not self.request.is_named):
            # Only our own named sources are known never to change.
            return _describe(self._read)
        return self._remembered(self._data_memo, lambda: _describe(self._read))

    @cached_property
    def corpus(self) -> Corpus:
        if _describe(self._read) != self.data:
            self._data_memo.unlink(missing_ok=True)
            raise InputError(
                f"{self.request.source} has changed since it was last read. Run the command again."
            )
        return self._read

    def model(self, name: str) -> tuple[Path, str]:
        """Its folder, and the fingerprint of its files."""
        if name not in self._models:
            folder = locate_model(name)
            files = model_files(folder)
            memo = self._memo([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])
            identity = self._remembered(
                memo, lambda: digest({file.name: file_digest(file) for file in files})
            )
            if token_read(folder) == "last":
                # Runs that read a decoder's first token are wrong, and must never be reused.
                identity = digest([identity, "last token"])
            self._models[name] = folder, identity
        return self._models[name]

    def recipe(self, config: TrainingConfig, seed: int) -> Recipe:
        return self.loaded.system.make_recipe(config, seed)

    def deciders(self, config: TrainingConfig) -> Document:
        """All that decides a run's result, but for its seed."""
        system = self.loaded.system
        return {
            "system": system.name,
            "version": system.version,
            "own_code": self.loaded.own_code_digest,
            "config": config.deciding_fields(),
            "model": self.model(config.model)[1],
            "train": self.data["train"],
            "validation": self.data["validation"],
            "resources": self.recipe(config, 0).identity(),
        }

    def point_key(self, config: TrainingConfig) -> str:
        return digest(self.deciders(config))

    def run_keys(self, config: TrainingConfig, seeds: Sequence[int]) -> list[str]:
        point_key = self.point_key(config)
        return [digest([point_key, seed]) for seed in seeds]

    def weight_bytes(self, name: str) -> int:
        """In float32, as it trains and is kept."""
        if name not in self._parameters:
            self._parameters[name] = count_parameters(self.model(name)[0])
        return 4 * self._parameters[name]

    def save_fingerprints(self) -> None:
        while self._unsaved:
            write_json(*self._unsaved.popitem())

    @cached_property
    def _read(self) -> Corpus:
        return self.request.read()

    @cached_property
    def _data_memo(self) -> Path:
        return self._memo([self.loaded.code_digest, self.request.signature()])

    def _memo(self, signature: Any) -> Path:
        return self.store.cache / "fingerprints" / f"{digest(signature)}.json"

    def _remembered(self, memo: Path, compute: Callable[[], Any]) -> Any:
        try:
            return read_json(memo)
        except ERRORS_OF_DAMAGE:
            self._unsaved[memo] = compute()
            return self._unsaved[memo]


def _describe(corpus: Corpus) -> Document:
    return {
        "train": content_fingerprint(corpus.train),
        "validation": content_fingerprint(corpus.evaluations["validation"]),
        "evaluations": {name: fingerprint(rows) for name, rows in corpus.evaluations.items()},
        "sizes": {name: len(rows) for name, rows in ({"train": corpus.train} | corpus.evaluations).items()},
        "notes": corpus.notes,
    }
