"""The built wheel, away from the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv

import pytest

from tests.support import ROOT
from tests.tuner.as_a_user import SMALL


@pytest.mark.slow
def test_the_wheel_runs_a_study_and_writes_its_report(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source],
        check=True,
        capture_output=True,
    )
    shutil.rmtree(source)
    # The libraries come from this environment, to save gigabytes; its copy of this project does not.
    venv.create(tmp_path / "env", symlinks=True)
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        tmp_path / "env/bin/python",
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True, capture_output=True)
    (next(tmp_path.glob("env/lib/*/site-packages")) / "libraries.pth").write_text(
        "\n".join(site.getsitepackages())
    )

    def command(*arguments):
        environment = os.environ | {"PYTHONPATH": "", "HF_HUB_OFFLINE": "1"}
        done = subprocess.run(
            [tmp_path / "env/bin/debias-tune", *arguments, "--json"],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    summary = command(
        "ablate", "--variants", "full,formal", "--seeds", "1", *SMALL, "--set", "generated_steps=2"
    )
    assert summary["trained"] == 2
    assert "Verdicts" in (tmp_path / command("report")["reports"][summary["study"]]).read_text()
