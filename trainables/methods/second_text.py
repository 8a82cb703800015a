"""A bias model: a run that reads only the second text of a pair, such as the hypothesis."""

from __future__ import annotations

from trainables.methods.method import Method, TrainingData


class SecondText(Method):
    name = "second_text"
    is_a_variant = False

    def refusal(self, data: TrainingData) -> str | None:
        return (
            "reads the second text alone, and these rows have one text."
            if len(data.layout.texts) < 2
            else None
        )

    def texts(self, texts: list[list[str]]) -> list[list[str]]:
        return texts[-1:]
