"""Shows a finished study, and what to do next."""

import shlex

from analysis.report.prose.conclusion import conclusion
from analysis.report.prose.next_steps import ShellLine
from analysis.report.tables.metrics import main_tables, models_table
from analysis.report.tables.pairs import pair_tables
from analysis.report.tables.search import search_table
from analysis.report.tables.verdicts import verdict_tables
from analysis.results import Results
from tuner.console.terminal import Terminal
from tuner.planning.plan import Plan
from tuner.spec.flags import Options
from tuner.store.outcome import Outcome
from tuner.tracking.links import link_to
from tuner.tracking.mirror import on_a_server


def show_results(results: Results, terminal: Terminal) -> None:
    models = [part for part in results.by_model if len(part.scored())]
    for part in models:
        for table in [*main_tables(part), *verdict_tables(part, in_brief=True)]:
            terminal.table(table)
        if (part.runs["origin"] == "optuna").any():
            terminal.table(search_table(part))
    if len(models) > 1:
        terminal.table(models_table(results))
    for table in pair_tables(results) if models else ():
        terminal.table(table)


def show_next_steps(plan: Plan, outcome: Outcome, terminal: Terminal) -> None:
    options, counts, trained = plan.options, outcome.counts(), len(outcome.trained)
    terminal.result(f"\nTrained {trained}, reused {outcome.reused}, failed {counts['failed']}.")
    for run in outcome.runs:
        if run.error:
            terminal.result(f"Failed: {run.label}: {run.error}")
    further = {}
    if options.profile != "paper" and "paper" in plan.system.profiles:
        system = f" --system {shlex.quote(options.system)}" if "system" in options.model_fields_set else ""
        further[f"debias-tune {plan.kind}{system} --profile paper"] = "wants a GPU"
    show_where_next(outcome, options, terminal, further)


def show_where_next(
    outcome: Outcome, options: Options, terminal: Terminal, further: dict[str, str] | None = None
) -> None:
    out = f" --out {shlex.quote(str(outcome.store.shown))}" if "out" in options.model_fields_set else ""
    name = shlex.quote(outcome.study.name)
    steps = {f"debias-tune report {name}{out}": "tables, figures, methods"}
    if not on_a_server():
        steps[f"debias-tune ui {name}{out}"] = "serves the link below"
    steps |= further or {}
    terminal.result("\nNext:\n" + "\n".join(f"  {command}  # {why}" for command, why in steps.items()))
    if link := link_to(outcome.store, outcome.study.name):
        terminal.result(f"The variants in MLflow:\n  {link}")


def show_conclusion(results: Results, terminal: Terminal) -> None:
    terminal.result("")
    terminal.paragraph("Conclusion", "bold")
    for line in conclusion(results):
        if isinstance(line, ShellLine):
            terminal.result(f"  {line}")
        else:
            terminal.paragraph(line)
