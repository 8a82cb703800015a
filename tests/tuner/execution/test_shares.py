"""How much of a GPU a trial gets."""

from types import SimpleNamespace

import pytest
import torch
import transformers

from tests.tuner.pretend import plan_of
from trainables.machine import gpu
from tuner.execution.gpu_memory import BatchShape, trial_bytes
from tuner.execution.shares import GIB, Node, Resources

BASE_SIZE = 736e6


def on_one(gibs):
    return Resources(1, 0.0, (Node(16, 1),), gpu_bytes=gibs * GIB)


@pytest.fixture
def share_of(tmp_path):
    transformers.BertConfig().save_pretrained(tmp_path)
    inputs = SimpleNamespace(weight_bytes=lambda _: BASE_SIZE, model=lambda _: (tmp_path, ""))

    def share_of(sequences, longest, gibs=80, **options):
        config = plan_of(system="classify", variants="erm", **options).configs[-1]
        return on_one(gibs).holding(trial_bytes(config, inputs, BatchShape(sequences, longest))).gpus

    return share_of


def test_a_share_grows_with_the_batch_and_the_length(share_of):
    assert [share_of(*batch) for batch in ((16, 50), (32, 256), (32, 512), (128, 512))] == [
        0.125,
        0.166,
        0.333,
        1,
    ]
    assert share_of(32, 512, set={"precision": "fp32"}) == 0.5


def test_a_gpu_holds_more_trials_where_less_trains_and_one_of_a_users_function(share_of):
    shares = [share_of(16, 50, 16, set=each) for each in ({}, {"lora_rank": 8}, {"freeze_encoder": True})]
    assert shares == [0.5, 0.2, 0.25]
    assert share_of(0, 0, add={"mine": "function:tfidf:fit_and_predict"}) == 1


def test_trials_are_spread_over_the_gpus_unless_a_share_was_asked_for():
    ours = Resources(1, 0.125, (Node(12, 4),), gpu_bytes=80 * GIB)
    assert [ours.spread_over(trials).gpus for trials in (3, 4, 5, 500)] == [1, 1, 0.5, 0.333]
    assert Resources(1, 0.125, (Node(12, 4),)).spread_over(3).holding(80 * GIB).gpus == 0.125


def test_each_larger_share_halves_the_trials_on_a_gpu():
    larger = [on_one(80).at_least(share).larger_share for share in (0, 0.125, 0.166, 0.333, 0.7, 1, 2)]
    assert larger == [None, 0.25, 0.333, 1, 1, None, None]


@pytest.mark.parametrize(("mode", "share"), [("Default", 0.25), ("Exclusive_Process", 1)])
def test_only_what_is_free_is_shared_and_an_exclusive_gpu_never_is(tmp_path, monkeypatch, mode, share):
    (program := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho Default; echo {mode}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (10 * GIB, 80 * GIB))
    assert on_one(gpu.bytes_to_share() / GIB).holding(0).gpus == share


def test_a_share_caps_the_memory_and_leaves_room_for_cuda(monkeypatch):
    caps = []
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=16 * GIB))
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", caps.append)
    for share in (0.25, 0.01, 1):
        gpu.cap_memory(share)
    assert caps == [3 / 16, 0.005]
