"""Each method against a case worked by hand from its paper's formula."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from search_spaces import InputError
from tests.support import ACDA, CLASSIFY, MLACI, generated, make_loop
from tests.trainables.fake_cuda import OneDevice
from trainables.classifier import Batch, Output
from trainables.inference import infer
from trainables.methods.bias_model import label_frequencies
from trainables.methods.columns import EARLIER, GROUP, SLICE
from trainables.methods.method import method_of
from trainables.producers import refit as dfr
from trainables.producers.in_memory import InMemory
from trainables.producers.last_layer import last_layer
from trainables.producers.producer import producer_of

# The gold class is the first, with the probabilities 1/2, 1/4 and 1/8.
LOGITS = torch.tensor([[0.5, 0.5], [0.25, 0.75], [0.125, 0.875]]).log()
LN2 = math.log(2)


def started(name, columns=None, **settings):
    config = CLASSIFY.resolve({"method": name, **settings})
    model = SimpleNamespace(config=config, seed=0, encoder=SimpleNamespace(width=2))
    method = method_of(config)
    method.start(model, columns or {})
    return method


def batch_of(**columns):
    return Batch(
        None, {"label": torch.zeros(3, dtype=int)} | {n: torch.tensor(v) for n, v in columns.items()}
    )


def drawn(name, columns, **settings):
    config = CLASSIFY.resolve({"method": name, **settings})
    return method_of(config).draw(columns, 0, np.random.default_rng(0))


@pytest.fixture(scope="module")
def reviews():
    dataset = generated(CLASSIFY)
    return SimpleNamespace(
        system=CLASSIFY.shaped(dataset.layout.shape), train=dataset.train, **dataset.evaluations
    )


def test_erm_is_the_mean_cross_entropy_and_sees_each_row_once():
    assert started("erm").loss(Output(LOGITS), batch_of()).item() == pytest.approx((1 + 2 + 3) / 3 * LN2)
    assert sorted(drawn("erm", {"label": np.zeros(5)})) == [0, 1, 2, 3, 4]


def test_balanced_draws_each_group_equally_in_as_many_rows():
    groups = np.repeat([0, 1, 2], [9_000, 900, 100])
    order = drawn("balanced", {"label": groups, GROUP: groups})
    assert len(order) == 10_000 and np.bincount(groups[order]) / 10_000 == pytest.approx(
        [1 / 3] * 3, abs=0.02
    )


def test_group_dro_multiplies_q_by_each_groups_loss_and_weights_by_it():
    method = started("group_dro", {GROUP: np.arange(3)}, dro_step_size=1.0)
    batch = batch_of(**{GROUP: [0, 1, 0]})
    # Both groups' mean loss is 2 ln 2, and the third is absent: q goes as 4 : 4 : 1, and then 16 : 16 : 1.
    for share in (4 / 9, 16 / 33):
        method.weigh(LOGITS, batch)
        method.weigh(LOGITS, batch)
        assert method.loss(Output(LOGITS), batch).item() == pytest.approx(2 * share * 2 * LN2)
        method.end_step()
        assert method.log_q.exp().tolist() == pytest.approx([share, share, 1 - 2 * share])
    method.weigh(LOGITS * math.nan, batch)
    method.end_step()
    assert method.log_q.exp()[0].item() == pytest.approx(16 / 33)


def test_jtt_repeats_the_rows_that_the_first_run_got_wrong():
    columns = {"label": np.array([0, 0, 1]), EARLIER: np.array([[0.9, 0.1], [0.4, 0.6], [0.7, 0.3]])}
    assert np.bincount(drawn("jtt", columns)).tolist() == [1, 7, 7]


def test_poe_trains_the_normalised_product():
    batch = batch_of(**{EARLIER: [[0.8, 0.2], [0.75, 0.25], [0.5, 0.5]]})
    expected = -(math.log(0.8) + math.log(0.5) + math.log(0.125)) / 3
    assert started("poe").loss(Output(LOGITS), batch).item() == pytest.approx(expected)
    assert started("poe").loss(Output(LOGITS), batch_of(**{EARLIER: [[0.0, 1.0]] * 3})).isfinite()


def test_bias_reweight_weights_by_one_less_the_bias_models_share():
    batch = batch_of(**{EARLIER: [[1.0, 0.0], [0.75, 0.25], [0.5, 0.5]]})
    method, expected = started("bias_reweight"), (0 * 1 + 0.25 * 2 + 0.5 * 3) / (0.25 + 0.5) * LN2
    method.weigh(LOGITS, batch)
    assert method.loss(Output(LOGITS), batch).item() == pytest.approx(expected)


def test_focal_weights_by_the_squared_doubt():
    expected = (0.5**2 * 1 + 0.75**2 * 2 + 0.875**2 * 3) / 3 * LN2
    assert started("focal").loss(Output(LOGITS), batch_of()).item() == pytest.approx(expected)


def test_the_adversary_learns_by_lambda_and_the_features_unlearn_by_its_square():
    method = started("group_adversary", {SLICE: np.arange(2)}, adversary_lambda=3.0)
    method.adversary = torch.nn.Identity()
    features = torch.zeros(3, 2, requires_grad=True)
    loss = method.loss(Output(LOGITS, {"features": features}), batch_of(**{SLICE: [0, 0, 0]}))
    loss.backward()
    assert loss.item() == pytest.approx(2 * LN2 + 3 * LN2)
    assert features.grad[0].tolist() == pytest.approx([9 * 0.5 / 3, -9 * 0.5 / 3])


def test_dfr_fits_as_if_the_groups_were_equal():
    # At x = 0, one group has nine rows of class 0 and another has one of class 1: even odds, if balanced.
    features, labels = np.array([[0.0]] * 10 + [[1.0]] * 4), np.array([0] * 9 + [1] + [0, 1, 1, 1])
    groups = np.array([0] * 9 + [1] + [2, 3, 4, 4])
    weight, bias = dfr.balanced_fit(features, labels, groups, 1e6, 2)
    odds = np.diff(np.array([[0.0], [1.0]]) @ weight.T + bias)[:, 0]
    assert odds == pytest.approx([0, math.log(2)], abs=0.01)


def test_dfr_gives_a_saturated_unit_no_huge_weight():
    labels = np.arange(40) % 2
    features = np.column_stack([labels, 1 - 6e-8 * labels])
    assert np.abs(dfr.balanced_fit(features, labels, labels, 1.0, 2)[0]).max() < 10


def test_dfr_changes_only_the_last_layer_and_never_predicts_a_row_that_it_fitted(
    reviews, bert_tiny, tmp_path
):
    noise = reviews.validation[:120].assign(
        label=np.random.default_rng(0).permutation(reviews.validation["label"][:120])
    )
    config = reviews.system.resolve({"method": "dfr", "dfr_c": 1e4, "epochs": 1})
    given = InMemory(reviews.system, reviews.train[:64], noise, bert_tiny, tmp_path).materials(config, 0)
    refit = producer_of(given)
    before = {name: weight.clone() for name, weight in refit.model.state_dict().items()}
    after = refit.finish().model.state_dict()
    assert [name for name in after if not torch.equal(after[name], before[name])] == [
        "head.3.weight",
        "head.3.bias",
    ]
    fitted = refit.probabilities(given.validation).argmax(-1) == given.validation.tokens.columns["label"]
    assert fitted.mean() > 0.9 and refit.score(given.validation)[0]["accuracy"] < 65


def test_dfr_predicts_in_float32_whatever_its_first_stage_trained_in(reviews):
    loop = make_loop(reviews.system, reviews.train[:8])
    exact = infer(loop.model, loop.rows).logits
    for method in ("erm", "dfr"):
        loop.model.config = loop.config.model_copy(update={"precision": "bf16", "method": method})
        assert torch.equal(infer(loop.model, loop.rows).logits, exact) == (method == "dfr")


def test_dfr_refuses_a_head_that_does_not_end_in_a_linear_layer(reviews):
    loop = make_loop(reviews.system, reviews.train[:8])
    loop.model.head.append(torch.nn.Tanh())
    with pytest.raises(InputError, match="last linear layer"):
        last_layer(loop.model, loop.rows)


def test_the_category_bias_model_is_the_labels_smoothed_frequency():
    shares = label_frequencies(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]), 2)
    assert shares == pytest.approx(np.array([[0.6, 0.4]] * 3 + [[1 / 3, 2 / 3]]))


def test_the_shallow_bias_model_trains_on_a_few_rows_and_speaks_on_all(reviews):
    config = reviews.system.resolve({"method": "poe", "shallow_rows": 3})
    first = reviews.system.make_recipe(method_of(config).first_stages(reviews.system.layout)[0].config, 7)
    columns = {"label": np.zeros(10, int)}
    seen = {tuple(sorted(first.batches(columns, epoch).order)) for epoch in range(5)}
    given = method_of(config).earlier(reviews.system.layout, columns, [np.tile([0.9, 0.1], (10, 1))])
    assert [len(rows) for rows in seen] == [3] and (given[:, 0] == 0.9).all()
    assert len(drawn("shallow", {"label": np.zeros(816)})) == 408


def test_the_bias_model_of_pairs_reads_the_second_text_alone(pairs):
    config = method_of(ACDA.resolve(ACDA.variants["poe"])).first_stages(ACDA.layout)[0].config
    assert ACDA.make_recipe(config, 0).texts(pairs.train, {}) == [pairs.train["hypothesis"].tolist()]


def test_a_syllogisms_group_is_its_condition(syllogisms):
    loop = make_loop(MLACI, syllogisms.train, **MLACI.variants["group_dro"])
    pairs = set(zip(loop.rows.columns[GROUP].tolist(), syllogisms.train["condition"], strict=True))
    assert len(pairs) == 4 == len(loop.stepper.method.log_q) and loop.model.encoder.packed


def test_running_out_of_memory_does_not_change_group_dros_step(reviews):
    def stepped(most_rows):
        loop = make_loop(
            reviews.system,
            reviews.train[:96],
            method="group_dro",
            dro_step_size=1.0,
            adapt=lambda m: m.double(),
        )
        for part in loop.model.children():
            part.eval()

        def run_out(_, given):
            if len(given[0].sequences.lengths) > most_rows:
                raise torch.OutOfMemoryError

        loop.model.register_forward_pre_hook(run_out)
        loop.stepper.method.state.double()
        losses = [loop.stepper.step(loop.batches[step])[0].item() for step in range(3)]
        return loop.stepper.parts, losses, loop.stepper.method.log_q, loop.model.head[-1].weight.detach()

    whole, split = stepped(32), stepped(10)
    assert (whole[0], split[0]) == (1, 4)
    torch.testing.assert_close(whole[1:], split[1:], rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    "name", ["balanced", "group_dro", "poe", "bias_reweight", "focal", "group_adversary"]
)
def test_a_methods_step_leaves_no_tensor_on_the_cpu(reviews, name):
    loop = make_loop(reviews.system, reviews.train[:8], method=name)
    model, method = loop.model.to("meta"), loop.stepper.method
    method.state.to("meta")
    loop.rows.columns |= {EARLIER: np.full((8, 2), 0.5)}
    with OneDevice():
        batch = Batch.of(loop.rows, np.arange(4), torch.device("meta"))
        output = model(batch)
        method.weigh(output.logits.detach(), batch)
        method.loss(output, batch).backward()
        method.end_step()
    assert model.encoder.packed and model.head[0].weight.grad.is_meta


def test_a_method_is_refused_beside_a_systems_own_parts():
    with pytest.raises(InputError, match="needs augmentation=false"):
        ACDA.resolve({"method": "jtt"})
    with pytest.raises(InputError, match="Unknown method 'focal'"):
        MLACI.resolve(MLACI.variants["erm"], {"method": "focal"})
