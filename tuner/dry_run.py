"""Shows what a study would do, and writes nothing."""

from datetime import timedelta

from rich.filesize import decimal

from analysis.table import Table
from search_spaces.errors import DownloadError
from tuner.estimate import estimate
from tuner.outcome import Outcome
from tuner.store import Document
from tuner.study import Study


def dry_run(study: Study) -> Document:
    """Returns the study's JSON, with an `estimate`."""
    terminal = study.terminal
    try:
        study.announce()
    except DownloadError as error:
        terminal.warn(f"{error}\nWithout it the runs' keys are unknown, so all count as missing.")
        _show_settings(study, {})
        runs = [
            {"key": None, "variant": point.variant, "seed": seed, "origin": point.origin, "status": "missing"}
            | {"config": point.config.model_dump(mode="json")}
            for point in study.fixed
            for seed in study.options.seeds
        ]
        return {"study": None, "trained": 0, "reused": 0, "failed": 0, "runs": runs}
    document, work = study.document(), study.missing(study.points())
    terminal.plan(len({key for point in document["points"] for key in point["keys"]}), work, study.grid.extra)
    size = estimate(work, study.inputs, study.keep_models)
    steps = {
        (point["variant"], point["config"]["model"]): [
            size.steps[key] for key in point["keys"] if key in size.steps
        ]
        for point in document["points"]
    }
    _show_settings(study, steps)
    time = "No earlier run of this model gives a time estimate."
    if size.seconds is not None:
        time = f"About {timedelta(seconds=round(size.seconds))} of training, shared among the workers."
    terminal.say(f"{sum(size.steps.values()):,} steps, and about {decimal(size.disk_bytes)} of disk. {time}")
    summary = Outcome(study.store, document, planned={run.key for run in work}).summary()
    for run in summary["runs"]:
        run["steps"] = size.steps.get(run["key"], run["steps"])
    return summary | {
        "estimate": {
            "steps": sum(size.steps.values()),
            "disk_bytes": size.disk_bytes,
            "train_seconds": size.seconds,
        }
    }


def _show_settings(study: Study, steps: dict[tuple[str, str], list[int]]) -> None:
    usual = study.grid.config(study.grid.models[0], study.grid.base, {}).model_dump()
    study.terminal.say("Settings: " + ", ".join(f"{name}={value}" for name, value in usual.items()))
    rows = []
    for point in study.points() if steps else study.fixed:
        changes = [
            f"{name}={value}" for name, value in point.config.model_dump().items() if value != usual[name]
        ]
        runs = steps.get((point.variant, point.config.model))
        work = ["–", "–"] if runs is None else [str(len(runs)), f"{sum(runs):,}"]
        rows.append([point.variant, *work, ", ".join(changes)])
    context = f"model {', '.join(study.models)} · profile {study.options.profile} · data {study.data_label}"
    study.terminal.table(
        Table("plan", "Plan", context, ["Variant", "To train", "Steps", "Changes"], rows, [])
    )
