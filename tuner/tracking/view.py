"""A study's saved view in MLflow: its variants, each with its verdict and its metrics."""

from analysis.report.cells import condition_metrics, signed
from analysis.report.prose.groups import missing_groups_notes
from analysis.report.tables.metrics import MOST_CONDITIONS
from analysis.results import Results
from analysis.statistics.findings import SAME_RUN
from analysis.statistics.verdicts import verdicts
from analysis.study.points import PointRecord
from tuner.tracking.mlflow_client import LONGEST_TAG, safe_name


class StudyView:
    def __init__(self, key: str, results: Results) -> None:
        self.key, self.results, self.study = key, results, results.study
        # A parent may serve several studies, so each has tags of its own there.
        self.member, self.verdict = f"study.{key}", f"verdict.{safe_name(self.study.name)}"
        self.search = f"tags.`{self.member}` = 'shown'"

    def tags(self, point: PointRecord) -> dict[str, str]:
        """For the point's parent run. Tuned values that lost are left out of the view."""
        twins = [other for other in self.study.points if other.point == point.point]
        is_shown = any(slot.chosen for twin in twins for slot in twin.runs)
        verdict = self._verdict(twins) if is_shown else "not chosen"
        names = ", ".join(dict.fromkeys(twin.variant for twin in twins))
        missing = [note for name in self.study.data.sets for note in missing_groups_notes(self.results, name)]
        return {
            self.member: "shown" if is_shown else "hidden",
            self.verdict: verdict,
            # Of the latest study to reach it.
            "verdict": verdict,
            "study": self.study.name,
            "variants": names,
            **({"missing_groups": " ".join(missing)[:LONGEST_TAG]} if missing else {}),
        }

    def columns(self, logged_as: str) -> list[str]:
        """`logged_as` is the headline set's name in MLflow."""
        results, headline = self.results, self.results.headline

        def means(names: list[str]) -> list[str]:
            return [f"metrics.`{safe_name(f'{logged_as}_{name}_mean')}`" for name in names]

        conditions = means(condition_metrics(results, headline)[:MOST_CONDITIONS])
        others = means([metric.name for metric in results.brief_metrics()])
        return [*conditions, *others[:1], f"tags.`{self.verdict}`", *others[1:], "metrics.`seeds`"]

    def _verdict(self, twins: list[PointRecord]) -> str:
        names = {twin.variant for twin in twins}
        part = next(part for part in self.results.by_model if part.model == twins[0].row[0])
        for found in verdicts(part) if len(part.scored()) else ():
            if (
                found.variant in names
                and found.metric == self.study.question.metric
                and found.verdict != SAME_RUN
            ):
                gap = (
                    ""
                    if found.difference is None
                    else f" ({signed(found.difference)} against {found.reference})"
                )
                return found.verdict + gap
        is_reference = (
            self.study.question.reference in names or twins[0].base == self.study.question.reference_base
        )
        return "reference" if is_reference else "no verdict"
