import numpy as np
import pytest
import torch
from torch.nn import functional

from tests.support import ACDA, finish, make_loop, save_small_encoder
from trainables.classifier import Batch, Output

pytestmark = pytest.mark.usefixtures("lexicon")
WORKED = torch.tensor([[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.4, 0.4, 0.2]]).log()
LABELS = torch.tensor([0, 0, 1])


def loss_and_gradient(pairs, bundles=(0, 0, 0), **settings):
    logits = WORKED.clone().requires_grad_()
    batch = Batch(None, {"label": LABELS, "bundle": torch.tensor(bundles)})
    loss = make_loop(ACDA, pairs.train[:2], **settings).model.loss(Output(logits), batch)
    return loss.item(), torch.autograd.grad(loss, logits)[0].ravel()


def test_the_worked_value(pairs):
    assert loss_and_gradient(pairs)[0] == pytest.approx(0.63614, abs=1e-5)
    assert loss_and_gradient(pairs, bundles=(0, 0, 1))[0] == pytest.approx(0.65537 / 2, abs=1e-5)


def test_alpha_one_is_cross_entropy_and_a_half_turns_the_gradient(pairs):
    (plain, along), (_, turned) = (loss_and_gradient(pairs, alpha=alpha) for alpha in (1, 0.5))
    assert plain == pytest.approx(functional.cross_entropy(WORKED, LABELS).item())
    assert functional.cosine_similarity(along, turned, dim=0) < 0.99


def test_the_label_smoothed_reading(pairs):
    expected = functional.cross_entropy(WORKED, LABELS, label_smoothing=0.05).item()
    assert loss_and_gradient(pairs, second_term="label_smoothing")[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "settings", [{}, {"shuffle_bundles": True}, {"bundle_by": "premise"}, {"batch_size": 11}]
)
def test_bundles_stay_whole_in_batches_and_in_their_parts(pairs, settings):
    loop = make_loop(ACDA, pairs.train[:60], **settings)
    bundles, batches = loop.rows.columns["bundle"], loop.batches
    assert sorted(batches.order) == list(range(len(bundles)))
    assert (np.diff(batches.order) == 1).all() != ("shuffle_bundles" in settings)
    assert np.diff(batches.bounds).max() <= loop.config.batch_size
    loop.stepper.parts = 2
    parts = [part for step in range(len(batches)) for part in loop.stepper._split(batches[step])]
    assert sum(len(set(bundles[part])) for part in parts) == len(set(bundles))


def test_the_control_has_as_many_and_as_large_batches_of_original_pairs(pairs):
    full, control, shuffled = (
        make_loop(ACDA, pairs.train[:60], **ACDA.variants[name], epochs=2)
        for name in ("full", "baseline_same_steps", "augmentation_only")
    )
    for other in (control, shuffled):
        assert other.stepper.total_steps == full.stepper.total_steps
        assert other.batches.bounds.tolist() == full.batches.bounds.tolist()
    assert control.rows.columns["original"][control.batches.order].all()
    assert np.ptp(np.unique(control.batches.order, return_counts=True)[1]) <= 1
    assert sorted(shuffled.batches.order) == full.batches.order.tolist() != shuffled.batches.order.tolist()


def test_premise_bundles_gather_a_premises_hypotheses(pairs):
    recipe = ACDA.make_recipe(ACDA.resolve(ACDA.variants["premise_bundles"]), 42)
    rows = recipe.all_training_rows(pairs.train.sample(frac=1, random_state=0))
    assert len(rows.groupby(["premise", "bundle"])) == rows["premise"].nunique() == rows["bundle"].nunique()


def test_hypothesis_only_never_reads_the_premise(pairs):
    recipe = ACDA.make_recipe(ACDA.resolve(ACDA.variants["hypothesis_only"]), 42)
    assert recipe.texts(pairs.train, {}) == [pairs.train["hypothesis"].tolist()]


def test_electra_trains(pairs, tmp_path):
    checkpoint = save_small_encoder("electra", tmp_path, [], embedding_size=16)
    history = finish(make_loop(ACDA, pairs.train[:12], checkpoint, epochs=3, learning_rate=2e-3)).at.history
    assert history[-1]["train_loss"] < history[0]["train_loss"]
