"""Whole studies on a GPU that is really the CPU. They try what is around the training, and no kernel."""

import json
import subprocess
import sys
from unittest import mock

import pytest
import torch

from tests.tuner.as_a_user import environment, predictions, records
from tests.tuner.without_ray import study
from trainables.classify.classifier import FeatureClassifier
from trainables.producers import with_classifier
from trainables.worker import trial
from trainables.worker.attempt import OUT_OF_GPU_MEMORY
from tuner.execution.ray_session import LOOPBACK, QUIET


def use_the_cpu():
    trial.use_device = with_classifier.use_device = lambda gpu: torch.device("cpu")


@pytest.fixture
def with_forward(small, monkeypatch):
    """Runs a study that calls a function before each forward pass, and returns its run's record."""
    for module in (trial, with_classifier):
        monkeypatch.setattr(module, "use_device", lambda gpu: torch.device("cpu"))
    forward = FeatureClassifier.forward

    def run(before):
        with mock.patch.object(
            FeatureClassifier, "forward", lambda *given: (before(*given), forward(*given))[1]
        ):
            study(**small, variants="erm", gpus_per_trial=1)
        (record,) = records(small["out"]).values()
        return record

    return run


def test_a_run_takes_deterministic_kernels_and_leaves_the_process_as_it_was(with_forward):
    modes = set()
    record = with_forward(lambda *_: modes.add(torch.get_deterministic_debug_mode()))
    assert modes == {2} and not torch.are_deterministic_algorithms_enabled()
    assert not record.get("may_not_repeat") and not record["split_steps"]


def test_a_run_that_needs_another_kernel_finishes_and_says_that_it_may_not_repeat(with_forward, capsys):
    record = with_forward(lambda *_: torch.zeros(1).put_(torch.tensor([0]), torch.ones(1)))
    assert record["may_not_repeat"] and "put_ is not deterministic" in capsys.readouterr().err


def test_a_batch_that_does_not_fit_a_whole_gpu_is_split_and_recorded(with_forward, capsys):
    def hold_twenty_rows(model, batch):
        if model.training and len(batch.columns["label"]) > 20:
            raise torch.OutOfMemoryError

    record = with_forward(hold_twenty_rows)
    assert record["split_steps"] == record["steps"] and "were split" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "is_memory"),
    [
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB", True),
        ("torch.AcceleratorError: CUDA error: out of memory", True),
        ("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("torch.AcceleratorError: CUDA error: device-side assert triggered", False),
        ("    except torch.OutOfMemoryError:", False),
    ],
)
def test_a_lack_of_memory_is_told_from_other_faults(line, is_memory):
    assert bool(OUT_OF_GPU_MEMORY.search(f"Traceback:\n{line}\n")) == is_memory


def make_memory_scarce():
    """In each worker. Under half a GPU, each seed runs out in a phase of its own."""
    use_the_cpu()
    shares, start, forward = [], FeatureClassifier.__init__, FeatureClassifier.forward
    trial.cap_memory = shares.append

    def run_out_if(is_the_phase):
        if is_the_phase and shares[-1] < 0.5:
            raise torch.OutOfMemoryError

    def starting(model, *given):
        start(model, *given)
        run_out_if(model.seed == 1)

    def stepping(model, batch):
        run_out_if(
            model.seed == 2 and model.training and batch.progress > 0.6 and len(batch.columns["label"]) > 8
        )
        run_out_if(model.seed == 3 and not model.training)
        return forward(model, batch)

    FeatureClassifier.__init__, FeatureClassifier.forward = starting, stepping


ON_ONE_GPU = """
import json, sys
from tuner.execution import resources, workers
from trainables.worker.tune_trainable import RunTrainable
from tuner.api import run_study

class Scarce(RunTrainable):
    def setup(self, config):
        from tests.tuner.execution.test_on_a_gpu import make_memory_scarce
        make_memory_scarce()
        super().setup(config)

workers.RunTrainable, resources._least_gpu_memory = Scarce, lambda: 2**36
print(json.dumps(run_study(**json.loads(sys.argv[1]), gpus_per_trial=0.25).summary))
"""


@pytest.mark.slow
def test_a_run_that_lacks_memory_in_any_phase_comes_back_with_more_and_the_same_result(small, tmp_path):
    options = small | {"variants": "erm", "seeds": "1-4"}
    command = [sys.executable, "-c", ON_ONE_GPU, json.dumps(options, default=str)]
    settings = environment(**QUIET, **LOOPBACK, RAY_OVERRIDE_RESOURCES='{"GPU": 1}')
    done = subprocess.run(command, capture_output=True, text=True, env=settings, check=False)
    assert "too little memory for 3 of the runs. They go on with at least 0.5." in done.stderr, done.stderr
    roomy = study(**options | {"out": tmp_path / "roomy"})
    assert predictions(json.loads(done.stdout.splitlines()[-1])) == predictions(roomy)
    assert not any(record["split_steps"] for record in records(small["out"]).values())
