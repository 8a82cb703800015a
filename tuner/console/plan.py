"""Shows a dry run."""

from collections import defaultdict
from datetime import timedelta

from rich.filesize import decimal

from analysis.report.render.table import Table
from search_spaces import TrainingConfig
from search_spaces.added import addition_of
from search_spaces.baselines import BaselineConfig
from trainables.methods.method import unshown_fields
from tuner.console.terminal import Terminal
from tuner.planning.plan import Plan
from tuner.running.dry_run import DryRun
from tuner.store.summary import Cost


def show_dry_run(plan: Plan, dry: DryRun, terminal: Terminal) -> None:
    grid = plan.typed_grid if dry.sizes is None else plan.grid
    start = grid.config(grid.models[0], grid.base, {})
    # A standard method's settings are shown with the variants that have them.
    usual = start.model_dump()
    idle = start.methods_fields() & start.inert_fields() if isinstance(start, BaselineConfig) else set()
    terminal.say(
        "Settings: " + ", ".join(f"{name}={value}" for name, value in usual.items() if name not in idle)
    )
    rows, steps_of = [], defaultdict(list)
    for size in dry.sizes or ():
        steps_of[size.run.point].append(size.steps)
    for point in dict.fromkeys(run.point for run in dry.runs):
        newly_in_effect = idle - unshown_fields(point.config, plan.system.layout)
        changes = [
            f"{name}={value['kind']}:{value['what']}"
            if isinstance(value, dict) and name == "added"
            else f"{name}={value}"
            for name, value in point.config.model_dump(exclude=_inert_if_added(point.config)).items()
            if value != usual[name] or name in newly_in_effect
        ]
        steps = steps_of[point]
        work = ["–", "–"] if dry.sizes is None else [str(len(steps)), f"{sum(steps):,}"]
        rows.append([point.variant, *work, ", ".join(changes)])
    asked = {run.point for run in dry.runs}
    stages: dict[str, list[int]] = defaultdict(list)
    for point in [point for point in steps_of if point not in asked]:
        stages[point.variant] += steps_of[point]
    rows += [[name, str(len(steps)), f"{sum(steps):,}", "a first stage"] for name, steps in stages.items()]
    context = f"model {', '.join(plan.models)} · profile {plan.options.profile} · data {plan.data_label}"
    terminal.table(Table("plan", "Plan", context, ["Variant", "To train", "Steps", "Changes"], rows, []))
    if estimate := dry.summary.estimate:
        if estimate.most == estimate.least:
            terminal.say(_in_words(estimate.least))
        else:
            terminal.say(f"At least: {_in_words(estimate.least)}\nAt most:  {_in_words(estimate.most)}")
            terminal.say("The most is where results call for more seeds, or jtt repeats many rows.")


def _inert_if_added(config: TrainingConfig) -> set[str]:
    return config.inert_fields() if addition_of(config) else set()


def _in_words(cost: Cost) -> str:
    time = "No earlier run of this model gives a time estimate."
    if cost.train_seconds is not None:
        time = f"About {timedelta(seconds=round(cost.train_seconds))} of training, shared among the workers."
    return f"{cost.runs:,} runs, {cost.steps:,} steps, and about {decimal(cost.disk_bytes)} of disk. {time}"
