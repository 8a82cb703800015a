"""The GPU path, as far as it can be tried with no GPU. None of this proves a value or a speed there."""

import gc
import io
import weakref
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.peer import StockAcda
from search_spaces import InputError
from tests.support import ACDA, MLACI, finish, make_loop, save_small_encoder
from tests.trainables.fake_cuda import CUDA, OneDevice, on_fake_cuda
from trainables.classifier import Batch
from trainables.encoder.disentangled import _relative_rows
from trainables.encoder.loading import load_backbone
from trainables.encoder.sources import count_parameters
from trainables.inference import infer
from trainables.machine.device import tokens_per_batch, use_device
from trainables.machine.precision import autocast
from trainables.machine.transfer import in_one_copy
from trainables.training.stepper import Stepper
from trainables.worker import tune_trainable

SYSTEMS = {
    "mlaci": (MLACI, MLACI.checked["full"]),
    "formal": (MLACI, MLACI.checked["formal"]),
    "acda": (ACDA, ACDA.checked["premise_bundles"]),
}
every_system = pytest.mark.parametrize("name", SYSTEMS)
both_paths = pytest.mark.parametrize("plain_path", [False, True], ids=["fast", "plain"])


@pytest.fixture(scope="module", params=["bert", "deberta-v2"])
def checkpoint(request, tmp_path_factory, syllogisms):
    folder = tmp_path_factory.mktemp(request.param)
    return save_small_encoder(request.param, folder, syllogisms.train["syllogism"], num_hidden_layers=2)


@pytest.fixture
def start(syllogisms, pairs):
    def start(name, checkpoint, **settings):
        system, variant = SYSTEMS[name]
        rows = (pairs if system is ACDA else syllogisms).train[:6]
        return make_loop(system, rows, checkpoint, **variant | settings)

    yield start
    _relative_rows.cache_clear()


@pytest.fixture
def no_look_at_the_mask(monkeypatch):
    """Transformers reads the mask's values to skip it, and these tensors have none."""
    monkeypatch.setattr("transformers.masking_utils._ignore_bidirectional_mask_sdpa", lambda *_, **__: False)


@every_system
@both_paths
@pytest.mark.usefixtures("no_look_at_the_mask")
def test_a_step_leaves_no_tensor_on_the_cpu(start, checkpoint, name, plain_path):
    loop = start(name, checkpoint, plain_path=plain_path)
    model = loop.model.to("meta")
    with OneDevice():
        batch = Batch.of(loop.rows, np.arange(4), torch.device("meta"))
        model.loss(model(batch), batch).backward()
    gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
    assert len(gradients) > 30 and all(gradient.is_meta for gradient in gradients)


