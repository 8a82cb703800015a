"""Each fast path is the same training as the stock Transformers module."""

import copy
import io

import numpy as np
import pytest
import torch
from torch import nn
from transformers.models.modernbert import modeling_modernbert

from tests.support import MLACI, finish, make_loop, save_small_encoder
from trainables.classifier import Batch
from trainables.encoder.attention import Attention
from trainables.encoder.dropout import CheapDropout
from trainables.encoder.packing import Packing
from trainables.encoder.seen_embedding import SeenEmbedding
from trainables.inference import infer
from trainables.training import optimiser
from trainables.training.kept_model import load_classifier, save_classifier

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
ENCODERS = {
    "bert": {},
    "roberta": {},
    "electra": {"embedding_size": 16},
    "deberta-v2": {},
    "xlm-roberta": {},
    "distilbert": {"hidden_dim": 48},
    # A window that the test's rows outgrow, and dropout modules wherever it can have them.
    "modernbert": {"local_attention": 12, "attention_dropout": 0.1, "mlp_dropout": 0.1},
    "llama": {"num_key_value_heads": 2, "attention_dropout": 0.1},
}
# They share Llama's code, and differ from it in a bias or a norm.
LLAMAS_KIN = {"mistral": {"sliding_window": None}, "qwen2": {}, "qwen3": {"head_dim": 6}}
# These take only the paths that do not depend on a model's layers.
OTHERS = {"mpnet": {"pad_token_id": 1}, "albert": {"embedding_size": 16}, "gpt2": {}}


@pytest.fixture(autouse=True)
def rotation_in_float64(monkeypatch):
    """The stock ModernBERT rounds queries and keys to float32 as it turns them."""

    def rotated(query, key, cos, sin, unsqueeze_dim=1):
        cos, sin = cos.unsqueeze(unsqueeze_dim), sin.unsqueeze(unsqueeze_dim)
        return tuple(part * cos + modeling_modernbert.rotate_half(part) * sin for part in (query, key))

    stock = modeling_modernbert.apply_rotary_pos_emb
    monkeypatch.setattr(
        modeling_modernbert,
        "apply_rotary_pos_emb",
        lambda query, *rest, **options: (rotated if query.dtype == torch.float64 else stock)(
            query, *rest, **options
        ),
    )


@pytest.fixture(scope="module", params=ENCODERS)
def checkpoint(request, tmp_path_factory, syllogisms):
    folder = tmp_path_factory.mktemp(request.param)
    return save_small_encoder(request.param, folder, syllogisms.train["syllogism"], **ENCODERS[request.param])


@pytest.fixture
def exact_clipping(monkeypatch):
    """The fused kernel takes its clipping factor in float32. A test of its own holds it to the stock one."""
    monkeypatch.setattr(optimiser, "has_fused_kernel", lambda: False)


def exact(device="cpu"):
    def adapt(model):
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
            if isinstance(getattr(module, "attention_dropout", None), float):
                module.attention_dropout = 0.0
        return model.double().to(device)

    return adapt


def both_paths(rows, checkpoint, device="cpu", **settings):
    settings = {"precision": "fp32", "augmentation": False, "oversampling": False} | settings
    return [
        make_loop(MLACI, rows, checkpoint, adapt=exact(device), plain_path=plain, **settings)
        for plain in (False, True)
    ]


