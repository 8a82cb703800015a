"""`judge`: a study of files of predictions."""

import json

from tuner.console.results import show_conclusion, show_results, show_where_next
from tuner.console.terminal import Terminal
from tuner.planning.judging import Judging
from tuner.running.judging import run_judging
from tuner.spec.judge_options import JudgeOptions
from tuner.store.finished import Finished
from tuner.store.summary import summarise


def run(options: JudgeOptions) -> int:
    terminal = Terminal(options.as_json, is_verbose=options.verbose)

    def show(finished: Finished) -> None:
        show_results(finished.results, terminal)
        show_conclusion(finished.results, terminal)
        if options.as_json:
            print(json.dumps(summarise(finished.outcome, finished.results).as_json()), flush=True)

    show_where_next(run_judging(Judging(options), terminal, show).outcome, options, terminal)
    return 0
