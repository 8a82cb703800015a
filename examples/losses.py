"""A loss of your own, beside the baselines:

debias-tune ablate --system classify --add smooth=loss:losses:smoothed --set smoothing=0.2
"""

from torch import Tensor
from torch.nn.functional import cross_entropy

from trainables.classifier import Batch, Output


def smoothed(output: Output, batch: Batch, smoothing: float = 0.1) -> Tensor:
    return cross_entropy(output.logits, batch.columns["label"], label_smoothing=smoothing)
