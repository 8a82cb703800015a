"""An estimate of the GPU memory that a run needs beside CUDA's own."""

import math
from typing import NamedTuple

from search_spaces import TrainingConfig
from trainables.methods.method import method_of
from tuner.planning.inputs import Inputs

# In copies of the weights in float32. Training has them, their gradients, two moments and a 16-bit copy.
TRAINING, ONLY_PREDICTING = 4.5, 2
# In 16 bits, for each token and layer (Korthikanti et al. 2022): by the width, and by the attention's scores.
BYTES_BY_WIDTH, BYTES_BY_SCORE = 34, 5
# Autocast leaves the residual stream, the norms and the softmax in float32.
MIXED_PRECISION, FLOAT_32 = 1.5, 2


class BatchShape(NamedTuple):
    sequences: int
    longest: int


NO_BATCH = BatchShape(0, 0)


def trial_bytes(config: TrainingConfig, inputs: Inputs, batch: BatchShape) -> float:
    method = method_of(config)
    if not method.checkpoint:
        # Nothing is known of a user's function.
        return math.inf if method.producer else 0
    weights = inputs.weight_bytes(method.checkpoint)
    if not method.learns or config.freezes_the_encoder:
        return ONLY_PREDICTING * weights
    from transformers import AutoConfig

    model = AutoConfig.from_pretrained(inputs.model(method.checkpoint)[0], trust_remote_code=False)
    scores = getattr(model, "num_attention_heads", 0) * batch.longest
    for_a_token = model.num_hidden_layers * (BYTES_BY_WIDTH * model.hidden_size + BYTES_BY_SCORE * scores)
    frozen, widening = (1, FLOAT_32) if config.precision == "fp32" else (0.5, MIXED_PRECISION)
    activations = widening * batch.sequences * batch.longest * for_a_token
    return (frozen if config.uses_lora else TRAINING) * weights + activations
