"""What the driver asks of a trial."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

from search_spaces.config import StoredSettings
from search_spaces.layout import Shape

# What `precision=auto` means on a CPU. The last is bf16 on a processor that has it.
AutoOnCpu = Literal["fp32", "bf16", "fastest"]


@dataclass(frozen=True, kw_only=True)
class Job:
    """Each folder is an absolute path that the trial can see, or a name in the staging area."""

    key: str
    # As "module:attribute".
    system: str
    # Folders of the driver's from which a user's own system imports.
    import_from: list[str]
    shape: Shape | None
    config: StoredSettings
    # What chooses the epoch in place of the usual metric.
    epoch_metric: str | None
    # The class that it is about, if it is a gap in rates.
    positive: str | None = None
    # That of the run's random streams.
    seed: int
    # The checkpoint to fine-tune, a first stage's model to refit or, without `train`, a kept model to score.
    # None where the method needs none.
    model: str | None
    # Where the model leaves its checkpoint as it is: that folder, and its name and fingerprint.
    base: tuple[str, str, str] | None = None
    train: str | None
    # The files of its first stages' predictions on the training rows.
    first_stages: list[str]
    # Prepared evaluation sets, by the hash of their rows.
    evaluations: dict[str, str]
    validation: str
    # The hash of each set that the study has, by name.
    sets: dict[str, str] = field(default_factory=dict)
    # Of the validation rows, for a run that halves them.
    validation_units: list[int]
    # What a kept model remembers of the training file's headers.
    headers: dict[str, str]
    keep_model: bool
    staging: str
    threads: int
    # 0 on a CPU.
    gpu_share: float
    auto_on_cpu: AutoOnCpu
    seconds_between_reports: float
    # Unique to what this job must produce, so that an older result is never taken for it.
    result: str

    def to_json(self) -> str:
        """Tune copies and rewrites nested values in a search space, but leaves a string alone."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Job":
        return cls(**json.loads(text))

    @property
    def use_gpu(self) -> bool:
        return self.gpu_share > 0

    @property
    def checkpoint(self) -> str:
        return f"checkpoints/{self.key}.pt"
