"""What a producer says of its training. A field with a default is given only by those that have it."""

from trainables.documents import Document


class Environment(Document):
    python: str
    device: str
    threads: int
    # The CPU's model, for a run on the CPU.
    processor: str | None = None
    torch: str | None = None
    transformers: str | None = None
    compute_type: str | None = None
    encoder_path: str | None = None
    # The back end of the linear layers.
    matrix_products: str | None = None


class Training(Document):
    train_examples: int
    train_seconds: float
    # None for predictions that were made elsewhere.
    environment: Environment | None
    steps: int = 0
    best_epoch: int | None = None
    # For each epoch its number, its training figures and its validation metrics.
    history: list[dict[str, int | float]] = []
    diagnostics: dict[str, float] = {}
    resumed_at_steps: list[int] = []
    # Those whose batch was split for lack of memory, and so had other dropout masks.
    split_steps: int = 0
    # Whether it needed a GPU kernel that has no deterministic form.
    may_not_repeat: bool = False
    # Of its prepared training inputs, the share that was too long for the encoder or for max_length.
    truncated_share: float | None = None
    # Of the encoder's weights, the share that the system's own code kept from training.
    frozen_share: float = 0.0

    @property
    def reported_epoch(self) -> dict[str, int | float]:
        return self.history[self.best_epoch - 1] if self.best_epoch else {}