class CopiesToTheDevice(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.count += function is torch.ops.aten._to_copy.default and args[0].is_cpu and result.is_meta
        return result


@every_system
def test_a_whole_step_makes_one_copy_to_the_device(start, checkpoint, name):
    loop = start(name, checkpoint)
    stepper = Stepper(loop.model.to("meta"), loop.rows, 10)
    # The fused kernel knows no such device.
    stepper.optimiser.param_groups[0]["fused"] = False
    stepper.step(np.arange(4))
    with OneDevice(), CopiesToTheDevice() as copies:
        assert stepper.step(np.arange(4)).is_meta
    assert copies.count == 1


def test_arrays_of_any_type_and_shape_arrive_as_they_were():
    arrays = [
        torch.rand(3),
        torch.arange(6).view(2, 3),
        torch.rand(0),
        torch.rand(5, 2).T,
        torch.tensor([True]),
    ]
    moved = in_one_copy(arrays, torch.device("cpu"))
    torch.testing.assert_close(moved, arrays, rtol=0, atol=0)
    product = moved[0] * torch.ones(3, requires_grad=True)
    moved[1].add_(1)
    product.sum().backward()


def test_the_copy_is_from_pinned_memory(start, bert_tiny):
    loop, pinned = start("acda", bert_tiny), []
    with (
        on_fake_cuda(loop.model),
        mock.patch.object(torch.Tensor, "pin_memory", lambda t: pinned.append(t) or t),
    ):
        assert Batch.of(loop.rows, np.arange(4), CUDA).columns["label"].device == CUDA
    assert len(pinned) == 1


def test_a_gpu_predicts_in_larger_batches_unless_the_model_is_wide():
    sizes = [tokens_per_batch(*each) for each in ((torch.device("cpu"), 768), (CUDA, 768), (CUDA, 8192))]
    assert sizes == [2_048, 10_922, 2_048]


@pytest.mark.parametrize("kind", ["distilbert", "modernbert", "llama"])
def test_the_other_fast_families_stay_on_the_gpu_in_bf16(start, tmp_path, kind):
    loop = start("mlaci", save_small_encoder(kind, tmp_path, [], local_attention=12), precision="bf16")
    with on_fake_cuda(loop.model) as model, OneDevice(), autocast("bf16", CUDA):
        batch = Batch.of(loop.rows, np.arange(4), CUDA)
        assert model.encoder.packed and model.loss(model(batch), batch).device == CUDA


@every_system
@both_paths
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.usefixtures("no_look_at_the_mask")
def test_training_and_predicting_mix_no_types_under_cudas_autocast(
    start, checkpoint, name, plain_path, precision
):
    loop, computed = start(name, checkpoint, plain_path=plain_path, precision=precision), set()
    for module in loop.model.encoder.modules():
        if isinstance(module, torch.nn.Linear):
            module.register_forward_hook(lambda _, __, output: computed.add((output.device, output.dtype)))
    with on_fake_cuda(loop.model) as model, OneDevice():
        batch = Batch.of(loop.rows, np.arange(4), CUDA)
        with autocast(precision, CUDA):
            loss = model.loss(model(batch), batch)
        logits = infer(model, loop.rows).logits
    assert computed == {(CUDA, {"bf16": torch.bfloat16, "fp16": torch.float16}[precision])}
    assert (loss.device, loss.dtype) == (CUDA, torch.float32)
    assert (logits.device.type, logits.dtype, len(logits)) == ("cpu", torch.float32, len(loop.rows))


def test_a_tensor_left_on_the_cpu_would_be_caught(start, checkpoint):
    loop = start("acda", checkpoint)
    batch = Batch.of(loop.rows, np.arange(4), torch.device("cpu"))
    with on_fake_cuda(loop.model) as model, OneDevice(), pytest.raises(RuntimeError, match="two devices"):
        model.loss(model(batch), batch)


def test_no_kernel_is_fetched_when_a_model_reaches_a_gpu(bert_tiny):
    """With kernels on, `train()` fetches those of the model's device."""
    for backbone in (load_backbone(bert_tiny), StockAcda(bert_tiny, ACDA.resolve()).model):
        assert not backbone.train().use_kernels


@every_system
@pytest.mark.parametrize(("first", "second"), [("bf16", "fp16"), ("fp16", "fp32")])
def test_a_run_resumes_on_another_kind_of_device(start, bert_tiny, name, first, second):
    stopped, resumed = (start(name, bert_tiny, precision=kind, epochs=2) for kind in (first, second))
    stopped.advance(float("inf"))
    torch.save(stopped.state_dict(), saved := io.BytesIO())
    resumed.load_state_dict(torch.load(io.BytesIO(saved.getvalue()), weights_only=True))
    assert [np.isfinite(epoch["train_loss"]) for epoch in finish(resumed).at.history] == [True, True]


def test_debertas_scores_are_scaled_before_they_can_overflow_fp16(syllogisms, tmp_path):
    checkpoint = save_small_encoder("deberta-v2", tmp_path, syllogisms.train["syllogism"])
    loop = make_loop(MLACI, syllogisms.train[:4], checkpoint, precision="fp16")
    attention = loop.model.encoder.backbone.encoder.layer[0].attention.self
    for projection in (attention.query_proj, attention.key_proj):
        projection.weight.data.zero_()
        # A product is 8 × 95² = 72,200, past fp16's 65,504. The three terms' scaled sum is 44,200.
        projection.bias.data.fill_(95)
    assert infer(loop.model, loop.rows).logits.isfinite().all()


@pytest.mark.parametrize(("bad_steps", "fails"), [({3, 4, 9}, False), (set(range(3, 30)), True)])
def test_under_loss_scaling_only_repeated_overflows_fail(start, checkpoint, bad_steps, fails):
    loop = start("acda", checkpoint, precision="fp16", epochs=30)
    loop.model.head.register_forward_hook(
        lambda _, __, logits: logits * torch.inf if loop.stepper.done in bad_steps else logits
    )
    if fails:
        with pytest.raises(FloatingPointError, match="fp16 overflowed in each of the 20 steps"):
            finish(loop)
    else:
        assert all(weight.isfinite().all() for weight in finish(loop).model.parameters())


def test_an_fp16_run_of_one_step_takes_it(start, checkpoint):
    loop = start("acda", checkpoint, precision="fp16")
    loop.stepper.scaler = torch.amp.GradScaler("cpu", init_scale=2.0**24)
    before = loop.model.head[-1].weight.clone()
    assert finish(loop).stepper.done == 1 and not torch.equal(before, loop.model.head[-1].weight)


@pytest.mark.parametrize(
    ("build", "cause"), [(None, "built for the CPU alone"), ("13.0", "driver is too old")]
)
def test_a_run_that_was_given_a_gpu_never_trains_on_the_cpu(monkeypatch, build, cause):
    def init():
        raise RuntimeError("The driver is too old")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", init)
    monkeypatch.setattr(torch.version, "cuda", build)
    with pytest.raises(InputError, match=cause):
        use_device(gpu=True)


def test_cudnns_attention_is_off_on_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    torch.backends.cuda.enable_cudnn_sdp(True)
    assert use_device(gpu=True).type == "cuda" and not torch.backends.cuda.cudnn_sdp_enabled()


def test_a_failed_run_leaves_its_model_to_be_freed(monkeypatch):
    models = []

    def failing(job):
        model = torch.nn.Linear(1, 1)
        model.cycle = [model]
        models.append(weakref.ref(model))
        gc.collect()
        raise ValueError("bad")

    monkeypatch.setattr("trainables.worker.trial.Trial", failing)
    monkeypatch.setattr("ray.get_runtime_context", lambda: SimpleNamespace(get_node_id=str))
    reports = tune_trainable._reports(SimpleNamespace(use_gpu=False))
    assert next(reports).error == "ValueError: bad" and models[0]() is None


@pytest.mark.parametrize("file", ["model.safetensors", "pytorch_model.bin"])
def test_a_checkpoint_in_fp16_is_sized_by_its_parameters(bert_tiny, tmp_path, file):
    model = transformers.AutoModel.from_pretrained(bert_tiny, dtype="float16")
    if file.endswith(".bin"):
        torch.save(model.state_dict(), tmp_path / file)
    else:
        model.save_pretrained(tmp_path)
    assert count_parameters(tmp_path) == model.num_parameters()