def whole_weights(model):
    table = model.encoder.backbone.get_input_embeddings()
    weights = {name: weight for name, weight in model.named_parameters() if weight is not table.weight}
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
        table = loop.model.encoder.backbone.get_input_embeddings()
        words = next(name for name, weight in loop.model.named_parameters() if weight is table.weight)
        if loop is plain:
            gradients[words] = gradients[words][loop.rows.vocabulary()]
        results.append((output.logits, gradients))
    torch.testing.assert_close(*results, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("heads", ["one_layer", "authors"])
@pytest.mark.usefixtures("exact_clipping")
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


@pytest.mark.parametrize("kind", LLAMAS_KIN)
def test_llamas_kin_agree_too(syllogisms, tmp_path, kind):
    checkpoint = save_small_encoder(kind, tmp_path, [], num_key_value_heads=2, **LLAMAS_KIN[kind])
    test_outputs_and_gradients_agree(checkpoint, syllogisms, "one_layer", True, "cpu")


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


@pytest.mark.parametrize("kind", OTHERS)
@pytest.mark.usefixtures("exact_clipping")
def test_any_other_model_trains_only_the_rows_it_sees(syllogisms, tmp_path, kind):
    checkpoint = save_small_encoder(kind, tmp_path, [], **OTHERS[kind])
    settings = {"batch_size": 4, "weight_decay": 5.0, "learning_rate": 2e-3}
    fast, plain = (finish(loop).model for loop in both_paths(syllogisms.train[:40], checkpoint, **settings))
    assert not fast.encoder.packed and type(fast.encoder.backbone.get_input_embeddings()) is SeenEmbedding
    torch.testing.assert_close(whole_weights(fast), whole_weights(plain), rtol=1e-6, atol=1e-8)


def test_a_model_that_adds_tokens_of_its_own_keeps_its_whole_table(syllogisms, tmp_path):
    checkpoint = save_small_encoder("cpmant", tmp_path, [], dim_head=8, dim_ff=48)
    loop = finish(make_loop(MLACI, syllogisms.train[:8], checkpoint, augmentation=False))
    assert type(loop.model.encoder.backbone.get_input_embeddings()) is nn.Embedding


def test_attention_with_dropout_has_the_gradient_of_its_output(bert_tiny, syllogisms):
    loop = make_loop(MLACI, syllogisms.train[:3], bert_tiny, adapt=exact(), augmentation=False)
    packing = Packing(loop.rows.sequences(np.arange(3)), torch.device("cpu"))
    assert len(set(packing.sequences.lengths)) > 1

    def attend(projected, rate=0.3):
        torch.manual_seed(0)
        return Attention(loop.model.encoder.backbone, packing, CheapDropout()).of_projected(projected, rate)

    projected = torch.randn(len(packing.ids), 12, dtype=torch.float64, requires_grad=True)
    assert not torch.allclose(attend(projected), attend(projected, 0.0))
    assert torch.autograd.gradcheck(attend, projected, fast_mode=True)
    with pytest.raises(RuntimeError, match="plain_path"):
        torch.autograd.grad(attend(projected).sum(), projected, create_graph=True)


def resumed_from(stopped, resumed):
    for _ in range(3):
        stopped.advance(0)
    torch.save(stopped.state_dict(), saved := io.BytesIO())
    resumed.load_state_dict(torch.load(io.BytesIO(saved.getvalue()), weights_only=True))
    return resumed


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_resumed_run_is_an_unbroken_one_bit_for_bit(checkpoint, syllogisms, precision, zen_5):
    settings = {"precision": precision, "augmentation": False, "batch_size": 4}
    unbroken, *others = (make_loop(MLACI, syllogisms.train[:24], checkpoint, **settings) for _ in "abc")
    models = [finish(loop).model for loop in (unbroken, resumed_from(*others))]
    torch.testing.assert_close(*(model.state_dict() for model in models), rtol=0, atol=0)


def test_a_run_without_the_private_optimiser_kernel_is_the_same(bert_tiny, syllogisms, monkeypatch):
    settings = {"adapt": exact(), "augmentation": False, "max_grad_norm": 0.05, "batch_size": 4}
    ours, stock = (make_loop(MLACI, syllogisms.train[:24], bert_tiny, **settings) for _ in "ab")
    before = copy.deepcopy(whole_weights(ours.model))
    assert optimiser.has_fused_kernel()
    with monkeypatch.context() as patch:
        ours.advance(0)
        patch.setattr(ours.stepper.optimiser, "stock_step", None)
        finish(ours)
    monkeypatch.setattr(optimiser, "has_fused_kernel", lambda: False)
    monkeypatch.setattr(stock.stepper.optimiser, "_in_one_pass", None)
    finish(stock)
    assert not torch.equal(before["words"], whole_weights(ours.model)["words"])
    torch.testing.assert_close(whole_weights(ours.model), whole_weights(stock.model), rtol=1e-6, atol=1e-9)
    torch.testing.assert_close(*(loop.stepper.optimiser.state_dict()["state"] for loop in (ours, stock)))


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
    assert (tight.stepper.parts, tight.stepper.split_steps, roomy.stepper.split_steps) == (
        4,
        tight.stepper.done,
        0,
    )


def test_a_batch_is_whole_again_once_the_memory_is_back(bert_tiny, syllogisms, monkeypatch):
    monkeypatch.setattr("trainables.training.stepper.STEPS_BEFORE_FEWER_PARTS", 2)
    loop = make_loop(MLACI, syllogisms.train[:48], bert_tiny, augmentation=False, batch_size=4)

    def spike(_, inputs):
        if loop.stepper.done == 1 and len(inputs[0].columns["label"]) > 1:
            raise torch.OutOfMemoryError

    loop.model.register_forward_pre_hook(spike)
    assert (finish(loop).stepper.parts, loop.stepper.split_steps) == (1, 4)


def test_tokens_that_a_system_changes_in_its_batch_are_the_ones_encoded(bert_tiny, syllogisms):
    loop = make_loop(MLACI, syllogisms.train[:4], bert_tiny, augmentation=False)
    sent, fresh = (
        Batch.of(loop.rows, np.arange(4), torch.device("cpu")).sequences,
        loop.rows.sequences(np.arange(4)),
    )
    sent.ids[2] = fresh.ids[2] = 103
    torch.testing.assert_close(*(loop.model.encoder.eval()(each, (2,)) for each in (sent, fresh)))


def test_a_decoder_with_a_sliding_window_takes_the_plain_path(syllogisms, tmp_path):
    checkpoint = save_small_encoder("mistral", tmp_path, [], num_key_value_heads=1, sliding_window=4)
    assert not make_loop(MLACI, syllogisms.train[:4], checkpoint).model.encoder.packed
