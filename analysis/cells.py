"""How names and figures are written in tables."""

import pandas as pd

from analysis.metrics import CATEGORY_PREFIX, CELLS
from analysis.results import Results
from analysis.table import Table

OPTUNA_MARK = " †"
NOTHING = "–"
_TITLES = {"content_effect": "Content effect"} | {f"accuracy_{cell}": cell.upper() for cell in CELLS}


def metric_title(metric: str) -> str:
    if metric.startswith(CATEGORY_PREFIX):
        return metric.removeprefix(CATEGORY_PREFIX)
    return _TITLES.get(metric, metric.removeprefix("accuracy_").replace("_", " ").capitalize())


def condition_metrics(results: Results, evaluation: str) -> list[str]:
    present = set(results.rows[evaluation]["condition"])
    return [f"accuracy_{name}" for name in (CELLS if present == set(CELLS) else sorted(present))]


def spread(values: pd.Series) -> str:
    values = values.dropna()
    if len(values) < 2:
        return f"{values.iloc[0]:.1f}" if len(values) else NOTHING
    return f"{values.mean():.1f} ± {values.std(ddof=1):.1f}"


def signed(value: float) -> str:
    return NOTHING if pd.isna(value) else f"{round(value, 1) + 0.0:+.1f}".replace("-", "−")


def by_variant(results: Results, evaluation: str = "validation") -> list[tuple[str, pd.DataFrame]]:
    """Each variant's name as shown, with its finished runs; a sweep goes in the order of its values."""
    scored = results.scored(evaluation)
    if results.study["field"] and pd.api.types.is_numeric_dtype(scored["value"]):
        scored = scored.sort_values(["base", "value"], kind="stable")
    return [
        (str(variant) + OPTUNA_MARK * (runs["origin"].iloc[0] == "optuna"), runs)
        for variant, runs in scored.groupby("variant", sort=False)
    ]


def table_of(
    results: Results, name: str, title: str, header: list[str], rows: list[list[str]], *notes: str
) -> Table:
    """Adds what every table must say: its context, the meaning of its marks, and any gaps in the study."""
    cells = [cell for row in rows for cell in row]
    marks = {
        " ± ": "± is the sample deviation over seeds.",
        OPTUNA_MARK: "† Proposed by Optuna from validation results.",
    }
    legend = [note for mark, note in marks.items() if any(mark in cell for cell in cells)]
    if number := results.study["tables"].get("examples" if name.startswith("examples-") else name):
        title += f" (as the paper's Table{'s' * (' ' in number)} {number})"
    return Table(
        name, title, results.context, header, rows, [*filter(None, notes), *legend, *results.warnings]
    )
