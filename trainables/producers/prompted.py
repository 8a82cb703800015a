"""Ranks the classes by the probability that a causal language model answers with each."""

import re
from itertools import chain

import numpy as np
import torch
import transformers

from search_spaces import InputError
from trainables.encoder.shared_starts import Tokens
from trainables.methods.added.prompt import AddedPrompt
from trainables.producers.answer_scores import AnswerScores
from trainables.producers.as_it_is import AsItIs
from trainables.producers.producer import Examples, Materials

# Some templates would tell today's date, or open a chain of thought where the answer must come.
TEMPLATE_OPTIONS = {"date_string": "1 Jan 2025", "enable_thinking": False}


def spellings_of(words: str) -> list[str]:
    """The ways to begin it with a capital and without, whatever capitals it has inside."""
    first, rest = words[:1], words[1:]
    uncapitalised = words if rest[:1].isupper() else first.lower() + rest
    spellings = [words, words.lower(), words.capitalize(), words.title(), first.upper() + rest, uncapitalised]
    return list(dict.fromkeys(spellings))


class Prompted(AsItIs):
    auto_class = transformers.AutoModelForCausalLM

    def __init__(self, given: Materials) -> None:
        super().__init__(given, given.config.precision)
        self.method = AddedPrompt(given.config)
        self._words = self.method.answers(self.layout)
        special = [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        self.answers = self._answers()
        self._room = self.limit - max(len(tokens) for spellings in self.answers for tokens in spellings)
        self._scores = AnswerScores(self.model, list(chain(*self.answers)), self.tokens_per_batch)

    def probabilities(self, examples: Examples) -> np.ndarray:
        rows = examples.table[self.layout.text_names].to_numpy().tolist()
        prompts, are_cut = zip(*map(self.prompt_that_fits, rows), strict=True)
        self.truncated[id(examples)] = float(np.mean(are_cut))
        of_spellings = (
            self._scores.of(list(map(tuple, prompts))).double().split(list(map(len, self.answers)), dim=1)
        )
        scores = torch.stack([each.logsumexp(1) for each in of_spellings], dim=1)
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

        answers = [list(dict.fromkeys(map(tokens_of, spellings_of(words)))) for words in self._words]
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
