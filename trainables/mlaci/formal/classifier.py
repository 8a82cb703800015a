"""Reads each statement as one of eight readings, and combines the three by logic."""

from itertools import product
from typing import Any

import torch
from torch import nn

from search_spaces.mlaci import MlaciConfig
from trainables.classifier import Batch, Classifier, Output
from trainables.data.tokens import TokenisedRows
from trainables.encoder.encoder import Encoder
from trainables.machine.precision import autocast
from trainables.mlaci.formal.terms import TERM_PAIRS
from trainables.mlaci.logic import FORMS, MOODS, Form, Statement, is_valid

READINGS = 2 * len(MOODS)
# Some gold labels are wrong, and a bounded loss keeps them from teaching wrong readings.
LABEL_NOISE = 0.02
# The answer for text that is not three statements about three terms: invalid, without confidence.
UNPARSED_VALIDITY = 0.25
SENTENCES = {"A": "all {} are {}", "E": "no {} are {}", "I": "some {} are {}", "O": "some {} are not {}"}
NAME_OF = {form: name for name, form in FORMS.items()}


def form_of(readings: tuple[int, ...]) -> Form:
    """The standard form: the conclusion's predicate is the major term, and its premise comes first."""
    first, second, conclusion = (
        Statement(MOODS[reading // 2], *pair[:: -1 if reading % 2 else 1])
        for reading, pair in zip(readings, TERM_PAIRS, strict=True)
    )
    if conclusion.subject == 0:
        return first, second, conclusion
    major, minor, conclusion = (Statement(mood, 2 - s, 2 - p) for mood, s, p in (second, first, conclusion))
    return major, minor, conclusion


class FormalClassifier(Classifier[MlaciConfig]):
    valid: torch.Tensor

    def __init__(self, encoder: Encoder, config: MlaciConfig, classes: int, seed: int) -> None:
        super().__init__(encoder, config, classes, seed)
        table = [is_valid(form_of(readings)) for readings in product(range(READINGS), repeat=3)]
        self.register_buffer("valid", torch.tensor(table).float().view([READINGS] * 3), persistent=False)

    def build_head(self, classes: int) -> nn.Module:
        return nn.Sequential(nn.Dropout(self.config.dropout), nn.Linear(self.encoder.width, READINGS))

    def forward(self, batch: Batch) -> Output:
        features = self.encoder(batch.sequences, (self.encoder.depth,))
        with autocast("fp32", features.device):
            scores = self.head(features.to(self.valid.dtype)).view(-1, 3, READINGS).log_softmax(-1)
            by_symbol = scores.exp().unflatten(-1, (len(MOODS), 2))
            x_is_later = _per_statement(batch, "x_is_later").bool()[..., None, None]
            readings = torch.where(x_is_later, by_symbol.flip(-1), by_symbol).flatten(-2)
            validity = torch.einsum("bi,bj,bk,ijk->b", *readings.unbind(1), self.valid)
            validity = LABEL_NOISE + (1 - 2 * LABEL_NOISE) * validity
            validity = torch.where(batch.columns["parsed"].bool(), validity, UNPARSED_VALIDITY)
        return Output(
            torch.stack([1 - validity, validity], dim=-1).log(), {"scores": scores, "readings": readings}
        )

    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        """Real rows teach through their validity alone; generated ones teach each reading."""
        known = _per_statement(batch, "reading")
        taught = -output.extras["scores"].gather(-1, known.clamp_min(0)[..., None]).mean(dim=(1, 2))
        judged = -output.logits.gather(-1, batch.columns["label"][:, None])[:, 0]
        return torch.where(batch.columns["generated"].bool(), taught, judged).mean()

    def explain(self, output: Output, rows: TokenisedRows) -> list[dict[str, Any]]:
        explained: list[dict[str, Any]] = []
        for parsed, readings in zip(
            rows.columns["parsed"], output.extras["readings"].argmax(-1).tolist(), strict=True
        ):
            letters = "PMS" if readings[2] % 2 else "SMP"
            sentences = [
                SENTENCES[MOODS[reading // 2]].format(
                    *(letters[term] for term in pair[:: -1 if reading % 2 else 1])
                )
                for reading, pair in zip(readings, TERM_PAIRS, strict=True)
            ]
            form = NAME_OF[form_of(tuple(readings))]
            explained.append(
                {"form": form, "readings": sentences}
                if parsed
                else {"form": "not three statements about three terms", "readings": []}
            )
        return explained


def _per_statement(batch: Batch, name: str) -> torch.Tensor:
    return torch.stack([batch.columns[f"{name}_{place}"] for place in range(3)], dim=1)
