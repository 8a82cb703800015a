"""Turns a classifier into a stock Transformers one that computes the same, or says why it cannot be."""

from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn

from search_spaces import InputError
from trainables.classifier import Classifier

# For each kind whose stock head is linear, tanh, linear: where its two layers are.
HEADS = {
    "bert": ("bert.pooler.dense", "classifier"),
    "roberta": ("classifier.dense", "classifier.out_proj"),
    "xlm-roberta": ("classifier.dense", "classifier.out_proj"),
    "deberta-v2": ("pooler.dense", "classifier"),
}
# Of a probability. Rounding alone stays below it.
TOLERANCE = 1e-4


class NotStock(InputError):
    """The message ends a sentence about the model."""


def stock_classifier(model: Classifier, folder: Path, labels: list[str]) -> Any:
    """`folder` holds the model's fine-tuned encoder."""
    kind, width = model.encoder.backbone.config.model_type, model.encoder.width
    parts = [part for part in model.head.modules() if not isinstance(part, nn.Sequential | nn.Dropout)]
    if isinstance(parts[0], nn.Linear) and parts[0].in_features != width:
        raise NotStock("its head reads the features of several layers")
    if list(map(type, parts)) != [nn.Linear, nn.Tanh, nn.Linear] or parts[0].weight.shape != (width, width):
        raise NotStock(
            f"its head is {', '.join(type(part).__name__ for part in parts)}, which no stock one is"
        )
    if kind not in HEADS or model.encoder.token != "first":
        raise NotStock(f"the stock head of a {kind} is not the one that it was trained with")
    config = transformers.AutoConfig.from_pretrained(folder)
    config.id2label, config.label2id = dict(enumerate(labels)), {label: n for n, label in enumerate(labels)}
    config.problem_type = "single_label_classification"
    if kind == "deberta-v2":
        config.pooler_hidden_act, config.pooler_hidden_size = "tanh", width
    stock = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, config=config, dtype="float32", use_kernels=False
    )
    for name, layer in zip(HEADS[kind], parts[::2], strict=True):
        stock.get_submodule(name).load_state_dict(layer.state_dict())
    return stock.eval()


@torch.no_grad()
def refuse_if_unlike(stock: Any, tokenizer: Any, texts: list[list[str]], logits: torch.Tensor) -> None:
    """`logits` are the kept model's on those texts."""
    rows = [tokenizer(*row, truncation=True, return_tensors="pt") for row in zip(*texts, strict=True)]
    found = torch.cat([stock(**row).logits for row in rows])
    if not torch.allclose(found.softmax(-1), logits.softmax(-1), rtol=0, atol=TOLERANCE):
        raise NotStock("a stock classifier with its weights gives other answers")
