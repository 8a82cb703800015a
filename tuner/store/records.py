"""The files of a store."""

import shlex
from pathlib import Path

from pydantic import JsonValue

from analysis.study.study import Study
from search_spaces.config import StoredSettings
from search_spaces.errors import unknown
from trainables.documents import Document
from trainables.producers.record import Training

FORMAT = 2


class Versioned(Document):
    format: int


class StoreHeader(Versioned):
    id: str


class KeyInputs(Document):
    """All that decides a run's result, but for its seed and its fold. Its hash is the point's key."""

    system: str
    version: int
    own_code: str | None
    config: StoredSettings
    # The fingerprints of the model's files and of the rows.
    model: str
    train: str
    validation: str
    resources: dict[str, JsonValue]
    # The key version, for a user's own system.
    rules: int | None = None
    # Given under cross-validation: the fingerprint of how the rows are dealt.
    folds: str | None = None
    # Given where --metric chose the epoch.
    epoch_metric: str | None = None
    # Given where that is a gap in rates: the class that it is about.
    positive: str | None = None
    # Given where it trains on a sample: the fingerprint of the groups that the sample keeps.
    sample: str | None = None
    # Given where it halves validation rows that have units of several rows.
    validation_units: str | None = None
    # Given where its method has changed since the first release.
    method_version: int | None = None


class FirstStageCost(Document):
    key: str
    steps: int
    train_seconds: float


class Provenance(Document):
    system: str
    seed: int
    config: StoredSettings
    point: str
    decided_by: KeyInputs
    data: str
    node: str
    fold: int | None = None
    first_stage: FirstStageCost | None = None
    # Of a method that has several.
    further_stages: list[FirstStageCost] = []
    # Of a user's own system: its recipe and its classifier.
    own_classes: list[str] | None = None

    @property
    def first_stages(self) -> list[FirstStageCost]:
        return [self.first_stage, *self.further_stages] if self.first_stage else []


class RunRecord(Training, Provenance, Versioned):
    key: str
    finished: float

    @property
    def chose_its_epoch(self) -> bool:
        return len(self.history) > 1 and self.config["report_epoch"] == "best"


class StudyRecord(Study, Versioned):
    # The store sets both.
    created: float = 0.0
    updated: float = 0.0
    # Whether a migration made it, and its command has not run since.
    is_migrated: bool = False
    # The runs whose models it keeps as its best, and those that it needs until it ends.
    models_kept: list[str] = []
    models_needed: list[str] = []
    # Under cross-validation, by a point's key: its run on all the training rows, once that was asked for.
    final_runs: dict[str, str] = {}
    # By model and variant, the most seeds that a growing study had before this command.
    earlier_seeds: dict[str, dict[str, int]] = {}

    def command_for(self, store: Path, from_anywhere: bool = False) -> str:
        """Its command, for the store where it is now and the name that it has there."""
        words = shlex.split(self.question.command)
        if "--name" in words:
            words[words.index("--name") + 1] = self.name
        out = words.index("--out") if "--out" in words else len(words)
        typed = Path(words[out + 1] if out < len(words) else "runs").expanduser()
        if (
            not from_anywhere
            and self.question.folder
            and Path(self.question.folder, typed).resolve() == store
        ):
            return shlex.join(words)
        del words[out : out + 2]
        if self.question.folder and Path(self.question.folder).is_dir():
            words += ["--directory", self.question.folder]
        return shlex.join([*words, "--out", str(store)])

    def check_variant(self, name: str) -> None:
        """The VARIANT of `STUDY:VARIANT`, which may be left out."""
        if name and name not in self.variants:
            raise unknown(f"variant of {self.name}", name, self.variants)

    @property
    def models_wanted(self) -> set[str]:
        """Until it ends, any of its runs may be its best."""
        keep = self.question.keep_models
        return {
            *self.models_kept,
            *self.models_needed,
            *self.final_runs.values(),
            *(self.keys if keep == "all" or (keep == "best" and not self.ended) else ()),
        }


class Failure(Versioned):
    error: str
    traceback: str


class Proposals(Versioned):
    proposals: list[StoredSettings]
