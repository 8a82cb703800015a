"""`augment`: the rows of one epoch, each as often as it is trained on."""

import json
import sys

import numpy as np

from analysis.metrics.counts import STRATUM
from search_spaces import InputError
from trainables.data.splitting import fixed_sample
from trainables.methods.columns import GROUP, SLICE
from trainables.methods.method import Method, method_of
from trainables.recipe import CHUNK_ROWS
from trainables.training.preparation import checked_columns
from tuner.console.terminal import Terminal
from tuner.planning.plan import Plan
from tuner.spec.options import StudyOptions
from tuner.spec.study_file import build_options


def run(options: StudyOptions) -> int:
    # A study file's hints may name its evaluation sets, which are not read here.
    unread = tuple(f"{name}:" for name in build_options("ablate", {"study": options.study}).eval)
    columns = {key: header for key, header in options.column.items() if not key.startswith(unread)}
    labels = {key: name for key, name in options.label.items() if not key.startswith(unread)}
    units = tuple(hint for hint in options.fold_by if not hint.startswith(unread))
    terminal = Terminal()
    plan = Plan("ablate", options.model_copy(update={"column": columns, "label": labels, "fold_by": units}))
    filed = build_options("augment", {"study": options.study}).variants
    if options.variants != filed and len(plan.typed_grid.variants) > 1:
        raise InputError(f"augment shows one variant, and --variants names {len(plan.typed_grid.variants)}.")
    config = next(point.config for point in plan.typed_grid.all_points() if point.variant == plan.reference)
    with terminal.awaiting(f"the data, {plan.inputs.request.source}"):
        recipe, dataset = plan.system.make_recipe(config, options.seeds[0]), plan.inputs.dataset
    for reading in dataset.readings.values():
        terminal.say(reading.line)
    for note in plan.inputs.data.notes:
        terminal.warn(note)
    method = method_of(config)
    if not method.takes_steps:
        raise InputError(f"{method.name} takes no training steps, so augment has no epoch to show.")
    if method.first_stages(recipe.layout) and type(method).draw is not Method.draw:
        raise InputError(
            f"What {method.name} trains on comes from its first stage, so augment cannot show it."
        )
    source = fixed_sample(dataset.train, config.max_train_examples)
    with terminal.awaiting("the new rows, and what the system needs for them, such as WordNet"):
        rows = recipe.all_training_rows(source)
    order = np.sort(
        recipe.batches(checked_columns(recipe.columns(rows, recipe.fit(source)), len(rows)), 0).order
    )
    rows = rows.rename(columns={"id": "source_id", "label": recipe.layout.label.name}).drop(
        columns=["condition", STRATUM, GROUP, SLICE], errors="ignore"
    )
    for start in range(0, len(order), CHUNK_ROWS):
        for row in rows.iloc[order[start : start + CHUNK_ROWS]].to_dict("records"):
            # A cell that is not equal to itself is empty, such as an original row's rule.
            sys.stdout.write(json.dumps({name: cell for name, cell in row.items() if cell == cell}) + "\n")
    return 0
