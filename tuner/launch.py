"""One `Tuner.fit` over a batch of jobs."""

from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ray import tune

from trainables.job import Job
from trainables.staging import Staging
from trainables.tune_trainable import RunTrainable
from tuner.resources import Resources

RESTARTS_AFTER_A_LOST_WORKER = 3
TUNE_FOLDER = "tune"

Report = Callable[[Job, dict[str, Any]], None]


class _Relay(tune.Callback):
    def __init__(self, report: Report) -> None:
        self.report = report

    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its callbacks for `Tuner.restore`, which is never used.
        return {}

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **_: Any
    ) -> None:
        if result.get("worker_is_spent"):
            # The worker raises next, to be dropped. The run has failed already, and needs no retry.
            trial.max_failures = 0
        self.report(Job.from_json(trial.config["job"]), result)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        if trial.last_result.get("worker_is_spent"):
            return
        error = "Its worker kept dying, perhaps for lack of memory. Try a lower --max-concurrent."
        self.report(
            Job.from_json(trial.config["job"]),
            {"finished": True, "share": 1.0, "error": error, "traceback": str(trial.get_error())},
        )


def launch(
    jobs: list[Job],
    resources: Resources,
    max_concurrent: int | None,
    staging: Staging,
    log: Path,
    report: Report,
) -> None:
    """Outcomes arrive through `report`: what `fit` returns says nothing reliable about failures."""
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
                callbacks=[_Relay(report)],
                verbose=0,
            ),
        )
        tuner.fit()
    staging.delete(TUNE_FOLDER)
