"""Ranks the classes by the probability that a causal language model answers with each."""

import inspect
import re
from copy import deepcopy
from typing import Any

import numpy as np
import torch
import transformers

from search_spaces import InputError
from trainables.data.tokens import batches_of_one_length
from trainables.methods.added.prompt import AddedPrompt
from trainables.producers.as_it_is import AsItIs
from trainables.producers.producer import Examples, Materials

Tokens = tuple[int, ...]
# Some templates would tell today's date, or open a chain of thought where the answer must come.
TEMPLATE_OPTIONS = {"date_string": "1 Jan 2025", "enable_thinking": False}


class Prompted(AsItIs):
    auto_class = transformers.AutoModelForCausalLM

    def __init__(self, given: Materials) -> None:
        super().__init__(given, given.config.precision)
        self.method = AddedPrompt(given.config)
        self._words = self.method.answers(self.layout)
        special = [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        arguments = inspect.signature(self.model.forward).parameters
        self._last_only = {"logits_to_keep": 1} if "logits_to_keep" in arguments else {}
        # Its name depends on the kind of model, and on the version of Transformers.
        self._cache = next(name for name in ("cache", "past_key_values", "cache_params") if name in arguments)
        self.answers = self._answers()
        self._room = self.limit - max(len(tokens) for spellings in self.answers for tokens in spellings)

    @torch.no_grad()
    def probabilities(self, examples: Examples) -> np.ndarray:
        rows = examples.table[self.layout.text_names].to_numpy().tolist()
        prompts, are_cut = zip(*map(self.prompt_that_fits, rows), strict=True)
        self.truncated[id(examples)] = float(np.mean(are_cut))
        scores = torch.empty(len(rows), len(self.answers), dtype=torch.float64)
        for batch in batches_of_one_length(np.array(list(map(len, prompts)))):
            scores[batch] = self._scores(torch.tensor([prompts[row] for row in batch], device=self.device))
        if not scores.isfinite().all():
            raise FloatingPointError("The model's outputs are not finite. Give --set precision=fp32.")
        return scores.softmax(-1).numpy()

    def prompt_that_fits(self, texts: list[str]) -> tuple[list[int], bool]:
        """Only the texts are cut, the longer first. Also says whether any was."""
        # A row's text is never taken for the end of a turn.
        texts = [self._special.sub(lambda token: " ".join(token[0]), text) for text in texts]
        is_cut = False
        while (excess := len(tokens := self._tokens(self._asked(texts))) - self._room) > 0:
            longest = max(range(len(texts)), key=lambda place: len(texts[place]))
            if not (text := texts[longest]):
                raise InputError(
                    f"The prompt alone is longer than the {self.limit:,} tokens that the model takes."
                )
            kept = 1 - min(excess / len(self.tokenizer.tokenize(text) or " "), 0.5)
            texts[longest], is_cut = text[: int(kept * len(text))], True
        return tokens, is_cut

    def _asked(self, texts: list[str]) -> str:
        prompt = self.method.filled(self.layout, self._words, texts)
        if self.tokenizer.chat_template:
            turn = [{"role": "user", "content": prompt}]
            return self.tokenizer.apply_chat_template(
                turn, tokenize=False, add_generation_prompt=True, **TEMPLATE_OPTIONS
            )
        return prompt.rstrip() if self.method.is_whole_template(self.layout) else f"{prompt}\nAnswer:"

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=not self.tokenizer.chat_template)["input_ids"]

    def _answers(self) -> list[list[Tokens]]:
        """For each class, the tokens of each of its spellings."""
        asked = self._asked(["a"] * len(self.layout.texts))
        start, space = self._tokens(asked), "" if self.tokenizer.chat_template else " "

        def tokens_of(words: str) -> Tokens:
            whole = self._tokens(asked + space + words)
            if whole[: len(start)] == start:
                return tuple(whole[len(start) :])
            return tuple(self.tokenizer(space + words, add_special_tokens=False)["input_ids"])

        spelt = [dict.fromkeys([words, words.lower(), words.capitalize()]) for words in self._words]
        answers = [list(dict.fromkeys(map(tokens_of, spellings))) for spellings in spelt]
        every = [tokens for spellings in answers for tokens in spellings]
        if len(set(every)) < len(every):
            raise InputError(
                "The model's tokenizer reads two classes alike. Give them other words with --label."
            )
        if not any(longer[:size] in every for longer in every for size in range(1, len(longer))):
            return answers
        # "not" would be at least as likely as "not sure", unless an answer must also end.
        end = tokens_of("a\n")[-1] if space else self.tokenizer.eos_token_id
        return [[(*tokens, end) for tokens in spellings] for spellings in answers]

    def _scores(self, prompts: torch.Tensor) -> torch.Tensor:
        """[rows, classes]: the log probability of the whole answer. The prompt is computed once for all."""
        output = self.model(prompts, use_cache=True, **self._last_only)
        first = output.logits[:, -1].float().log_softmax(-1)
        scores = [
            torch.stack([first[:, tokens[0]] + self._rest(output, tokens) for tokens in spellings]).logsumexp(
                0
            )
            for spellings in self.answers
        ]
        return torch.stack(scores, dim=1).cpu().double()

    def _rest(self, output: Any, tokens: Tokens) -> torch.Tensor | float:
        if len(tokens) == 1:
            return 0.0
        answer = torch.tensor(tokens, device=self.device).expand(len(output.logits), -1)
        logits = self.model(answer[:, :-1], **{self._cache: deepcopy(output[self._cache])}).logits
        return logits.float().log_softmax(-1).gather(-1, answer[:, 1:, None]).sum((1, 2))
