"""`ablate`, `sweep` and `search`."""

import json
from functools import partial

from tuner.console.plan import show_dry_run
from tuner.console.results import show_conclusion, show_results, show_where_next
from tuner.console.terminal import Terminal
from tuner.planning.naming import plan_for
from tuner.running.dry_run import dry_run
from tuner.running.loop import run_plan
from tuner.spec.options import Kind, StudyOptions
from tuner.store.summary import summarise


def run(kind: Kind, options: StudyOptions) -> int:
    terminal, plan = Terminal(options.as_json, options.in_process, options.verbose), plan_for(kind, options)
    if options.dry_run:
        dry = dry_run(plan, terminal)
        show_dry_run(plan, dry, terminal)
        summary, status = dry.summary, 0
    else:
        finished = run_plan(plan, terminal, lambda finished: show_results(finished.results, terminal))
        show_conclusion(finished.results, terminal)
        show_where_next(finished.outcome, options, terminal)
        summary = summarise(finished.outcome, finished.results)
        status = int(any(run.status != "done" for run in summary.runs))
    if options.as_json:
        print(json.dumps(summary.as_json()))
    return status


ablate, sweep, search = partial(run, "ablate"), partial(run, "sweep"), partial(run, "search")
