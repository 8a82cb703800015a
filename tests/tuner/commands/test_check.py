import json
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
import torch

from tests.tuner.as_a_user import in_process, run
from trainables.encoder import packed
from trainables.training.stepper import Stepper
from tuner.commands import check

pytestmark = pytest.mark.slow


def test_every_system_passes_on_the_cpu_with_no_ray_and_no_cached_model(tmp_path):
    done = run("check", "--device", "cpu", "--json", HF_HOME=str(tmp_path), PYTHONPROFILEIMPORTTIME="1")
    checks = done.json["checks"]
    assert {each["variant"] for each in checks} >= {"full", "formal", "premise_bundles"}
    assert {each["path"] for each in checks} == {"fast", "plain", "lora", "two trials"}
    assert {each["model"] for each in checks} == {"bert", "roberta", "deberta-v2", "llama"}
    assert all(each["passed"] and each["peak_bytes"] for each in checks)
    assert not {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} & {"ray", "mlflow"}


def test_without_a_gpu_it_says_so_and_fails(capsys, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "There is no GPU to check" in in_process(capsys, "check", status=2).err


def failed_checks(capsys, monkeypatch):
    monkeypatch.setattr(check, "PRECISIONS", ("fp32", "bf16"))
    monkeypatch.setattr(check, "RANDOM_MODELS", {"bert": {}})
    monkeypatch.setattr(check, "PATHS", {name: check.PATHS[name] for name in ("fast", "plain")})
    # Threads see the test's faults, which new processes would not.
    monkeypatch.setattr(check, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    output = in_process(capsys, "check", "--device", "cpu", "--system", "acda", "--json", status=1)
    failed = [
        (each["path"], each["precision"]) for each in json.loads(output.out)["checks"] if not each["passed"]
    ]
    assert output.err.count("FAILED") == len(failed)
    return failed


def test_a_kernel_that_is_wrong_in_one_precision_fails_that_line(capsys, monkeypatch):
    def wrong_in_bf16(*arguments):
        features = packed.packed_features(*arguments)
        return features.flip(-1) if torch.is_autocast_enabled("cpu") else features

    monkeypatch.setattr("trainables.encoder.encoder.packed_features", wrong_in_bf16)
    assert failed_checks(capsys, monkeypatch) == [("fast", "bf16")]


def test_an_optimiser_that_takes_too_long_a_step_fails(capsys, monkeypatch):
    fused = torch._fused_adamw_
    monkeypatch.setattr(torch, "_fused_adamw_", lambda *given, lr, **rest: fused(*given, lr=1.1 * lr, **rest))
    assert failed_checks(capsys, monkeypatch) == list(product(("fast", "plain"), ("fp32", "bf16")))


def test_a_seed_that_does_not_repeat_fails(capsys, monkeypatch):
    monkeypatch.setattr(Stepper, "_reseed", lambda *_: torch.seed())
    assert failed_checks(capsys, monkeypatch) == [("two trials", "auto")]
