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
    lacked_gpu_memory: bool = False
    worker_is_spent: bool = False
    # For the user.
    note: str = ""


class Evaluation(Document):
    metrics: dict[str, float]
    predictions_sha256: str
    # Of this set's inputs, as in `Training`.
    truncated_share: float = 0.0
