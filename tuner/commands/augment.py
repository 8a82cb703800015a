"""`augment`: the rows of one epoch, each as often as it is trained on."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from search_spaces import InputError
from trainables.data.splitting import fixed_sample
from trainables.recipe import CHUNK_ROWS
from tuner.options import build_options
from tuner.study import Study
from tuner.terminal import Terminal


def run(study: Path | None = None, **given: Any) -> int:
    terminal = Terminal()
    planned = Study("ablate", build_options("ablate", given, study), terminal)
    if "variants" in given and len(planned.grid.variants) > 1:
        raise InputError(f"augment shows one variant, and --variants names {len(planned.grid.variants)}.")
    config = next(point.config for point in planned.fixed if point.variant == planned.reference)
    recipe = planned.inputs.recipe(config, planned.options.seeds[0])
    corpus = planned.inputs.request.read()
    for note in corpus.notes:
        terminal.warn(note)
    source = fixed_sample(corpus.train, config.max_train_examples)
    rows = recipe.all_training_rows(source)
    order = np.sort(recipe.batches(recipe.columns(rows, recipe.fit(source)), 0).order)
    rows = rows.rename(columns={"id": "source_id", "label": recipe.layout.label.name}).drop(
        columns="condition", errors="ignore"
    )
    for start in range(0, len(order), CHUNK_ROWS):
        for row in rows.iloc[order[start : start + CHUNK_ROWS]].to_dict("records"):
            # A cell that is not equal to itself is empty, such as an original row's rule.
            sys.stdout.write(json.dumps({name: cell for name, cell in row.items() if cell == cell}) + "\n")
    return 0
