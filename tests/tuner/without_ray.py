"""Runs the product's own loop, executor and trials in this process, for tests that are not about Ray."""

from contextlib import nullcontext
from types import SimpleNamespace
from unittest import mock

from tests.support import CLASSIFY, generated, save_small_encoder
from tests.tuner.pretend import Killed, plan_of
from trainables.worker.results import Report
from trainables.worker.staging import Staging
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
    plan, jobs = plan_of(kind, **options), []

    def launch(batch, _resources, _most, _staging, _log, hear):
        for job in batch:
            if len(jobs) == killed_after:
                raise Killed
            jobs.append(job)
            for report in () if failing(job) else Trial(job).run():
                hear(job, report)
            hear(job, Report(finished=True, error="it broke" if failing(job) else ""))

    resources = SimpleNamespace(cpus=1, gpus=0, capacity=1, spread_over=lambda _: resources)
    started = SimpleNamespace(resources=resources, staging=Staging(str(plan.store.staging)))
    cluster = SimpleNamespace(address=None, start=lambda: started, using_storage=nullcontext)
    with (
        mock.patch("tuner.execution.launch.launch", launch),
        mock.patch.object(loop, "Cluster", lambda *_: nullcontext(cluster)),
        mock.patch.object(loop, "Mirror", lambda *_: nullcontext(mock.Mock())),
    ):
        finished = loop.run_plan(plan, Terminal(results_to_stderr=True))
    return summarise(finished.outcome, finished.results).as_json() | {
        "jobs": jobs,
        "results": finished.results,
    }
