"""Tables of single rows: those that a variant fixes or breaks, and all the rows of a small set."""

from collections.abc import Iterator

import numpy as np

from analysis.report.cells import shown_variants, table_of
from analysis.report.render.table import Table
from analysis.results import Results

ROWS_EACH_WAY = 3
SMALL_SET = 30


def changed_rows_table(results: Results) -> Table:
    evaluation = results.headline
    scored, rows = results.scored(), results.rows[evaluation]
    reference = scored[scored["variant"] == results.study.question.reference]
    texts, listed = _texts(results, evaluation), []
    theirs = results.correct(reference, evaluation)
    for variant, runs in shown_variants(results) if len(reference) else []:
        ours = results.correct(runs, evaluation)
        gain = ours.mean(axis=0) - theirs.mean(axis=0)
        for verb, change in (("fixes", gain), ("breaks", -gain)):
            changed = [row for row in np.argsort(-change, kind="stable") if change[row] > 0.5]
            for row in changed[:ROWS_EACH_WAY]:
                right = [_right(side[:, row]) for side in (ours, theirs)]
                listed.append(
                    [
                        variant,
                        f"{verb} {len(changed)}",
                        str(rows["id"][row]),
                        rows["condition"][row],
                        *right,
                        texts[row],
                    ]
                )
    return table_of(
        results,
        "changed-rows",
        f"Rows of {evaluation} fixed and broken against {results.study.question.reference}",
        ["Variant", "Rows", "Id", "Condition", "Seeds right", "Reference", "Text"],
        listed,
        f"A row counts when over half the seeds change. Up to {ROWS_EACH_WAY} are shown each way.",
    )


def small_set_tables(results: Results) -> Iterator[Table]:
    for evaluation, rows in results.rows.items():
        if len(rows) > SMALL_SET or "examples" not in results.study.question.tables:
            continue
        right = {
            variant: results.correct(runs, evaluation)
            for variant, runs in shown_variants(results, evaluation)
        }
        listed = [
            [text, str(label), *(_right(seeds[:, row]) for seeds in right.values())]
            for row, (text, label) in enumerate(zip(_texts(results, evaluation), rows["label"], strict=True))
        ]
        yield table_of(
            results,
            f"examples-{evaluation}",
            f"Seeds right on each row of {evaluation}",
            ["Text", "Label", *right],
            listed,
        )


def _right(seeds: np.ndarray) -> str:
    return f"{round(seeds.sum(), 1):g} of {len(seeds)}"


def _texts(results: Results, evaluation: str) -> list[str]:
    return [" / ".join(texts) for texts in results.rows[evaluation][results.study.data.texts].to_numpy()]
