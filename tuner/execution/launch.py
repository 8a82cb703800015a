"""One `Tuner.fit` over a batch of jobs."""

import json
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ray import tune

from trainables.worker.job import Job
from trainables.worker.results import Report
from trainables.worker.staging import Staging
from trainables.worker.tune_trainable import RunTrainable
from tuner.execution.resources import Resources

RESTARTS_AFTER_A_LOST_WORKER = 3
TUNE_FOLDER = "tune"

Hear = Callable[[Job, Report], None]


class _Relay(tune.Callback):
    def __init__(self, hear: Hear) -> None:
        self.hear = hear
        self.spent: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its callbacks for `Tuner.restore`, which is never used.
        return {}

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **_: Any
    ) -> None:
        report = Report(**json.loads(result["report"]))
        if report.worker_is_spent:
            # The worker raises next, to be dropped. The run has failed already, and needs no retry.
            trial.max_failures = 0
            self.spent.add(trial.trial_id)
        self.hear(Job.from_json(trial.config["job"]), report)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        if trial.trial_id not in self.spent:
            error = "Its worker kept dying, perhaps for lack of memory. Try a lower --max-concurrent."
            report = Report(finished=True, error=error, traceback=str(trial.get_error()))
            self.hear(Job.from_json(trial.config["job"]), report)


def launch(
    jobs: list[Job],
    resources: Resources,
    max_concurrent: int | None,
    staging: Staging,
    log: Path,
    hear: Hear,
) -> None:
    """Outcomes arrive through `hear`: what `fit` returns says nothing reliable about failures."""
    with log.open("a", encoding="utf-8") as file, redirect_stdout(file):
        tuner = tune.Tuner(
            tune.with_resources(RunTrainable, {"cpu": resources.cpus, "gpu": resources.gpus}),
            param_space={"job": tune.grid_search([job.to_json() for job in jobs])},
            tune_config=tune.TuneConfig(
                reuse_actors=True,
                max_concurrent_trials=max_concurrent,
                trial_dirname_creator=lambda trial: Job.from_json(trial.config["job"]).key,
            ),
            run_config=tune.RunConfig(
                name="fit",
                storage_path=f"{staging.root}/{TUNE_FOLDER}",
                storage_filesystem=staging.filesystem,
                failure_config=tune.FailureConfig(max_failures=RESTARTS_AFTER_A_LOST_WORKER),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                callbacks=[_Relay(hear)],
                verbose=0,
            ),
        )
        tuner.fit()
    staging.delete(TUNE_FOLDER)
