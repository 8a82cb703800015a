"""What the producers share whose predictions are a system's classifier's."""

import numpy as np
import torch
import transformers

from trainables.classifier import Classifier
from trainables.inference import infer, lines_of, probabilities_of
from trainables.lines import Line
from trainables.machine.device import device_name, use_device
from trainables.machine.precision import compute_type
from trainables.producers.producer import Examples, Materials, Producer
from trainables.producers.record import Environment
from trainables.training.kept_model import load_classifier, moved


class WithClassifier(Producer):
    """Only these leave a model to keep."""

    def __init__(self, given: Materials) -> None:
        super().__init__(given)
        self.device = use_device(given.use_gpu)
        self.model = moved(self.starting_model(), self.device)

    def starting_model(self) -> Classifier:
        """A kept model. With no training, it scores further sets."""
        given = self.given
        return load_classifier(given.system, self.config, given.seed, given.model, given.base)

    def probabilities(self, examples: Examples) -> np.ndarray:
        return probabilities_of(infer(self.model, examples.tokens))

    def predict(self, examples: Examples) -> list[Line]:
        output = infer(self.model, examples.tokens)
        return lines_of(output, self.model, self.layout, examples.table, examples.tokens)

    def truncated_share(self, examples: Examples) -> float:
        return examples.truncated_share

    def environment(self) -> Environment:
        dtype, encoder = compute_type(self.config.precision, self.device), self.model.encoder
        paths = {
            "encoder_path": "packed" if encoder.packed else "plain",
            "matrix_products": encoder.backend(dtype),
        }
        return torch_environment(super().environment(), self.device, dtype).model_copy(update=paths)


def torch_environment(plain: Environment, device: torch.device, dtype: torch.dtype) -> Environment:
    return Environment(
        python=plain.python,
        torch=str(torch.__version__),
        transformers=transformers.__version__,
        device=device_name(device),
        processor=plain.processor if device.type == "cpu" else None,
        threads=plain.threads,
        compute_type=str(dtype),
    )
