"""`ablate`, `sweep` and `search`."""

import json
import shlex
from pathlib import Path
from typing import Any

from analysis.front import search_table
from analysis.tables import main_tables, models_table, verdict_tables
from tuner.options import Kind, build_options
from tuner.outcome import Outcome
from tuner.study import Study
from tuner.terminal import Terminal


def run(kind: Kind, study: Path | None = None, as_json: bool = False, **given: Any) -> int:
    terminal = Terminal(results_to_stderr=as_json)
    planned = Study(kind, build_options(kind, given, study), terminal, study)
    if planned.options.dry_run:
        from tuner.dry_run import dry_run

        summary, status = dry_run(planned), 0
    else:
        outcome = planned.run()
        _show_results(outcome, terminal)
        _show_next_steps(planned, outcome)
        summary, status = outcome.summary(), int(set(outcome.counts()) - {"done"} != set())
    if as_json:
        print(json.dumps(summary))
    return status


def _show_results(outcome: Outcome, terminal: Terminal) -> None:
    if not outcome.counts()["done"]:
        return
    results = outcome.results()
    models = [part for part in results.by_model() if len(part.scored())]
    for part in models:
        for table in [*main_tables(part), *verdict_tables(part)]:
            terminal.table(table)
        if (part.runs["origin"] == "optuna").any():
            terminal.table(search_table(part))
    if len(models) > 1:
        terminal.table(models_table(results))


def _show_next_steps(study: Study, outcome: Outcome) -> None:
    terminal, options, summary = study.terminal, study.options, outcome.summary()
    terminal.result(
        f"\nTrained {summary['trained']}, reused {summary['reused']}, failed {summary['failed']}."
    )
    for run in outcome.runs:
        if run["status"] == "failed":
            terminal.result(f"Failed: {run['variant']}, seed {run['seed']}: {run['error']}")
    out = f" --out {shlex.quote(str(options.out))}" * ("out" in options.model_fields_set)
    steps = {
        f"debias-tune report{out}": "figures, LaTeX tables and an HTML page",
        f"debias-tune ui{out}": "compare runs in MLflow",
    }
    if options.profile != "paper" and "paper" in study.system.profiles:
        system = f" --system {shlex.quote(options.system)}" * ("system" in options.model_fields_set)
        steps[f"debias-tune {study.kind}{system} --profile paper"] = "the paper's model and data; wants a GPU"
    width = max(map(len, steps))
    terminal.result(
        "\nNext:\n" + "\n".join(f"  {command:{width}}  # {why}" for command, why in steps.items())
    )
    if kept := [run for run in outcome.runs if run["model"]]:
        best = max(kept, key=lambda run: study.objective.merit(run["metrics"]["validation"]))
        model = shlex.quote(str(options.out / Path(best["model"]).relative_to(study.store.root)))
        terminal.result(f"  debias-tune predict {model} FILE --output labels.json  # {best['variant']}")
