"""A system's own code may freeze the encoder or add to it. No fast path may undo that."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from tests.support import MLACI, make_loop
from trainables.inference import infer
from trainables.mlaci.classifier import MlaciClassifier
from trainables.training.kept_model import load_classifier, save_classifier

SETTINGS = {"augmentation": False, "oversampling": False, "learning_rate": 0.01, "weight_decay": 1.0}


class Adapter(nn.Linear):
    def __init__(self, stock):
        super().__init__(stock.in_features, stock.out_features)
        self.weight, self.bias, self.change = (
            stock.weight,
            stock.bias,
            nn.Parameter(torch.zeros(stock.weight.shape)),
        )

    def forward(self, states):
        return super().forward(states) + states @ self.change.T


class Frozen(MlaciClassifier):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.encoder.backbone.requires_grad_(False)


class Adapted(Frozen):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        for layer in self.encoder.backbone.encoder.layer:
            for name in ("query", "value"):
                setattr(layer.attention.self, name, Adapter(getattr(layer.attention.self, name)))


@pytest.mark.parametrize(("kind", "adapters"), [(Frozen, 0), (Adapted, 4)])
def test_just_the_trainable_weights_change_and_all_are_kept(syllogisms, bert_tiny, tmp_path, kind, adapters):
    system, before = replace(MLACI, classifier=kind), {}

    def remember(model):
        before.update({name: weight.clone() for name, weight in model.encoder.state_dict().items()})
        return model

    loop = make_loop(system, syllogisms.train[:64], adapt=remember, **SETTINGS).finish()
    logits = infer(loop.model, loop.rows).logits
    save_classifier(loop.model, bert_tiny, tmp_path / "model", "mlaci", {})
    after = loop.model.encoder.state_dict()
    changed = [name.rpartition(".")[2] for name in before if not torch.equal(before[name], after[name])]
    assert changed == ["change"] * adapters
    kept = load_classifier(system, loop.config, 42, tmp_path / "model")
    torch.testing.assert_close(infer(kept, loop.rows).logits, logits)


def test_a_hook_on_a_layer_is_called(syllogisms):
    loop, calls = make_loop(MLACI, syllogisms.train[:8], **SETTINGS), []
    query = loop.model.encoder.backbone.encoder.layer[0].attention.self.query
    with query.register_forward_hook(lambda *_: calls.append(1)):
        loop.finish()
    assert len(calls) == 1
