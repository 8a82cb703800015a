"""`conf_reg`, `afr`, `xrm` and `leace`, against cases worked by hand from their papers' formulas."""

import math

import numpy as np
import pytest
import torch
from concept_erasure import LeaceEraser
from scipy import optimize, special

from tests.support import CLASSIFY, generated
from tests.trainables.methods.test_baselines import LN2, LOGITS, batch_of, drawn, started
from trainables.classifier import Output
from trainables.methods.afr import refitted_rows, row_weights
from trainables.methods.columns import EARLIER
from trainables.methods.leace import eraser
from trainables.methods.method import method_of
from trainables.producers.in_memory import InMemory
from trainables.producers.producer import producer_of
from trainables.producers.reweighted_refit import pulled_fit

SYSTEM = CLASSIFY.shaped({"classes": ["negative", "positive"], "texts": ["text"]})


def test_conf_reg_flattens_the_teacher_as_far_as_the_bias_model_is_right():
    method, teacher = started("conf_reg"), np.tile([0.9, 0.1], (3, 1))
    bias = np.array([[0.0, 1.0], [0.5, 0.5], [1.0, 0.0]])
    targets = method.earlier(SYSTEM.layout, {"label": np.zeros(3, int)}, [bias, teacher])
    # The powers are 1, 1/2 and 0, and √0.9 : √0.1 is 3 : 1.
    assert targets == pytest.approx(np.array([[0.9, 0.1], [0.75, 0.25], [0.5, 0.5]]))
    rows = LN2, 0.75 * 2 * LN2 + 0.25 * math.log(4 / 3), 0.5 * 3 * LN2 + 0.5 * math.log(8 / 7)
    assert method.loss(Output(LOGITS), batch_of(**{EARLIER: targets})).item() == pytest.approx(np.mean(rows))


def test_afr_weighs_rows_by_their_gold_probability_and_their_class():
    # With γ = ln 4 the rows weigh 1, 1/4 and 1/2, and the first two share a class.
    weights = row_weights(np.array([0.0, 1.0, 0.5]), np.array([0, 0, 1]), math.log(4))
    assert weights == pytest.approx(np.array([4, 1, 4]) / 9)


def test_afr_refits_on_just_the_fifth_that_its_first_stage_left_out():
    labels = np.repeat([0, 1], [80, 20])
    refitted = refitted_rows(labels, 0)
    assert np.bincount(labels[refitted]).tolist() == [16, 4]
    assert sorted(drawn("afr_erm", {"label": labels})) == np.flatnonzero(~refitted).tolist()


def test_afr_pulls_the_layer_towards_its_old_weights():
    # One row of class 0 with the input 1. The logits (1 + d, 1 − d) have the least loss where 4λd = 2σ(−2d).
    shift = optimize.brentq(lambda d: 2 * 0.1 * d - special.expit(-2 * d), 0, 10)
    fitted = pulled_fit(np.ones((1, 1)), np.array([0]), np.ones(1), np.ones((2, 1)), 0.1)
    assert fitted.ravel() == pytest.approx([1 + shift, 1 - shift], abs=1e-4)


def test_a_twin_learns_from_its_own_half_with_equal_classes():
    method = started("xrm_twins", {"label": np.array([0, 1, 0, 0])})
    logits = torch.cat([LOGITS, LOGITS[:1]])
    batch = batch_of(**{EARLIER: [[0, 1], [1, 1], [2, 1], [3, 0]]})
    method.weigh(logits, batch)
    # Class 0 has the losses ln 2 and 3 ln 2, class 1 has ln 4/3, and the last row is held out.
    assert method.loss(Output(logits), batch).item() == pytest.approx((2 * LN2 + math.log(4 / 3)) / 2)


def test_a_twin_flips_a_label_with_the_chance_of_the_formula():
    torch.manual_seed(0)
    method = started("xrm_twins", {"label": np.zeros(10_000, int)})
    batch = batch_of(**{EARLIER: [[row, 0] for row in range(10_000)]})
    method.weigh(torch.tensor([0.2, 0.2, 0.6]).log().expand(10_000, 3), batch)
    method.end_step()
    # (0.6 − 1/3) · 3/2
    assert (method.state.proposed == 2).float().mean().item() == pytest.approx(0.4, abs=0.02)


def test_xrm_crosses_each_class_with_whether_a_twin_was_wrong():
    method, said = method_of(CLASSIFY.resolve({"method": "xrm"})), np.eye(2)[[0, 1, 1, 0, 0]]
    assert method.earlier(SYSTEM.layout, {"label": np.array([0, 0, 1, 1, 0])}, [said]).tolist() == [
        0,
        1,
        2,
        3,
        0,
    ]


def test_the_twins_resume_bit_for_bit_and_a_row_takes_the_label_of_the_twin_that_holds_it_out(
    bert_tiny, tmp_path
):
    rows = generated(CLASSIFY).train[:48]
    config = SYSTEM.resolve({"method": "xrm_twins", "epochs": 3, "learning_rate": 3e-3, "batch_size": 8})
    given = InMemory(SYSTEM, rows, rows[:8], bert_tiny, tmp_path).materials(config, 0)
    whole, resumed = producer_of(given), producer_of(given)
    for number, _ in enumerate(whole.train()):
        if number == 2:
            torch.save(whole.state_dict(), tmp_path / "state")
    resumed.load_state_dict(torch.load(tmp_path / "state", weights_only=True))
    assert np.array_equal(resumed.finish().probabilities(given.train), whole.probabilities(given.train))
    for twin in whole.twins:
        state, held_out = twin.loop.stepper.method.state, twin.loop.rows.columns[EARLIER][:, 1] == 0
        assert held_out.sum() == 24 and torch.equal(state.labels[held_out], state.proposed[held_out])
    assert (state.labels.numpy() != given.train.tokens.columns["label"]).any()


def test_leace_removes_the_difference_of_the_groups_means_and_no_more():
    # The groups differ along the first feature alone, and the two features are uncorrelated.
    features = np.array([[1.0, 1], [1, -1], [3, 1], [3, -1]])
    matrix, shift = eraser(features, np.array([0, 0, 1, 1]))
    assert features @ matrix.T + shift == pytest.approx(np.array([[2, 1], [2, -1], [2, 1], [2, -1]]))


def test_leace_is_its_authors_eraser():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=300)
    features = rng.normal(size=(300, 6)) @ rng.normal(size=(6, 6)) + rng.normal(size=(3, 6))[groups]
    x, z = torch.from_numpy(features), torch.from_numpy(np.eye(3)[groups])
    theirs = LeaceEraser.fit(x, z, shrinkage=False, constrain_cov_trace=False, svd_tol=1e-8)(x)
    matrix, shift = eraser(features, groups)
    assert features @ matrix.T + shift == pytest.approx(theirs.numpy(), abs=1e-8)
