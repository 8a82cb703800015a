"""Shows a finished study: one table, the conclusion and one next step, or with --verbose every table."""

import shlex
from collections.abc import Iterable

from analysis.report.prose.conclusion import conclusion, findings_in_words
from analysis.report.prose.next_steps import ShellLine, model_in_words, settling
from analysis.report.tables.brief import brief_table
from analysis.report.tables.metrics import main_tables, models_table
from analysis.report.tables.pairs import pair_tables
from analysis.report.tables.search import search_table
from analysis.report.tables.verdicts import verdict_tables
from analysis.results import Results
from tuner.console.drawing import fits
from tuner.console.terminal import Terminal
from tuner.spec.flags import Options
from tuner.store.outcome import Outcome
from tuner.tracking.links import link_to
from tuner.tracking.mirror import on_a_server


def show_results(results: Results, terminal: Terminal) -> None:
    models = [part for part in results.by_model if len(part.scored())]
    if not terminal.is_verbose:
        for part in models:
            table = brief_table(part)
            terminal.table(
                table if fits(table, terminal.results.width) else brief_table(part, with_intervals=False)
            )
        return
    for part in models:
        for table in [*main_tables(part), *verdict_tables(part, in_brief=True)]:
            terminal.table(table)
        if (part.runs["origin"] == "optuna").any():
            terminal.table(search_table(part))
    if len(models) > 1:
        terminal.table(models_table(results))
    for table in pair_tables(results) if models else ():
        terminal.table(table)


def show_conclusion(results: Results, terminal: Terminal) -> None:
    terminal.result("")
    terminal.paragraph("Conclusion", "bold")
    if terminal.is_verbose:
        _show(conclusion(results), terminal)
    else:
        _show([*findings_in_words(results), *model_in_words(results), *settling(results)], terminal)


def show_failures(outcome: Outcome, terminal: Terminal) -> None:
    for run in outcome.runs:
        if run.error:
            log = outcome.store.shown / outcome.store.failure_log(run.slot.key).relative_to(
                outcome.store.root
            )
            where = f" (log: {log})" if outcome.store.failure_log(run.slot.key).exists() else ""
            terminal.result(f"Failed: {run.label}: {' '.join(run.error.split())}{where}")


def show_where_next(outcome: Outcome, options: Options, terminal: Terminal) -> None:
    out = f" --out {shlex.quote(str(outcome.store.shown))}" if "out" in options.model_fields_set else ""
    name, failed = shlex.quote(outcome.study.name), outcome.counts()["failed"]
    terminal.result("")
    show_failures(outcome, terminal)
    counts = f"Trained {len(outcome.trained)}, reused {outcome.reused}, failed {failed}. "
    terminal.result(f"{counts * outcome.study.data.has_training_rows}For all the tables and figures:")
    terminal.result(f"  debias-tune report {name}{out}")
    if terminal.is_verbose and (link := link_to(outcome.store, outcome.study.name)):
        served = "" if on_a_server() else f", once `debias-tune ui {name}{out}` serves it"
        terminal.result(f"The variants in MLflow{served}:\n  {link}")


def _show(lines: Iterable[str], terminal: Terminal) -> None:
    for line in lines:
        if isinstance(line, ShellLine):
            terminal.result(f"  {line}")
        else:
            terminal.paragraph(line)
