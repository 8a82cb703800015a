"""Figures from the two papers. Each is one run at one seed."""

from search_spaces.config import BERT_TINY
from search_spaces.system import Published

_DEBERTA = "microsoft/deberta-v3-base"
_TASK_METRICS = ("accuracy", "content_effect", "score")

MLACI_TABLES = (
    Published(
        title="Aravind et al. 2026, Table 2",
        model=_DEBERTA,
        data="SemEval-2026 Task 11, 144 validation rows, seed 42",
        columns=_TASK_METRICS,
        rows={
            "vanilla": (81.9, 5.7, 28.17),
            "full": (83.3, 8.3, 25.77),
            "no_adversarial": (93.1, 4.2, 35.12),
            "no_focal": (90.3, 4.4, 33.51),
            "no_oversampling": (86.1, 5.6, 29.90),
            "aug_multilayer_only": (86.8, 5.8, 29.71),
            "no_augmentation": (72.9, 14.4, 19.51),
            "no_multilayer": (71.5, 20.1, 17.67),
        },
    ),
    Published(
        title="Aravind et al. 2026, Table 5",
        model=_DEBERTA,
        data="SemEval-2026 Task 11, 144 validation rows, seed 42",
        columns=_TASK_METRICS,
        rows={
            "adversary_lambda=0": (90.97, 5.56, 31.58),
            "adversary_lambda=0.05": (93.06, 4.33, 34.82),
            "adversary_lambda=0.1": (93.75, 5.71, 32.28),
            "adversary_lambda=0.3": (93.06, 7.14, 30.05),
            "adversary_lambda=0.5": (84.72, 5.56, 29.41),
            "adversary_lambda=1": (75.69, 1.75, 37.66),
            "adversary_lambda=2": (53.47, 23.95, 12.68),
        },
    ),
)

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
