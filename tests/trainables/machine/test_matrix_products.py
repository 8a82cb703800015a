"""The rule that chooses a back end, and each back end against the stock module."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from tests.support import MLACI, make_loop
from trainables.classifier import Batch
from trainables.encoder import attention
from trainables.encoder.linear import linear
from trainables.machine import products
from trainables.machine.precision import autocast
from trainables.machine.processor import Processor, described_by
from trainables.machine.products import backend_for

CPU = torch.device("cpu")


def cpuinfo(vendor, family, flags):
    return f"vendor_id\t: {vendor}\ncpu family\t: {family}\nflags\t\t: avx2 {flags}\n\nvendor_id\t: other\n"


@pytest.mark.parametrize(
    ("text", "narrow", "wide", "in_bf16"),
    [
        (cpuinfo("AuthenticAMD", 26, "avx512f avx512_bf16"), "onednn", "onednn", "onednn"),
        (cpuinfo("AuthenticAMD", 25, "avx512f avx512_bf16"), "stock", "onednn", "onednn"),
        (cpuinfo("AuthenticAMD", 25, ""), "stock", "stock", "emulated"),
        (cpuinfo("GenuineIntel", 6, "avx512f"), "stock", "stock", "emulated"),
        (cpuinfo("GenuineIntel", 6, "avx512f amx_bf16"), "stock", "stock", "onednn"),
        ("processor\t: 0\nFeatures\t: fp asimd bf16\n", "stock", "stock", "onednn"),
        ("", "stock", "stock", "emulated"),
    ],
)
def test_the_processor_chooses_the_back_end(monkeypatch, text, narrow, wide, in_bf16):
    monkeypatch.setattr(products, "this_processor", lambda: described_by(text))
    assert [backend_for(CPU, torch.float32, width) for width in (128, 384)] == [narrow, wide]
    assert backend_for(CPU, torch.bfloat16, 128) == in_bf16
    assert backend_for(torch.device("cuda"), torch.float32, 384) == "stock"


def test_the_private_operator_takes_what_we_give_it():
    assert str(torch.ops.mkldnn._linear_pointwise.default._schema) == (
        "mkldnn::_linear_pointwise(Tensor X, Tensor W, Tensor? B, str attr, Scalar?[] scalars, "
        "str? algorithm) -> Tensor Y"
    )


def test_without_the_private_operator_the_stock_path_is_taken(zen_5, monkeypatch):
    assert backend_for(CPU, torch.float32, 384) == "onednn"
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert backend_for(CPU, torch.float32, 384) == "stock"


@pytest.mark.parametrize("shape", [(1,), (31,), (64,), (77,), (3, 15)])
@pytest.mark.parametrize("with_bias", [True, False])
def test_onednn_gives_the_stock_outputs_and_gradients(zen_5, shape, with_bias):
    torch.manual_seed(0)
    given = [torch.randn(size, requires_grad=True) for size in ((*shape, 24), (50, 24), (50,))]
    given, upstream = given[: 2 + with_bias], torch.randn(*shape, 50)
    results = []
    for product in (linear, functional.linear):
        # Some models change a layer's output in place.
        output = product(*[*given, None][:3]).mul_(2)
        results.append((output, torch.autograd.grad(output, given, upstream)))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


def gradients(rows, **settings):
    loop = make_loop(MLACI, rows, augmentation=False, **settings)
    model, batch = loop.model.eval(), Batch.of(loop.rows, np.arange(len(rows)), CPU)
    with autocast(model.config.precision, CPU):
        loss = model.loss(model(batch), batch)
    loss.backward()
    weights = list(model.encoder.backbone.encoder.parameters())
    assert {part.dtype for weight in weights for part in (weight, weight.grad)} == {torch.float32}
    return torch.cat([weight.grad.flatten() for weight in weights])


def distance(ours, stock):
    return (ours - stock).norm() / stock.norm()


def test_an_encoder_through_onednn_has_the_stock_gradients(zen_5, syllogisms):
    ours, stock = (gradients(syllogisms.train[:16], plain_path=plain) for plain in (False, True))
    assert distance(ours, stock) < 1e-4


@pytest.mark.parametrize("flags", [set(), {"avx512_bf16"}])
def test_bf16_is_about_as_near_to_float32_as_the_stock_autocast(monkeypatch, syllogisms, flags):
    for module in (products, attention):
        monkeypatch.setattr(module, "this_processor", lambda: Processor(flags=frozenset(flags)))
    rows, settings = syllogisms.train[:16], {"heads": "one_layer"}
    exact = gradients(rows, plain_path=True, **settings)
    ours, stock = (gradients(rows, precision="bf16", plain_path=plain, **settings) for plain in (False, True))
    assert 1e-4 < distance(ours, exact) < 2 * distance(stock, exact) < 0.2


def test_a_routed_layer_takes_what_the_stock_one_takes_and_refuses_a_second_derivative(zen_5):
    weight = torch.randn(5, 4, requires_grad=True)
    for inputs in (torch.randn(4), torch.randn(0, 4)):
        assert torch.equal(linear(inputs, weight, None), functional.linear(inputs, weight))
    with pytest.raises(RuntimeError, match="plain_path"):
        torch.autograd.grad(linear(torch.randn(3, 4), weight, None).sum(), weight, create_graph=True)
