"""Each method's class, by its name."""

from search_spaces import TrainingConfig
from search_spaces.baselines import baseline_of
from trainables.baselines.balanced import Balanced
from trainables.baselines.bias_models import Shallow
from trainables.baselines.bias_reweight import BiasReweight
from trainables.baselines.dfr import Dfr
from trainables.baselines.focal import Focal
from trainables.baselines.group_adversary import GroupAdversary
from trainables.baselines.group_dro import GroupDro
from trainables.baselines.jtt import Jtt
from trainables.baselines.method import Method, OwnTraining
from trainables.baselines.poe import ProductOfExperts

CLASSES: dict[str, type[Method]] = {
    "erm": Method,
    "balanced": Balanced,
    "group_dro": GroupDro,
    "jtt": Jtt,
    "dfr": Dfr,
    "poe": ProductOfExperts,
    "bias_reweight": BiasReweight,
    "focal": Focal,
    "group_adversary": GroupAdversary,
    # Its recipe drops the first text.
    "second_text": Method,
    "shallow": Shallow,
}


def method_class(config: TrainingConfig) -> type[Method]:
    baseline = baseline_of(config)
    return CLASSES[str(baseline.method)] if baseline else OwnTraining
