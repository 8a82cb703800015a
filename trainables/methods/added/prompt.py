"""`--add NAME=prompt:MODEL`: a causal language model, which ranks the classes by their likelihood."""

import re
from pathlib import Path
from shlex import quote

from analysis.study.names import plain_name
from search_spaces import InputError, Layout
from trainables.data.cells import key_of
from trainables.data.hints import listed
from trainables.encoder.kinds import is_saved_as, token_read
from trainables.methods.added.added import Added, classes_by_name
from trainables.methods.method import TrainingData

PLACE, CLASSES = re.compile(r"\{(\w+)\}"), "classes"
USUAL_QUESTION = "Which class does this belong to?"
# Any system's first and second text.
TEXTS = ("text", "text_pair")


class AddedPrompt(Added):
    name = "prompt"
    producer = "trainables.producers.prompted:Prompted"
    usual_fields = ("precision",)
    reads_tokens = learns = False
    own_seeds = ()

    @property
    def checkpoint(self) -> str:
        return self.added.what

    def answers(self, layout: Layout) -> list[str]:
        """For each class, the words that the model would answer with."""
        known = classes_by_name(layout)
        given = {known.get(key_of(meaning)): words for words, meaning in self.added.labels.items()}
        return [
            given.get(each) or layout.class_words.get(each, layout.name_of(each)) for each in layout.classes
        ]

    def is_whole_template(self, layout: Layout) -> bool:
        return not set(PLACE.findall(self.config.prompt or "")).isdisjoint(places_of(layout))

    def template(self, layout: Layout) -> str:
        """With a place for each text. A `prompt` with none is the question that follows the texts."""
        prompt = self.config.prompt or layout.question or USUAL_QUESTION
        if not self.is_whole_template(layout):
            is_a_pair = layout.text_names == list(TEXTS)
            titles = ["First text", "Second text"] if is_a_pair else map(str.capitalize, layout.text_names)
            texts = [f"{title}: {{{name}}}" for title, name in zip(titles, layout.text_names, strict=True)]
            return "\n".join([*texts, "", f"{prompt} Answer with one of these: {{{CLASSES}}}."])
        return prompt

    def filled(self, layout: Layout, answers: list[str], texts: list[str]) -> str:
        values = {name: texts[place] for name, place in places_of(layout).items()}
        values[CLASSES] = ", ".join(answers)
        return PLACE.sub(lambda place: values[place[1]], self.template(layout))

    def check(self, variant: str, layout: Layout, folder: Path) -> None:
        is_causal = token_read(folder) == "last" and is_saved_as(folder, "ForCausalLM", "LMHeadModel")
        if not is_causal:
            raise InputError(
                f"{variant}: {self.checkpoint} is no causal language model, so it cannot be prompted."
            )
        known, answers = [*places_of(layout), CLASSES], self.answers(layout)
        if unclear := [name for name in PLACE.findall(self.template(layout)) if name not in known]:
            places = ", ".join(f"{{{name}}}" for name in known)
            raise InputError(f"{variant}: the prompt has {{{unclear[0]}}}, and its places are {places}.")
        meanings = [key_of(meaning) for meaning in self.added.labels.values()]
        named = [classes_by_name(layout).get(meaning) for meaning in meanings]
        if None in named or len(set(named)) < len(named) or len(set(map(key_of, answers))) < len(answers):
            raise InputError(
                f"{variant}: --label {variant}:WORDS=CLASS gives one answer of its own to any of the classes "
                f"{listed(map(layout.name_of, layout.classes))}."
            )
        if not self.config.prompt and (
            numbers := [each for each in answers if not re.search(r"[^\W\d_]", each)]
        ):
            options = " ".join(f"--label {quote(f'{variant}:WORDS={number}')}" for number in numbers[:5])
            raise InputError(
                f"{variant}: the classes {listed(numbers)} tell a language model nothing. Say what they mean "
                f"in --set prompt=…, or give each its words: {options}"
            )

    def version(self, layout: Layout) -> int:
        return 2

    def fields_in_effect(self, layout: Layout) -> list[str]:
        """Its sentence gives the prompt."""
        return []

    def sentence(self, data: TrainingData) -> str:
        layout, answers = data.layout, self.answers(data.layout)
        prompt = self.filled(layout, answers, [f"{{{name}}}" for name in layout.text_names])
        return (
            f"{plain_name(self.checkpoint)} was prompted with no examples, through its chat template if it "
            f"has one, and its answer was the likeliest of {', '.join(answers)}, with or without a capital; "
            f"with a slash for a new line, the prompt was “{' / '.join(filter(None, prompt.splitlines()))}”"
        )


def places_of(layout: Layout) -> dict[str, int]:
    """The names that a prompt may call each text by."""
    return {name: place for place, own in enumerate(layout.text_names) for name in (TEXTS[place], own)}
