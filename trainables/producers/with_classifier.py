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
from trainables.training.kept_model import load_classifier


class WithClassifier(Producer):
    """Only these leave a model to keep."""

    def __init__(self, given: Materials) -> None:
        super().__init__(given)
        self.device = use_device(given.use_gpu)
        self.model = self.starting_model().to(self.device)

    def starting_model(self) -> Classifier:
        """A kept model. With no training, it scores further sets."""
        return load_classifier(self.given.system, self.config, self.given.seed, self.given.model)

    def probabilities(self, examples: Examples) -> np.ndarray:
        return probabilities_of(infer(self.model, examples.tokens))

    def predict(self, examples: Examples) -> list[Line]:
        output = infer(self.model, examples.tokens)
        return lines_of(output, self.model, self.layout, examples.table, examples.tokens)

    def environment(self) -> Environment:
        dtype, encoder, plain = (
            compute_type(self.config.precision, self.device),
            self.model.encoder,
            super().environment(),
        )
        return Environment(
            python=plain.python,
            torch=str(torch.__version__),
            transformers=transformers.__version__,
            device=device_name(self.device),
            processor=plain.processor if self.device.type == "cpu" else None,
            threads=plain.threads,
            compute_type=str(dtype),
            encoder_path="packed" if encoder.packed else "plain",
            matrix_products=encoder.backend(dtype),
        )
