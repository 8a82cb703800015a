"""What `precision=auto` comes to on a CPU."""

import pandas as pd
import pytest

from tests.support import save_small_encoder
from tests.tuner.as_a_user import in_process, records
from tests.tuner.without_ray import study
from trainables.files import read_json_lines
from trainables.machine.processor import Processor
from tuner.api import load_model


@pytest.fixture
def trained(small, monkeypatch):
    """Runs the study on such a processor. Gives the compute types in the store, by seed."""

    def trained(flag, least_bytes=1, **options):
        monkeypatch.setattr(
            "trainables.worker.trial.this_processor", lambda: Processor(flags=frozenset([flag]))
        )
        monkeypatch.setattr("tuner.planning.precision.BYTES_FROM_WHICH_BF16_PAYS", least_bytes)
        trained.last = study(**small | {"variants": "erm"} | options)
        stored = records(small["out"]).values()
        return sorted(
            (each["seed"], each["environment"]["compute_type"].removeprefix("torch.")) for each in stored
        )

    return trained


@pytest.mark.parametrize(
    ("flag", "least_bytes", "settings", "expected"),
    [
        ("avx512_bf16", 1, {}, "bfloat16"),
        ("avx2", 1, {}, "float32"),
        ("avx512_bf16", 60_000_000, {}, "float32"),
        ("avx512_bf16", 1, {"precision": "fp32"}, "float32"),
    ],
)
def test_auto_is_bf16_for_a_large_model_on_a_processor_that_has_it(
    trained, flag, least_bytes, settings, expected
):
    assert trained(flag, least_bytes, set=settings) == [(1, expected)]


@pytest.mark.parametrize(
    ("first", "later", "own", "other"),
    [("avx2", "avx512_bf16", "float32", "bfloat16"), ("avx512_bf16", "avx2", "bfloat16", "float32")],
)
def test_a_study_goes_on_in_the_precision_of_its_finished_runs(trained, first, later, own, other):
    trained(first)
    assert trained(later, seeds="1-2") == [(1, own), (2, own)] and trained.last["reused"] == 1
    assert trained(later, seeds="3")[-1] == (3, other)


def test_a_kept_model_predicts_in_the_precision_of_its_run(trained, small):
    trained("avx512_bf16", keep_models="all")
    trained("avx2", eval={"again": small["data"] / "a.csv"})
    (run,) = trained.last["runs"]
    stored = read_json_lines(small["out"].parent / run["predictions"]["again"])
    model = load_model(small["out"] / "runs" / run["key"] / "model")
    assert model.config.precision == "bf16" and not trained.last["trained"]
    found = model.predict(pd.read_csv(small["data"] / "a.csv"))
    assert found["probabilities_positive"].tolist() == pytest.approx(
        [line["probabilities"]["positive"] for line in stored], abs=1e-6
    )


def test_a_cross_validated_studys_final_run_has_the_precision_of_its_folds(trained, small, tmp_path, capsys):
    trained("avx2", folds=2, name="folded")
    trained("avx512_bf16", folds=2, name="folded")
    in_process(capsys, "export", "folded:erm", tmp_path / "stock", "--out", small["out"])
    assert trained("avx512_bf16", folds=2, name="folded") == [(1, "float32")] * 3


def test_unlike_precisions_are_said_also_across_models(trained, small, tmp_path, capsys):
    other = save_small_encoder("bert", tmp_path / "other", [], num_hidden_layers=2, hidden_size=8)
    trained("avx2")
    trained("avx512_bf16", variants="erm,deeper", own_variants={"deeper": {"model": str(other)}}, name="mix")
    assert "precisions (" in trained.last["results"].caveats[0]
    said = in_process(capsys, "compare", "mix:erm", "mix:deeper", "--out", small["out"]).out
    assert "float32 against bfloat16" in " ".join(said.split())
