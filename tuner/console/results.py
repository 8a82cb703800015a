"""Shows a finished study, and what to do next."""

import shlex

from analysis.front import search_table
from analysis.results import Results
from analysis.statistics.judging import OPEN
from analysis.study import VALIDATION
from analysis.tables import main_tables, models_table
from analysis.verdict_tables import verdict_tables
from analysis.verdicts import verdicts
from tuner.console.terminal import Terminal
from tuner.planning.plan import Plan
from tuner.store.outcome import Outcome
from tuner.store.results import completed


def show_results(results: Results, terminal: Terminal) -> None:
    models = [part for part in results.by_model if len(part.scored())]
    for part in models:
        for table in [*main_tables(part), *verdict_tables(part, in_brief=True)]:
            terminal.table(table)
        if (part.runs["origin"] == "optuna").any():
            terminal.table(search_table(part))
    if len(models) > 1:
        terminal.table(models_table(results))


def show_next_steps(plan: Plan, outcome: Outcome, results: Results, terminal: Terminal) -> None:
    options, counts, trained = plan.options, outcome.counts(), len(outcome.trained)
    terminal.result(f"\nTrained {trained}, reused {outcome.reused}, failed {counts['failed']}.")
    for run in outcome.runs:
        if run.error:
            terminal.result(f"Failed: {run.label}: {run.error}")
    out = f" --out {shlex.quote(str(options.out))}" if "out" in options.model_fields_set else ""
    steps = {
        f"debias-tune report{out}": "figures, LaTeX tables and an HTML page",
        f"debias-tune ui{out}": "compare runs in MLflow",
    }
    if options.profile != "paper" and "paper" in plan.system.profiles:
        system = f" --system {shlex.quote(options.system)}" if "system" in options.model_fields_set else ""
        steps[f"debias-tune {plan.kind}{system} --profile paper"] = "the paper's model and data; wants a GPU"
    width = max(map(len, steps))
    terminal.result(
        "\nNext:\n" + "\n".join(f"  {command:{width}}  # {why}" for command, why in steps.items())
    )
    for line in (_settling(plan, results), _predicting(plan, outcome, results)):
        if line:
            terminal.result(f"  {line}")


def _settling(plan: Plan, results: Results) -> str | None:
    """The command that may settle the open headline verdicts. Few rows are the commoner cause."""
    found = [v for part in results.by_model for v in verdicts(part) if v.metric == plan.primary.name]
    if plan.kind == "search" or not any(verdict.verdict == OPEN for verdict in found):
        return None
    changes = {}
    if results.headline == VALIDATION:
        changes["folds"] = 5
    if budgets := [verdict.max_seeds for verdict in found if verdict.max_seeds]:
        changes["max_seeds"] = min(budgets)
    if not changes:
        return None
    command = plan.options.model_copy(update=changes).command(plan.kind)
    return f"{command}  # for the open verdicts; --dry-run gives its cost"


def _predicting(plan: Plan, outcome: Outcome, results: Results) -> str | None:
    kept = [
        (
            plan.objective.merit(completed(run.metrics[VALIDATION], results, run.slot.key, VALIDATION)),
            model,
            run,
        )
        for run in outcome.runs
        if run.record and (model := plan.store.model(run.slot.key))
    ]
    if not kept:
        return None
    _, model, best = max(kept, key=lambda entry: entry[0])
    folder = shlex.quote(str(plan.options.out / model.relative_to(plan.store.root)))
    return f"debias-tune predict {folder} FILE --output labels.json  # {best.point.variant}"
