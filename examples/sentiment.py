"""A third system in one file: sentiment, where the topic is a tempting shortcut.

cd examples && debias-tune ablate --system sentiment:SYSTEM
"""

import random
from typing import ClassVar

import pandas as pd
import torch
from pydantic import Field

from search_spaces import Column, Layout, Profile, Range, System, TrainingConfig, with_baselines
from trainables.classifier import Batch, Classifier, Output
from trainables.recipe import Recipe

WORDS = {
    "positive": "great lovely superb charming delightful fine moving splendid gripping memorable".split(),
    "negative": "awful dull dreadful clumsy tedious poor bland feeble tiresome forgettable".split(),
}
FRAMES = ("The {} was {}.", "We found the {} rather {}.", "That {} is {}, I think.", "Our {} seemed {}.")


def reviews(count: int, bias: float, words: slice, rng: random.Random) -> pd.DataFrame:
    """With the chance `bias`, a film is praised and a meal is panned."""
    rows = []
    for label in rng.choices(list(WORDS), k=count):
        usual = rng.random() < bias
        topic = "film" if usual == (label == "positive") else "meal"
        text = rng.choice(FRAMES).format(topic, rng.choice(WORDS[label][words]))
        rows.append({"text": text, "label": label, "slice": "usual" if usual else "unusual"})
    return pd.DataFrame(rows)


def generate() -> dict[str, pd.DataFrame]:
    rng = random.Random(0)
    return {"train": reviews(320, 0.97, slice(6), rng), "validation": reviews(200, 0.5, slice(6, None), rng)}


class Config(TrainingConfig):
    topic_swaps: bool = True
    smoothing: float = Field(0.1, ge=0, lt=1)


class SentimentRecipe(Recipe):
    sources: ClassVar = {"generated": generate}

    def augment(self, rows: pd.DataFrame) -> pd.DataFrame:
        if not self.config.topic_swaps:
            return rows
        other = {"film": "meal", "meal": "film"}
        swapped = rows["text"].str.replace("film|meal", lambda topic: other[topic[0]], regex=True)
        return pd.concat([rows, rows.assign(text=swapped, rule="topic_swap")])


class SmoothedClassifier(Classifier):
    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        labels = batch.columns["label"]
        return torch.nn.functional.cross_entropy(output.logits, labels, label_smoothing=self.config.smoothing)


SYSTEM = System(
    name="sentiment",
    config=Config,
    layout=Layout(texts=(Column("text"),), label=Column("label"), classes=("negative", "positive")),
    recipe=SentimentRecipe,
    classifier=SmoothedClassifier,
    toggles={"topic_swaps": False, "smoothing": 0.0},
    ranges={"smoothing": Range(0.0, 0.3)},
    profiles={"laptop": Profile(settings={"learning_rate": 3e-4})},
)
WITH_BASELINES = with_baselines(SYSTEM)
