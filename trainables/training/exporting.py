"""Turns a classifier into a stock Transformers one that computes the same, or says why it cannot be."""

from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import processors
from torch import nn

from search_spaces import InputError
from trainables.classifier import Classifier
from trainables.encoder.stock_heads import StockHead
from trainables.training.transforms.lora import merged_state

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


def stock_classifier(model: Classifier, checkpoint: Path, labels: list[str], tokenizer: Any) -> Any:
    """`checkpoint` holds the encoder, fine-tuned or as it began. A decoder's tokenizer is made to fit."""
    places = model.head.places if isinstance(model.head, StockHead) else _places_of_berts_head(model)
    config = transformers.AutoConfig.from_pretrained(checkpoint)
    config.id2label, config.label2id = dict(enumerate(labels)), {label: n for n, label in enumerate(labels)}
    config.problem_type = "single_label_classification"
    if config.model_type == "deberta-v2":
        config.pooler_hidden_act, config.pooler_hidden_size = "tanh", model.encoder.width
    if config.model_type == "modernbert":
        config.classifier_pooling = "cls"
    if model.encoder.token == "last":
        # In a batch, a stock decoder reads the last token that is no padding, and counts positions from 0.
        tokenizer.pad_token, tokenizer.padding_side = tokenizer.pad_token or tokenizer.eos_token, "right"
        config.pad_token_id = tokenizer.pad_token_id
        if (end := tokenizer.eos_token) and not tokenizer.num_special_tokens_to_add(pair=True):
            # As `tokenise` keeps a pair's texts apart.
            tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
                "$A", ["$A", end, "$B"], [(end, tokenizer.eos_token_id)]
            )
    stock = transformers.AutoModelForSequenceClassification.from_pretrained(
        checkpoint, config=config, dtype="float32", use_kernels=False, ignore_mismatched_sizes=True
    )
    if model.config.keeps_the_base_model:
        stock.base_model.load_state_dict(merged_state(model.encoder.backbone), strict=False)
    layers = [part for part in model.head.modules() if list(part.parameters(recurse=False))]
    for name, layer in zip(places, layers, strict=True):
        state = layer.state_dict()
        if stock.get_submodule(name).bias is None and state.pop("bias", torch.zeros(1)).any():
            raise NotStock("its last layer has a bias, which a decoder's stock head lacks")
        stock.get_submodule(name).load_state_dict(state)
    return stock.eval()


def _places_of_berts_head(model: Classifier) -> tuple[str, ...]:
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
    return HEADS[kind]


@torch.no_grad()
def refuse_if_unlike(stock: Any, tokenizer: Any, texts: list[list[str]], logits: torch.Tensor) -> None:
    """`logits` are the kept model's on those texts."""
    rows = [tokenizer(*row, truncation=True, return_tensors="pt") for row in zip(*texts, strict=True)]
    found = torch.cat([stock(**row).logits for row in rows])
    if not torch.allclose(found.softmax(-1), logits.softmax(-1), rtol=0, atol=TOLERANCE):
        raise NotStock("a stock classifier with its weights gives other answers")
