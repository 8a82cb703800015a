"""What a trial gives back: reports while it runs, and files laid out like a run in the store."""

from dataclasses import dataclass

from trainables.documents import Document

RECORD, EVALUATIONS, MODEL = "record.json", "evaluations", "model"


@dataclass(frozen=True)
class Report:
    # Of the run's training that is done.
    share: float = 1.0
    finished: bool = False
    node: str = ""
    error: str = ""
    traceback: str = ""
    worker_is_spent: bool = False
    # For the user.
    note: str = ""


class Environment(Document):
    python: str
    torch: str
    transformers: str
    device: str
    threads: int
    compute_type: str
    encoder_path: str
    # The CPU's model, for a run on the CPU.
    processor: str | None = None
    # The back end of the linear layers.
    matrix_products: str = "stock"


class Training(Document):
    train_examples: int
    steps: int
    train_seconds: float
    best_epoch: int
    # For each epoch its number, its training figures and its validation metrics.
    history: list[dict[str, int | float]]
    diagnostics: dict[str, float]
    resumed_at_steps: list[int]
    environment: Environment
    # Of its prepared training inputs, the share that was too long for the encoder or for max_length.
    truncated_share: float | None = None


class Evaluation(Document):
    metrics: dict[str, float]
    predictions_sha256: str
    # Of this set's inputs, as in `Training`.
    truncated_share: float = 0.0
