"""Figures from the MLA-CI paper. Each is one run at one seed."""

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
