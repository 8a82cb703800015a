"""--in-process is the same study with no Ray, so that a debugger can stop in a user's code."""

import json
import subprocess

import pytest

from tests.tuner.as_a_user import SMALL, command_line, environment, mlflow_runs, predictions, run

pytestmark = pytest.mark.slow
STOPPING = """
import sys
from dataclasses import replace
from search_spaces.classify import SYSTEM as CLASSIFY
from trainables.classifier import Classifier

class Stopping(Classifier):
    def loss(self, output, batch):
        breakpoint()
        return super().loss(output, batch)

SYSTEM = replace(CLASSIFY, name="mine", classifier=Stopping, variants={"mine": {"method": None}}, groups={})
"""


def test_it_gives_rays_predictions(tmp_path):
    study = ["ablate", "--variants", "full,jtt,dfr", "--seeds", "1", *SMALL, "--json", "--out"]
    on_ray, here = run(*study, tmp_path / "ray"), run(*study, tmp_path / "here", "--in-process")
    assert predictions(here.json) == predictions(on_ray.json)
    assert len(mlflow_runs(tmp_path / "here")[1]["seed"]) == 3
    assert list((tmp_path / "ray" / "logs").glob("ray*")) and not list(
        (tmp_path / "here" / "logs").glob("ray*")
    )


@pytest.mark.parametrize(("last", "status"), [("continue", 0), ("quit", 130)])
def test_a_breakpoint_in_a_loss_stops_there(tmp_path, last, status):
    (tmp_path / "mine.py").write_text(STOPPING)
    study = ["ablate", "--system", "mine:SYSTEM", "--seeds", "1", *SMALL, "--set", "epochs=1", "--json"]
    done = subprocess.run(
        command_line(*study, "--in-process"),
        input=f"p output.logits.shape, 'ray' in sys.modules\n{last}\n",
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=environment(),
        timeout=300,
    )
    assert done.returncode == status and "(torch.Size([32, 2]), False)" in done.stderr, done.stderr
    assert status or json.loads(done.stdout)["trained"] == 1
