"""All that a report needs to know of a study, so that it needs none of the system's code."""

from collections import Counter
from itertools import count
from typing import Literal, Self

from analysis.metrics import Metric, with_own
from analysis.study.data_facts import DataFacts
from analysis.study.names import plain_name
from analysis.study.part import Part
from analysis.study.points import PointRecord, Row, Slot
from analysis.study.question import Question
from analysis.study.verdicts import Verdicts

Choice = Literal["optuna", "tuning", "function"]


class Study(Part):
    name: str
    question: Question
    data: DataFacts
    points: list[PointRecord]
    verdicts: Verdicts = Verdicts()
    # What its system and its methods say that a reader must know beside the figures.
    remarks: list[str] = []
    # False while its protocol may want more, even if no run is missing.
    ended: bool = True
    # Of a planned study: the least seed that is above all of its store's.
    first_fresh_seed: int = 0

    def asking(self, **changes: object) -> Self:
        """The same runs, under another question."""
        return self.model_copy(update={"question": self.question.model_copy(update=changes)})

    def plain_name(self, source: str) -> str:
        """Models that would share one keep enough of their paths to differ."""
        alike = [model.split("/") for model in self.models if plain_name(model) == plain_name(source)]
        if len(alike) < 2 or source not in self.models:
            return plain_name(source)
        size = next(size for size in count(1) if len({tuple(each[-size:]) for each in alike}) == len(alike))
        return "/".join(source.split("/")[-size:])

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The system's own are without their functions."""
        own = (
            Metric(m.name, None, lower_is_better=m.lower_is_better, limits=m.limits)
            for m in self.question.own_metrics
        )
        return with_own(list(own))

    @property
    def chose_settings(self) -> bool:
        """Then its figures on validation are flattered."""
        return self.is_tuned or any(point.origin == "optuna" for point in self.points)

    @property
    def lacks_seeds(self) -> bool:
        """Whether it has one seed, and that alone rules out every verdict."""
        with_their_own = {point.variant for point in self.points if point.seeding != "shared"}
        return self.question.has_one_seed and self.question.reference not in with_their_own

    def sets_of(self, point: PointRecord, slot: Slot) -> dict[str, str]:
        """The fingerprints of the rows that a run is scored on."""
        return {
            name: rows for name, rows in self.data.sets_of(slot.fold).items() if name not in point.unscored
        }

    def chosen_on(self, evaluation: str) -> dict[Row, Choice]:
        """The variants whose settings these rows chose, and how."""
        chosen: dict[Row, Choice] = {}
        if self.data.has_validation_rows(evaluation):
            contests = Counter(point.row for point in self.points)
            chosen = {row: "tuning" for row, points in contests.items() if points > 1}
            chosen |= {point.row: "function" for point in self.points if point.sees_validation}
        if self.data.is_seen_by_all_folds(evaluation):
            chosen |= {point.row: "optuna" for point in self.points if point.origin == "optuna"}
        return chosen

    @property
    def usual_point(self) -> PointRecord:
        """The one whose settings a report gives: the reference, unless another trains and it does not."""
        return max(
            self.points,
            key=lambda point: (
                point.leaves_a_model,
                not point.beside,
                point.variant == self.question.reference,
            ),
        )

    @property
    def has_methods(self) -> bool:
        """Then its tables say what each variant cost, and which group labels it used."""
        return self.data.has_training_rows and any(point.method for point in self.points)

    @property
    def is_tuned(self) -> bool:
        return any(point.tuned for point in self.points)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(point.row[0] for point in self.points))

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(point.variant for point in self.points))

    @property
    def keys(self) -> set[str]:
        return {key for point in self.points for key in point.keys}
