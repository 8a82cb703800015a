import json

import pytest
import torch

from tests.tuner.as_a_user import in_process, run
from trainables.encoder import packed


@pytest.mark.slow
def test_every_system_passes_on_the_cpu_with_no_ray_and_no_cached_model(tmp_path):
    done = run("check", "--device", "cpu", "--json", HF_HOME=str(tmp_path), PYTHONPROFILEIMPORTTIME="1")
    checks = done.json["checks"]
    assert {check["variant"] for check in checks} >= {"full", "formal", "premise_bundles"}
    assert len(checks) >= 3 * 2 * 2 * 3 and all(check["passed"] and check["peak_bytes"] for check in checks)
    assert not {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} & {"ray", "mlflow"}


def test_without_a_gpu_it_says_so_and_fails(capsys, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "There is no GPU to check" in in_process(capsys, "check", status=2).err


def test_a_kernel_that_is_wrong_in_one_precision_fails_that_line(capsys, monkeypatch):
    def wrong_in_bf16(*arguments):
        features = packed.packed_features(*arguments)
        return features.flip(-1) if torch.is_autocast_enabled("cpu") else features

    monkeypatch.setattr("trainables.encoder.encoder.packed_features", wrong_in_bf16)
    monkeypatch.setattr("tuner.commands.check.PRECISIONS", ("fp32", "bf16"))
    monkeypatch.setattr("tuner.commands.check.RANDOM_MODELS", {"bert": {}})
    output = in_process(capsys, "check", "--device", "cpu", "--system", "acda", "--json", status=1)
    failed = [
        (check["path"], check["precision"])
        for check in json.loads(output.out)["checks"]
        if not check["passed"]
    ]
    assert failed == [("fast", "bf16")] and output.err.count("FAILED") == 1
