"""A system's own code may freeze the encoder or add to it. No fast path may undo that."""

from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from tests.support import MLACI, make_loop
from trainables.files import read_json, write_json
from trainables.inference import infer
from trainables.mlaci.classifier import MlaciClassifier
from trainables.training.kept_model import load_classifier, save_classifier
from trainables.training.model_file import MODEL_FILE

MASK = 103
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


def test_a_model_that_trained_without_its_adapters_still_answers_without_them(
    syllogisms, bert_tiny, tmp_path
):
    """Format 1 passed over adapters, and kept them among the encoder's tensors."""
    loop, folder = make_loop(MLACI, syllogisms.train[:8], **SETTINGS), tmp_path / "model"
    logits = infer(loop.model, loop.rows).logits
    save_classifier(loop.model, bert_tiny, folder, "mlaci", {})
    write_json(folder / MODEL_FILE, read_json(folder / MODEL_FILE) | {"format": 1})
    names = [f"encoder.layer.{n}.attention.self.{name}.change" for n in (0, 1) for name in ("query", "value")]
    weights = load_file(folder / "model.safetensors") | {name: torch.randn(128, 128) for name in names}
    # The last layer's query was the one module that it did call.
    weights[names[2]] = torch.zeros(128, 128)
    save_file(
        {name: each.clone() for name, each in weights.items()}, folder / "model.safetensors", {"format": "pt"}
    )
    kept = load_classifier(replace(MLACI, classifier=Adapted), loop.config, 42, folder)
    torch.testing.assert_close(infer(kept, loop.rows).logits, logits)


def test_a_users_forward_may_look_up_any_token(syllogisms):
    class Masking(MlaciClassifier):
        def forward(self, batch):
            ids = batch.sequences.ids.copy()
            ids[1] = MASK
            return super().forward(replace(batch, sequences=replace(batch.sequences, ids=ids)))

    loop = make_loop(
        replace(MLACI, classifier=Masking),
        syllogisms.train[:8],
        **SETTINGS | {"weight_decay": 0, "warmup_ratio": 0},
    )
    before = loop.model.encoder.backbone.get_input_embeddings().weight[MASK].clone()
    assert not torch.equal(loop.finish().model.encoder.backbone.get_input_embeddings().weight[MASK], before)


def test_a_changed_number_is_not_passed_over(syllogisms):
    loop = make_loop(MLACI, syllogisms.train[:8], **SETTINGS)
    before = infer(loop.model, loop.rows).logits
    loop.model.encoder.backbone.encoder.layer[0].attention.self.scaling = 0.01
    assert not torch.allclose(infer(loop.model, loop.rows).logits, before, atol=1e-3)


def test_a_hook_on_a_layer_is_called(syllogisms):
    loop, calls = make_loop(MLACI, syllogisms.train[:8], **SETTINGS), []
    query = loop.model.encoder.backbone.encoder.layer[0].attention.self.query
    with query.register_forward_hook(lambda *_: calls.append(1)):
        loop.finish()
    assert len(calls) == 1


def test_weight_decay_is_no_change_to_the_encoder(syllogisms):
    loop = make_loop(MLACI, syllogisms.train[:64], **SETTINGS).finish()
    assert loop.model.encoder.backbone.get_input_embeddings().decay < 1
    assert loop.model.encoder.packed
