"""The table of accuracy in each group of a set."""

import pandas as pd

from analysis.report.cells import epoch_notes, spread, table_of
from analysis.report.prose.groups import (
    MOST_GROUPS_SHOWN,
    group_accuracies,
    group_sizes,
    missing_groups_notes,
)
from analysis.report.render.table import Table
from analysis.results import Results


def groups_table(results: Results, evaluation: str) -> Table:
    sizes, accuracies = group_sizes(results, evaluation), group_accuracies(results, evaluation)
    hardest = pd.concat(accuracies.values(), axis=1).mean(axis=1).sort_values().index[:MOST_GROUPS_SHOWN]
    rows = [
        [group, f"{sizes[group]:,}", *(spread(by_seed.loc[group]) for by_seed in accuracies.values())]
        for group in hardest
    ]
    note = f"The hardest {len(hardest)} of {len(sizes):,}." if len(hardest) < len(sizes) else ""
    title = f"Accuracy by group on {results.printed(evaluation)}"
    notes = [note, *epoch_notes(results, evaluation), *missing_groups_notes(results, evaluation)]
    return table_of(results, f"groups-{evaluation}", title, ["Group", "Rows", *accuracies], rows, *notes)
