"""Figures from the acda paper. Each is one run at one seed."""

from search_spaces.config import BERT_TINY
from search_spaces.system import Published

# Accuracy of the baseline and of acda on SNLI, then the same on MNLI.
_ACDA_ACCURACY = {
    BERT_TINY: ((78.86, 82.01), (65.24, 69.06)),
    "google/bert_uncased_L-4_H-256_A-4": ((85.06, 86.79), (72.54, 75.22)),
    "google/bert_uncased_L-4_H-512_A-8": ((87.27, 87.90), (77.02, 78.57)),
    "google/bert_uncased_L-8_H-512_A-8": ((88.92, 89.01), (80.20, 80.39)),
    "google/electra-small-discriminator": ((89.02, 89.82), (81.16, 81.53)),
}

ACDA_MODELS = tuple(_ACDA_ACCURACY)
ACDA_TABLES = tuple(
    Published(
        title=f"Mersinias and Valvis 2022, Table {number}",
        model=model,
        data=f"the whole of {data}",
        columns=("accuracy",),
        rows={"baseline": (baseline,), "full": (full,)},
    )
    for model, accuracies in _ACDA_ACCURACY.items()
    for number, data, (baseline, full) in zip((4, 5), ("SNLI", "MNLI"), accuracies, strict=True)
)
