import pytest
import torch

from tests.support import MLACI, finish, make_loop
from trainables.machine.precision import compute_type


def test_the_rate_warms_up_over_a_tenth_and_then_falls_linearly(syllogisms):
    stepper = make_loop(
        MLACI, syllogisms.train[:40], augmentation=False, oversampling=False, batch_size=1
    ).stepper
    shares = []
    for stepper.done in (0, 2, 4, 22, 39):
        shares.append(stepper.learning_rate() / 3e-4)
    assert shares == pytest.approx([0, 0.5, 1, 0.5, 1 / 36])


def test_gradients_are_clipped(syllogisms):
    loop = make_loop(MLACI, syllogisms.train[:8], max_grad_norm=1e-3)
    loop.advance(0)
    gradients = [weight.grad for weight in loop.model.parameters() if weight.grad is not None]
    assert torch.nn.utils.get_total_norm(gradients) == pytest.approx(1e-3, rel=1e-3)


@pytest.mark.parametrize(("report_epoch", "chosen"), [("best", 2), ("last", 3)])
def test_the_reported_model_is_that_of_the_chosen_epoch(syllogisms, report_epoch, chosen):
    loop, seen = make_loop(MLACI, syllogisms.train[:8], epochs=3, report_epoch=report_epoch), []

    def validate():
        seen.append({name: weight.clone() for name, weight in loop.model.state_dict().items()})
        return {"accuracy": len(seen), "score": [1, 5, 5][len(seen) - 1]}

    loop.validate = validate
    assert finish(loop).at.best_epoch == chosen
    torch.testing.assert_close(loop.model.state_dict(), seen[chosen - 1], rtol=0, atol=0)


def test_a_non_finite_loss_names_its_step(syllogisms):
    loop = make_loop(MLACI, syllogisms.train[:32])
    loop.advance(0)
    loop.model.head[-1].bias.data.fill_(torch.nan)
    with pytest.raises(FloatingPointError, match="nan at step 2"):
        finish(loop)


@pytest.mark.parametrize(("capability", "expected"), [((7, 5), torch.float16), ((8, 0), torch.bfloat16)])
def test_a_t4_computes_in_fp16_and_newer_gpus_in_bf16(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert compute_type("auto", torch.device("cuda")) == expected


def test_every_module_is_in_training_mode_from_the_first_step(syllogisms):
    loop, modes = make_loop(MLACI, syllogisms.train[:8], epochs=2), set()
    loop.model.register_forward_pre_hook(
        lambda model, _: modes.update(part.training for part in model.modules())
    )
    loop.validate = lambda: {"accuracy": float(loop.model.eval().training)}
    finish(loop)
    assert modes == {True}
