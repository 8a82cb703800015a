"""Ray Tune in a thread of its own, so that its workers last through a study's rounds."""

import os
import threading

from ray import tune
from ray._private import auto_init_hook
from ray.exceptions import OutOfMemoryError

from trainables.worker.job import Job
from trainables.worker.results import Report
from trainables.worker.staging import Staging
from trainables.worker.tune_trainable import RunTrainable
from tuner.execution.feed import Feed, NextJob, Parking
from tuner.execution.shares import Resources

TUNE_FOLDER = "tune"
SECONDS_TO_STOP = 5


class Workers:
    def __init__(self, resources: Resources, most_at_once: float, staging: Staging) -> None:
        self.resources, self.staging, self._feed = resources, staging, Feed(most_at_once)
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def submit(self, jobs: list[tuple[Job, float]]) -> None:
        """Each comes with its cost. Tune may take the first before the last is added, so they are sorted."""
        for job, cost in sorted(jobs, key=lambda each: -each[1]):
            self._feed.add(job, cost)
        if self._thread.ident is None:
            self._thread.start()

    def next_report(self) -> tuple[Job, Report]:
        heard = self._feed.reports.get()
        if isinstance(heard, BaseException):
            raise heard
        return heard

    def stop(self, in_order: bool) -> None:
        """If not in order, which takes seconds, the workers end with the driver's connection to Ray."""
        # Tune cleans up after an Exception alone.
        self._feed.ending = RuntimeError("The study has ended.") if in_order else KeyboardInterrupt()
        if self._thread.is_alive():
            self._thread.join(None if in_order else SECONDS_TO_STOP)
        if self._thread.is_alive():
            # It is stuck, as on storage that does not answer. Later it would start a Ray that is not private.
            os.environ["TUNE_DISABLE_AUTO_INIT"], auto_init_hook.enable_auto_connect = "1", False

    def tidy(self) -> None:
        self.staging.delete(TUNE_FOLDER)

    def _serve(self) -> None:
        try:
            while not self._feed.ending:
                parking = Parking(self._feed)
                try:
                    self._fit(parking)
                except RuntimeError as error:
                    # Tune gives up altogether when Ray ends a worker because its node lacks memory.
                    if not isinstance(error.__cause__, OutOfMemoryError):
                        raise
                    for job in parking.busy.values():
                        self._feed.lose(job, str(error))
        except BaseException as error:
            self._feed.reports.put(error)

    def _fit(self, parking: Parking) -> None:
        """What `fit` returns says nothing reliable about failures."""
        resources = self.resources
        tune.Tuner(
            tune.with_resources(RunTrainable, {"cpu": resources.cpus, "gpu": resources.gpus}),
            tune_config=tune.TuneConfig(
                search_alg=NextJob(parking),
                scheduler=parking,
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: Job.from_json(trial.config["job"]).key,
            ),
            run_config=tune.RunConfig(
                name="fit",
                storage_path=f"{self.staging.root}/{TUNE_FOLDER}",
                storage_filesystem=self.staging.filesystem,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        ).fit()
