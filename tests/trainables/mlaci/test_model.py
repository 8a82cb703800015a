import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch.nn import functional

from tests.support import MLACI, finish, make_loop, save_small_encoder
from trainables.classifier import Batch
from trainables.losses import focal_loss
from trainables.mlaci.classifier import feature_layers
from trainables.mlaci.heads import authors_head
from trainables.mlaci.probe import probe_accuracy
from trainables.mlaci.schedules import lambda_share


@pytest.mark.parametrize(
    ("depth", "layers"), [(12, (2, 6, 11)), (6, (1, 3, 5)), (2, (1, 2)), (1, (1,)), (24, (4, 12, 23))]
)
def test_feature_layers(depth, layers):
    assert feature_layers(depth) == layers


def test_focal_loss():
    logits, labels = torch.tensor([[0.2, 0.8], [0.4, 0.6]]).log(), torch.tensor([1, 0])
    assert focal_loss(logits, labels, 0) == pytest.approx(functional.cross_entropy(logits, labels))
    assert focal_loss(logits, labels, 2) == pytest.approx(-(0.2**2 * np.log(0.8) + 0.6**2 * np.log(0.4)) / 2)


def test_focal_loss_has_a_finite_gradient_when_certain():
    logits = torch.tensor([[90.0, -90.0]], requires_grad=True)
    focal_loss(logits, torch.tensor([0]), 0.5).backward()
    assert logits.grad.isfinite().all()


@pytest.mark.parametrize(
    ("settings", "progress", "factor"),
    [
        ({}, 0.2, -0.09),
        ({"lambda_scales": "reversal"}, 0.2, -0.3),
        ({"lambda_schedule": "delayed"}, 0.2, 0),
        ({"lambda_schedule": "delayed"}, 0.7, -0.09),
        ({"lambda_schedule": "ramp"}, 0.1, -0.09 * np.tanh(0.5) ** 2),
    ],
)
def test_the_reversed_gradients_sign_and_size(syllogisms, settings, progress, factor):
    loop = make_loop(
        MLACI, syllogisms.train[:8], adapt=torch.nn.Module.double, adversary_lambda=0.3, **settings
    )
    model, batch = loop.model.eval(), Batch.of(loop.rows, np.arange(8), torch.device("cpu"), progress)
    output = model(batch)
    features = output.extras["features"]
    total, validity, adversary = (
        torch.autograd.grad(loss, features, retain_graph=True)[0]
        for loss in (
            model.loss(output, batch),
            focal_loss(output.logits, batch.columns["label"], 2),
            functional.cross_entropy(model.adversary(features), batch.columns["plausible"]),
        )
    )
    torch.testing.assert_close(total - validity, factor * adversary, rtol=1e-6, atol=1e-12)


def test_the_ramp_runs_from_nothing_to_nearly_all():
    assert (lambda_share("ramp", 0), lambda_share("ramp", 1)) == pytest.approx((0, 1), abs=1e-3)


def test_the_adversary_shifts_no_other_random_stream(syllogisms):
    heads = [
        finish(make_loop(MLACI, syllogisms.train[:24], adversary_lambda=strength)).model.head.state_dict()
        for strength in (0, 1e-12)
    ]
    torch.testing.assert_close(*heads)


def widths(head):
    return [part.out_features for part in head if isinstance(part, torch.nn.Linear)][:-1]


@pytest.mark.parametrize(
    ("settings", "head", "adversary"),
    [
        ({}, [768, 256], [768, 256]),
        ({"multilayer": False}, [256, 128], [256, 128]),
        (MLACI.variants["vanilla"], [256], None),
        ({"adversary_depth": 2, "adversary_width": 7}, [768, 256], [7, 7]),
        ({"adversary_depth": 0}, [768, 256], []),
        ({"adversary_width": 9}, [768, 256], [9]),
        ({"heads": "one_layer"}, [128], [128]),
        (MLACI.variants["abstraction_only"], [128], None),
    ],
)
def test_the_heads_hidden_widths(syllogisms, settings, head, adversary):
    model = make_loop(MLACI, syllogisms.train[:4], **settings).model
    assert (widths(model.head), model.adversary and widths(model.adversary)) == (head, adversary)


def test_the_authors_head_at_debertas_width():
    head = authors_head(3 * 768, MLACI.resolve(MLACI.profile("paper").settings).authors_widths, 2, 0.2)
    assert sum(weight.numel() for weight in head.parameters()) == 1_969_154
    assert (
        " ".join(type(part).__name__ for part in head)
        == "Linear LayerNorm ReLU Dropout Linear ReLU Dropout Linear"
    )


def test_the_probe_reads_what_is_there_and_nothing_else():
    rng = np.random.default_rng(0)
    noise, labels = rng.standard_normal((800, 20)), rng.integers(2, size=800)
    telling = noise + 3 * labels[:, None] * (np.arange(20) == 4)
    assert probe_accuracy(telling[:400], labels[:400], telling[400:], labels[400:]) > 88
    assert probe_accuracy(noise[:400], labels[:400], noise[400:], labels[400:]) < 58


@pytest.mark.parametrize("precision", ["auto", "bf16", "fp16"])
def test_the_paper_profile_trains_a_deberta_stored_in_half_precision(syllogisms, tmp_path, precision):
    checkpoint = save_small_encoder(
        "deberta-v2", tmp_path, syllogisms.train["syllogism"], num_hidden_layers=12, dtype="float16"
    )
    settings = MLACI.resolve().model_dump() | {"epochs": 1, "precision": precision}
    loop = finish(make_loop(MLACI, syllogisms.train[:12], checkpoint, **settings))
    assert loop.model.layers == (2, 6, 11) and loop.model.encoder.packed
    assert loop.stepper.scaler.is_enabled() == (precision == "fp16")
    assert all(
        weight.dtype == torch.float32 and weight.isfinite().all() for weight in loop.model.parameters()
    )


def test_the_probe_is_scikit_learns_ridge():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(4000, 60)) * rng.uniform(0.1, 9, 60) + 3).astype(np.float32)
    features[:, 0], labels = 0.1, (features[:, 1] + rng.normal(size=4000) > 3.5).astype(int)
    probe = make_pipeline(StandardScaler(), Ridge(alpha=60)).fit(features[:80], labels[:80])
    assert probe_accuracy(features[:80], labels[:80], features, probe.predict(features) > 0.5) > 99.9
