"""A system with next to nothing to train, and 144 rows to evaluate."""

from typing import ClassVar

import pandas as pd

from search_spaces import Profile, System, TrainingConfig
from search_spaces.mlaci import LAYOUT
from trainables.recipe import Recipe

TEXTS = ["a", "b", "c", "d"]


def generate() -> dict[str, pd.DataFrame]:
    rows = pd.DataFrame({"syllogism": TEXTS, "validity": [1, 1, 0, 0], "plausibility": [1, 0, 1, 0]})
    return {"train": rows, "validation": pd.concat([rows] * 36)}


class TrivialRecipe(Recipe):
    sources: ClassVar = {"generated": generate}

    def rows_setting(self) -> dict[str, object]:
        return {}

    input_setting = rows_setting


SYSTEM = System(
    name="trivial",
    config=TrainingConfig,
    layout=LAYOUT,
    recipe=TrivialRecipe,
    profiles={"laptop": Profile(settings={"epochs": 1})},
)
