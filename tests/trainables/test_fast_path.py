"""Each fast path is the same training as the stock Transformers module."""

import numpy as np
import pytest
import torch
from torch import nn
from transformers.models.bert.modeling_bert import BertConfig, BertIntermediate

from tests.support import MLACI, finish, make_loop, save_small_encoder
from trainables.classifier import Batch
from trainables.encoder.dropout import CheapDropout
from trainables.encoder.gelu import expand
from trainables.inference import infer
from trainables.training.kept_model import load_classifier, save_classifier

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
ENCODERS = {
    "bert": {},
    "roberta": {},
    "electra": {"embedding_size": 16},
    "deberta-v2": {},
}


@pytest.fixture(scope="module", params=ENCODERS)
def checkpoint(request, tmp_path_factory, syllogisms):
    folder = tmp_path_factory.mktemp(request.param)
    return save_small_encoder(request.param, folder, syllogisms.train["syllogism"], **ENCODERS[request.param])


def exact(device="cpu"):
    def adapt(model):
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        return model.double().to(device)

    return adapt


def both_paths(rows, checkpoint, device="cpu", **settings):
    settings = {"precision": "fp32", "augmentation": False, "oversampling": False} | settings
    return [
        make_loop(MLACI, rows, checkpoint, adapt=exact(device), plain_path=plain, **settings)
        for plain in (False, True)
    ]


def whole_weights(model):
    weights = {name: tensor for name, tensor in model.state_dict().items() if "word_embeddings" not in name}
    table = model.encoder.backbone.get_input_embeddings()
    return weights | {"words": (table.whole() if hasattr(table, "whole") else table).weight}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("multilayer", [True, False])
@pytest.mark.parametrize("heads", ["one_layer", "authors"])
def test_outputs_and_gradients_agree(checkpoint, syllogisms, heads, multilayer, device):
    fast, plain = both_paths(syllogisms.train[:16], checkpoint, device, heads=heads, multilayer=multilayer)
    assert fast.model.encoder.packed and not plain.model.encoder.packed
    results = []
    for loop in (fast, plain):
        batch = Batch.of(loop.rows, np.arange(16), torch.device(device))
        output = loop.model.train()(batch)
        loop.model.loss(output, batch).backward()
        gradients = {name: weight.grad for name, weight in loop.model.named_parameters()}
        words = next(name for name in gradients if "word_embeddings" in name)
        if loop is plain:
            gradients[words] = gradients[words][loop.rows.vocabulary()]
        results.append((output.logits, gradients))
    torch.testing.assert_close(*results, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("heads", ["one_layer", "authors"])
def test_weights_agree_after_twenty_steps_with_a_large_decay(checkpoint, syllogisms, heads, device):
    loops = both_paths(
        syllogisms.train[:80],
        checkpoint,
        device,
        heads=heads,
        batch_size=4,
        weight_decay=5.0,
        learning_rate=2e-3,
    )
    before = whole_weights(loops[1].model)["words"].clone()
    fast, plain = (finish(loop) for loop in loops)
    assert fast.stepper.done == 20
    torch.testing.assert_close(whole_weights(fast.model), whole_weights(plain.model), rtol=1e-6, atol=1e-8)
    assert whole_weights(fast.model)["words"][-1].norm() < 0.95 * before[-1].norm()


def test_sentence_pairs_agree(bert_tiny, syllogisms):
    loops = both_paths(syllogisms.train[:8], bert_tiny)
    sequences = loops[0].rows.sequences(np.arange(8))
    sequences.types[sequences.positions > 9] = 1
    torch.testing.assert_close(*(loop.model.encoder.train()(sequences, (2,)) for loop in loops))


def test_a_kept_model_has_its_whole_vocabulary(checkpoint, syllogisms, tmp_path):
    settings = {"augmentation": False, "weight_decay": 5.0, "learning_rate": 2e-3, "batch_size": 4}
    loop = finish(make_loop(MLACI, syllogisms.train[:8], checkpoint, **settings))
    unseen = loop.preparer.in_memory(syllogisms.train[100:140])
    assert not np.isin(unseen.vocabulary(), loop.rows.vocabulary()).all()
    expected = infer(loop.model, unseen).logits
    save_classifier(loop.model, checkpoint, tmp_path / "kept", "mlaci", {})
    plain = loop.config.model_copy(update={"plain_path": True})
    loaded = load_classifier(MLACI, plain, 42, tmp_path / "kept")
    torch.testing.assert_close(infer(loaded, unseen).logits, expected, rtol=1e-4, atol=1e-5)


def test_an_unknown_encoder_takes_the_plain_path(syllogisms, tmp_path):
    checkpoint = save_small_encoder("mpnet", tmp_path, [], pad_token_id=1)
    loop = finish(make_loop(MLACI, syllogisms.train[:16], checkpoint))
    assert not loop.model.encoder.packed
    assert np.isfinite(loop.at.history[0]["train_loss"])


@pytest.mark.parametrize("rows", [33, 64, 95])
def test_gelu_in_blocks_gives_the_same_bits(rows):
    layer = BertIntermediate(BertConfig(hidden_size=24, intermediate_size=50))
    hidden, upstream = torch.randn(rows, 24, requires_grad=True), torch.randn(rows, 50)
    ours, stock = expand(layer, "gelu", hidden), layer(hidden)
    assert type(ours.grad_fn) is not type(stock.grad_fn) and torch.equal(ours, stock)
    assert torch.equal(*(torch.autograd.grad(output, hidden, upstream)[0] for output in (ours, stock)))


def test_cheap_dropout_keeps_the_rate_and_the_mean_and_follows_the_seed():
    def dropped(seed):
        torch.manual_seed(seed)
        return CheapDropout()(nn.Dropout(0.1), torch.ones(1001, 999))

    assert (dropped(0) == 0).float().mean() == pytest.approx(0.1, abs=0.002)
    assert dropped(0).mean() == pytest.approx(1, abs=0.002)
    assert torch.equal(dropped(0), dropped(0)) and not torch.equal(dropped(0), dropped(1))


def test_four_by_four_accumulation_equals_one_batch_of_sixteen(bert_tiny, syllogisms):
    rows, common = syllogisms.train[:42], {"adapt": exact(), "plain_path": True, "augmentation": False}
    split = finish(make_loop(MLACI, rows, bert_tiny, batch_size=4, accumulation_steps=4, **common))
    whole = finish(make_loop(MLACI, rows, bert_tiny, batch_size=16, **common))
    assert (split.stepper.parts, whole.stepper.parts) == (4, 1)
    torch.testing.assert_close(split.model.state_dict(), whole.model.state_dict(), rtol=1e-6, atol=1e-8)


def test_a_batch_is_split_when_memory_runs_out(bert_tiny, syllogisms):
    roomy, tight = (
        make_loop(MLACI, syllogisms.train[:32], bert_tiny, adapt=exact(), augmentation=False) for _ in "ab"
    )

    def hold_five_rows(_, inputs):
        if len(inputs[0].columns["label"]) > 5:
            raise torch.OutOfMemoryError

    tight.model.register_forward_pre_hook(hold_five_rows)
    torch.testing.assert_close(
        whole_weights(finish(tight).model), whole_weights(finish(roomy).model), rtol=1e-6, atol=1e-8
    )
    assert tight.stepper.parts == 4
