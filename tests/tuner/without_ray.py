"""Runs a study with --in-process, for tests that are about neither Ray nor MLflow."""

from contextlib import nullcontext
from unittest import mock

from tests.support import CLASSIFY, generated, save_small_encoder
from tests.tuner.pretend import Killed, plan_of
from trainables.worker.trial import Trial
from tuner.console.terminal import Terminal
from tuner.running import loop
from tuner.store.summary import summarise


def small_study(folder):
    """The options of a study of `classify` whose runs take a moment."""
    rows = (
        generated(CLASSIFY)
        .evaluations["validation"]
        .drop(columns="condition")
        .rename(columns={"category": "group"})
    )
    (folder / "model").mkdir(parents=True)
    for name, part in (
        ("train", rows[:48]),
        ("validation", rows[48:88]),
        ("a", rows[100:130]),
        ("b", rows[130:160]),
    ):
        part.to_csv(folder / f"{name}.csv", index=False)
    model = save_small_encoder("bert", folder / "model", [], num_hidden_layers=1, hidden_size=8)
    return {"system": "classify", "data": folder, "model": model, "seeds": "1"}


def study(kind="ablate", killed_after=None, failing=lambda job: False, **options):
    """Returns its JSON, with `jobs` and `results` added. `killed_after` counts trials."""
    plan, jobs, run = plan_of(kind, **options, in_process=True), [], Trial.run

    def watched(trial):
        if len(jobs) == killed_after:
            raise Killed
        jobs.append(trial.job)
        if failing(trial.job):
            raise RuntimeError("it broke")
        return run(trial)

    with (
        mock.patch.object(Trial, "run", watched),
        mock.patch.object(loop, "Mirror", lambda *_: nullcontext(mock.MagicMock())),
    ):
        finished = loop.run_plan(plan, Terminal(results_to_stderr=True))
    return summarise(finished.outcome, finished.results).as_json() | {
        "jobs": jobs,
        "results": finished.results,
    }
