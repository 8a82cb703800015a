"""What is done to a model before it trains. They apply in this order."""

from search_spaces import TrainingConfig
from trainables.training.transforms.fast_products import FastProducts
from trainables.training.transforms.freezing import FeaturesOnce, Freezing
from trainables.training.transforms.lora import Lora
from trainables.training.transforms.packed_rows import PackedRows
from trainables.training.transforms.seen_vocabulary import SeenVocabulary
from trainables.training.transforms.transform import Transform

TRANSFORMS = (FastProducts(), Lora(), PackedRows(), Freezing(), SeenVocabulary(), FeaturesOnce())


def transforms_of(config: TrainingConfig) -> list[Transform]:
    return [transform for transform in TRANSFORMS if transform.applies_to(config)]
