"""What the producers share that run a Transformers model as it is, and train nothing."""

from typing import Any, ClassVar

from search_spaces import InputError
from trainables.encoder.loading import load_tokenizer
from trainables.machine.device import tokens_per_batch, use_device
from trainables.machine.precision import compute_type
from trainables.producers.producer import Examples, Materials, Producer
from trainables.producers.record import Environment
from trainables.producers.with_classifier import torch_environment


class AsItIs(Producer):
    auto_class: ClassVar[Any]

    def __init__(self, given: Materials, precision: str) -> None:
        super().__init__(given)
        self.device = use_device(given.use_gpu)
        self.dtype = compute_type(precision, self.device)
        self.tokenizer, positions = load_tokenizer(given.model)
        self.limit = min(positions, self.tokenizer.model_max_length)
        model, loading = self.auto_class.from_pretrained(
            given.model,
            dtype=self.dtype,
            use_kernels=False,
            trust_remote_code=False,
            output_loading_info=True,
        )
        if missing := sorted(loading["missing_keys"]):
            raise InputError(f"The model lacks the weights {missing[0]}, so its answers would be random.")
        self.model = model.to(self.device).eval()
        width = model.get_input_embeddings().weight.shape[1]
        self.tokens_per_batch = tokens_per_batch(self.device, width)
        self.truncated: dict[int, float] = {}

    def fit(self) -> None:
        pass

    def truncated_share(self, examples: Examples) -> float:
        return self.truncated[id(examples)]

    def environment(self) -> Environment:
        return torch_environment(super().environment(), self.device, self.dtype)
