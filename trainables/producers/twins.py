"""Trains the twins of `xrm`.

A row occurs once in an epoch, so a flip of its label first counts in the next. The twins can therefore
take turns, an epoch each, with the result that they would have in step.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from trainables.data.splitting import set_aside
from trainables.producers.fine_tuning import SECONDS_BETWEEN_PAUSES, FineTuning
from trainables.producers.producer import Examples, Materials, Pause, Producer
from trainables.producers.record import Training


class Twins(Producer):
    def __init__(self, given: Materials) -> None:
        super().__init__(given)
        labels = given.train.tokens.columns["label"]
        self._is_the_firsts = set_aside(labels, 0.5, given.seed)
        seeds = np.random.SeedSequence(given.seed).generate_state(2).tolist()
        self.twins = [
            FineTuning(
                replace(given, seed=seed, first_stages=[np.column_stack([np.arange(len(labels)), half])])
            )
            for seed, half in zip(seeds, (self._is_the_firsts, ~self._is_the_firsts), strict=True)
        ]

    def train(self) -> Iterator[Pause]:
        first, second = (twin.loop for twin in self.twins)
        while not second.finished:
            loop = first if first.at.epoch == second.at.epoch else second
            if both_ended := loop.advance(SECONDS_BETWEEN_PAUSES) and loop is second:
                self._flip_labels()
            if not second.finished:
                yield Pause(
                    (first.stepper.done + second.stepper.done) / (2 * first.stepper.total_steps), both_ended
                )

    def probabilities(self, examples: Examples) -> np.ndarray:
        """Those of a twin that gets the row wrong, if either does."""
        first, second = (twin.probabilities(examples) for twin in self.twins)
        return np.where((first.argmax(-1) != examples.tokens.columns["label"])[:, None], first, second)

    def state_dict(self) -> dict[str, Any]:
        return {"twins": [twin.state_dict() for twin in self.twins]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for twin, its_state in zip(self.twins, state["twins"], strict=True):
            twin.load_state_dict(its_state)

    def record(self) -> Training:
        first, second = (twin.record() for twin in self.twins)
        both = {
            "steps": first.steps + second.steps,
            "train_seconds": first.train_seconds + second.train_seconds,
        }
        return first.model_copy(update=both)

    def _flip_labels(self) -> None:
        states = [twin.loop.stepper.method.state for twin in self.twins]
        by_first, by_second = (state.get_buffer("proposed") for state in states)
        labels = torch.where(torch.from_numpy(self._is_the_firsts).to(by_first.device), by_second, by_first)
        for state in states:
            state.get_buffer("labels").copy_(labels)
