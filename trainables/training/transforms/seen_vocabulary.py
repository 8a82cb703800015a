"""Leaves the embedding rows of the tokens that no training row has out of the optimiser."""

import numpy as np
from torch import nn

from trainables.classifier import Classifier, is_a_users
from trainables.data.tokens import TokenisedRows
from trainables.encoder.encoder import PROBE_IDS, Encoder
from trainables.encoder.seen_embedding import SeenEmbedding
from trainables.encoder.stock_modules import is_untouched
from trainables.training.transforms.transform import FastPath


class SeenVocabulary(FastPath):
    def before_training(self, model: Classifier, rows: TokenisedRows) -> None:
        # A user's code may look up other tokens, or keep a copy of the whole table.
        if is_a_users(model.forward) or is_a_users(type(model).__init__):
            return
        encoder, table = model.encoder, model.encoder.backbone.get_input_embeddings()
        uses = sum(weight is table.weight for _, weight in encoder.named_parameters(remove_duplicate=False))
        if (
            type(table) is not nn.Embedding
            or not is_untouched(table)
            or uses > 1
            or not table.weight.requires_grad
        ):
            return
        if encoder.packed:
            encoder.set_table(SeenEmbedding(table, rows.vocabulary()))
        elif not _adds_tokens_of_its_own(encoder, table):
            encoder.set_table(SeenEmbedding(table, np.union1d(rows.vocabulary(), [encoder.padding])))

    def after_step(self, model: Classifier, learning_rate: float) -> None:
        table = model.encoder.backbone.get_input_embeddings()
        # AdamW leaves a weight that had no gradient as it is.
        if isinstance(table, SeenEmbedding) and table.weight.grad is not None:
            table.decay *= 1 - learning_rate * model.config.weight_decay

    def before_saving(self, model: Classifier) -> None:
        if isinstance(table := model.encoder.backbone.get_input_embeddings(), SeenEmbedding):
            model.encoder.set_table(table.whole())


def _adds_tokens_of_its_own(encoder: Encoder, table: nn.Embedding) -> bool:
    looked_up: set[int] = set()
    with table.register_forward_pre_hook(lambda _, given: looked_up.update(given[0].ravel().tolist())):
        encoder.probe()
    return looked_up - {encoder.padding} != set(PROBE_IDS.ravel().tolist()) - {encoder.padding}
