"""The log probability that a causal language model goes on from each prompt with each answer."""

import inspect
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from trainables.data.tokens import batches_of_like_length, batches_of_one_length
from trainables.encoder.decoders import Llama
from trainables.encoder.linear import route_linear_layers
from trainables.encoder.packed import family_of
from trainables.encoder.shared_starts import Tokens, last_states

# The packed path holds all of attention's scores, and takes a prompt again for each way to begin an answer.
LONGEST_PACKED, MOST_BEGINNINGS = 512, 8


class AnswerScores:
    def __init__(self, model: Any, answers: list[Tokens], tokens_per_batch: int) -> None:
        self.model, self.answers, self.tokens_per_batch = model, answers, tokens_per_batch
        arguments = inspect.signature(model.forward).parameters
        self._last_only = {"logits_to_keep": 1} if "logits_to_keep" in arguments else {}
        # Its name depends on the kind of model, and on the version of Transformers.
        self._cache = next(name for name in ("cache", "past_key_values", "cache_params") if name in arguments)
        # An answer's last token is never read by the model.
        self._beginnings = list(dict.fromkeys(tokens[:-1] for tokens in answers if tokens[:-1])) or [()]
        self._packs = family_of(model.config) is Llama and len(self._beginnings) <= MOST_BEGINNINGS
        route_linear_layers(model)
        if model.dtype != torch.float32:
            self._keep_answers_in_float32()

    @torch.no_grad()
    def of(self, prompts: list[Tokens]) -> torch.Tensor:
        """[prompts, answers]"""
        lengths, scores = np.array(list(map(len, prompts))), torch.empty(len(prompts), len(self.answers))
        is_packed = self._packs & (lengths <= LONGEST_PACKED)
        for chosen, batches_of, tokens, score in (
            (np.flatnonzero(is_packed), batches_of_like_length, self.tokens_per_batch // 2, self._packed),
            (np.flatnonzero(~is_packed), batches_of_one_length, self.tokens_per_batch, self._stock),
        ):
            for batch in batches_of(lengths[chosen], tokens) if len(chosen) else ():
                scores[chosen[batch]] = score([prompts[row] for row in chosen[batch]]).cpu()
        return scores

    def _packed(self, prompts: list[Tokens]) -> torch.Tensor:
        ways = self._beginnings
        # For the tokens that go before any token of an answer, one way that has them.
        way_of = {way[:size]: number for number, way in enumerate(ways) for size in range(len(way) + 1)}
        read = [
            (row * len(ways) + way, len(prompt) - 1 + len(before))
            for row, prompt in enumerate(prompts)
            for before, way in way_of.items()
        ]
        states = last_states(
            self.model.base_model, [prompt + way for prompt in prompts for way in ways], read
        )
        logs = self.model.lm_head(states).float().log_softmax(-1).unflatten(0, (len(prompts), -1))
        place = {before: number for number, before in enumerate(way_of)}
        return torch.stack(
            [
                torch.stack([logs[:, place[tokens[:at]], token] for at, token in enumerate(tokens)]).sum(0)
                for tokens in self.answers
            ],
            dim=1,
        )

    def _stock(self, prompts: list[Tokens]) -> torch.Tensor:
        """The prompts have one length, and are computed once for all answers."""
        output = self.model(
            torch.tensor(prompts, device=self.model.device), use_cache=True, **self._last_only
        )
        first = output.logits[:, -1].float().log_softmax(-1)
        return torch.stack(
            [first[:, tokens[0]] + self._rest(output, tokens) for tokens in self.answers], dim=1
        )

    def _rest(self, output: Any, tokens: Tokens) -> torch.Tensor | float:
        if len(tokens) == 1:
            return 0.0
        answer = torch.tensor(tokens, device=self.model.device).expand(len(output.logits), -1)
        logits = self.model(answer[:, :-1], **{self._cache: deepcopy(output[self._cache])}).logits
        return logits.float().log_softmax(-1).gather(-1, answer[:, 1:, None]).sum((1, 2))

    def _keep_answers_in_float32(self) -> None:
        """A logit of 20 is rounded to an eighth in bf16, so two classes would often tie."""
        head = self.model.get_output_embeddings()
        wanted = torch.tensor(
            sorted({token for tokens in self.answers for token in tokens}), device=self.model.device
        )
        weight = head.weight.detach()[wanted].float()
        bias = None if head.bias is None else head.bias.detach()[wanted].float()

        def exact(_: object, given: tuple[torch.Tensor], logits: torch.Tensor) -> torch.Tensor:
            return logits.float().index_copy_(-1, wanted, functional.linear(given[0].float(), weight, bias))

        head.register_forward_hook(exact)
