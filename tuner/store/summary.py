"""The JSON of `ablate`, `sweep` and `search`."""

from dataclasses import asdict

from pydantic import JsonValue

from analysis.results import Results
from analysis.statistics.verdicts import all_effects, all_verdicts
from analysis.study.data_facts import SetFacts
from search_spaces.config import StoredSettings
from trainables.documents import Document
from tuner.store.outcome import Outcome, RunState, Status


class RunSummary(Document):
    # None in a dry run that could not fetch the model or the data.
    key: str | None
    variant: str
    seed: int
    origin: str
    status: Status
    error: str | None = None
    config: StoredSettings
    train_examples: int | None = None
    steps: int | None = None
    train_seconds: float | None = None
    best_epoch: int | None = None
    first_stage_steps: int | None = None
    first_stage_seconds: float | None = None
    metrics: dict[str, dict[str, float]] = {}
    diagnostics: dict[str, float] = {}
    predictions: dict[str, str] = {}
    model: str | None = None
    fold: int | None = None
    chosen: bool = True


class Cost(Document):
    runs: int
    steps: int
    disk_bytes: int
    # On one worker, where the store has earlier runs of each model.
    train_seconds: float | None


class Estimate(Cost):
    """What is certain to be trained, and the most that the protocol may go on to."""

    least: Cost
    most: Cost


class Summary(Document):
    study: str | None
    # By set. It is empty in a dry run that could not fetch the model or the data.
    data: dict[str, SetFacts]
    trained: int
    reused: int
    failed: int
    runs: list[RunSummary]
    verdicts: list[dict[str, JsonValue]]
    effects: list[dict[str, JsonValue]]
    estimate: Estimate | None = None


def summarise(outcome: Outcome, results: Results | None) -> Summary:
    """A dry run has no `results`."""
    counts = outcome.counts()
    verdicts = [verdict.as_row() for verdict in all_verdicts(results)] if results else []
    if not outcome.study.question.reference_base:
        for verdict in verdicts:
            del verdict["value"]
    return Summary(
        study=outcome.study.name,
        data=outcome.study.data.contents,
        trained=len(outcome.trained),
        reused=outcome.reused,
        failed=counts["failed"],
        runs=[summarise_run(run, outcome, results) for run in outcome.runs],
        verdicts=verdicts,
        effects=[asdict(effect) for effect in all_effects(results)] if results else [],
    )


def summarise_run(run: RunState, outcome: Outcome, results: Results | None) -> RunSummary:
    store, key = outcome.store, run.slot.key
    fields = {
        **run.slot.model_dump(exclude={"validation_merit"}),
        **run.point.model_dump(include={"variant", "origin", "config"}),
        **run.figures,
        "status": run.status,
        "metrics": {
            name: results.figures_of(key, name) if results else found for name, found in run.metrics.items()
        },
        "predictions": {},
        "model": None,
    }
    if run.error:
        fields["error"] = run.error
    if run.record:
        sets, model = outcome.study.sets_of(run.point, run.slot), store.model(key)
        fields["diagnostics"] = run.record.diagnostics
        fields["predictions"] = {name: str(store.predictions_file(key, rows)) for name, rows in sets.items()}
        fields["model"] = str(model) if model else None
    return RunSummary.model_validate(fields)
