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
    plan, jobs, waiting = plan_of(kind, **options), [], []

    def reports():
        while True:
            if len(jobs) == killed_after:
                raise Killed
            jobs.append(job := waiting.pop(max(range(len(waiting)), key=lambda at: waiting[at][1]))[0])
            for report in () if failing(job) else Trial(job).run():
                yield job, report
            yield job, Report(finished=True, error="it broke" if failing(job) else "")

    started = SimpleNamespace(
        resources=SimpleNamespace(cpus=1, gpus=0, capacity=1), staging=Staging(str(plan.store.staging))
    )
    workers = SimpleNamespace(**vars(started), submit=waiting.extend, next_report=reports().__next__)
    cluster = mock.Mock(
        address=None, start=lambda: started, workers=lambda _: workers, using_storage=nullcontext
    )
    with (
        mock.patch.object(loop, "Cluster", lambda *_: nullcontext(cluster)),
        mock.patch.object(loop, "Mirror", lambda *_: nullcontext(mock.MagicMock())),
    ):
        finished = loop.run_plan(plan, Terminal(results_to_stderr=True))
    return summarise(finished.outcome, finished.results).as_json() | {
        "jobs": jobs,
        "results": finished.results,
    }
