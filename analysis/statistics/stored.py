"""Whether the verdicts that a study has stored still hold."""

from analysis.results import Results, figures_name
from analysis.study.verdicts import Verdicts

# Raise it when the statistics or their advice change, so that stored verdicts are computed again.
VERSION = 5


def basis_of(results: Results) -> str:
    study, question = results.study, results.study.question
    judged_by = question.model_dump(
        include={
            "metric",
            "reference",
            "reference_base",
            "all_pairs",
            "margin",
            "planned",
            "seeds",
            "max_seeds",
            "positive",
        }
    )
    metrics = [metric.name for metric in results.metrics]
    return figures_name(
        VERSION, judged_by, metrics, study.ended, study.data.units, results.predictions_digest
    )


def stored_verdicts(results: Results) -> Verdicts | None:
    return results.study.verdicts if results.study.verdicts.basis == basis_of(results) else None
