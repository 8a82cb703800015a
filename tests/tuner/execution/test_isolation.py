import os
import re
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from tests.tuner.as_a_user import SMALL, needs, run

LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
# Whatever hides a request must not come from the environment that the tests run in.
SWITCHES = ("RAY_", "MLFLOW_", "DO_NOT_TRACK", "CI", "PYTEST_", "HF_HUB_OFFLINE")


@pytest.mark.slow
def test_a_local_study_binds_and_connects_to_loopback_only_and_leaves_the_home_alone(tmp_path):
    (tmp_path / "home").mkdir()
    unset = [f"--unset={name}" for name in {*os.environ, "HF_HUB_OFFLINE"} if name.startswith(SWITCHES)]
    trace = [
        needs("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=bind,connect,sendto,sendmsg,sendmmsg",
        "-o",
        tmp_path / "trace",
    ]
    study = [
        "ablate",
        "--variants",
        "full",
        "--seeds",
        "1",
        *SMALL,
        "--extra-trials",
        "1",
        "--out",
        tmp_path / "runs",
    ]
    homes = {
        "HOME": str(tmp_path / "home"),
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "XDG_CACHE_HOME": str(tmp_path),
        "XDG_CONFIG_HOME": str(tmp_path),
    }
    run(*study, prefix=["env", *unset, *trace], **homes)
    calls = (tmp_path / "trace").read_text(errors="replace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
    assert "127.0.0.1" in addresses and addresses <= LOOPBACK
    assert "htons(53)" not in calls
    assert list(Path(tmp_path, "home").iterdir()) == []
