"""Checkpoints take a small share of a run's time."""

from types import SimpleNamespace

import pytest
import torch

from trainables.producers.producer import Pause
from trainables.worker import checkpoints
from trainables.worker.staging import Staging


def saves_in(tmp_path, monkeypatch, pauses, seconds_apart, ends_an_epoch, seconds_to_save):
    clock, saves = [0.0], []

    def save(*_):
        saves.append(clock[0])
        clock[0] += seconds_to_save

    monkeypatch.setattr(checkpoints, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(torch, "save", save)
    state = {"stepper": {"model": {"weight": torch.empty(325_000_000, device="meta")}}}
    keeper = checkpoints.Checkpoints(SimpleNamespace(key="a", checkpoint="a.pt"), Staging(str(tmp_path)))
    for _ in range(pauses):
        clock[0] += seconds_apart
        keeper.save_if_due(SimpleNamespace(state_dict=lambda: state), Pause(0, ends_an_epoch))
    return len(saves)


@pytest.mark.parametrize(
    ("pauses", "seconds_apart", "ends_an_epoch", "seconds_to_save", "saves"),
    [
        (3, 5, True, 3, 0),
        (3, 600, True, 3, 3),
        (100, 5, True, 3, 8),
        (500, 2, False, 3, 5),
        (500, 2, False, 60, 1),
    ],
)
def test_a_large_state_is_saved_only_once_enough_work_is_at_stake(
    tmp_path, monkeypatch, pauses, seconds_apart, ends_an_epoch, seconds_to_save, saves
):
    assert saves_in(tmp_path, monkeypatch, pauses, seconds_apart, ends_an_epoch, seconds_to_save) == saves
