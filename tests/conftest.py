import os

import pytest
import torch
from hypothesis import HealthCheck, settings

from search_spaces.config import BERT_TINY
from tests.support import ACDA, MLACI, SHARED_DATA, generated
from tests.tuner.without_ray import small_study
from trainables.acda.lexicon import open_lexicon
from trainables.acda.wordnet_files import HOW_TO_GET, installed_wordnet
from trainables.encoder.sources import locate_model
from trainables.machine import products
from trainables.machine.processor import ZEN_5, Processor, this_processor
from tuner.tracking.mirror import NO_TELEMETRY

os.environ.update(NO_TELEMETRY)
for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
    os.environ.pop(name, None)
torch.set_num_threads(1)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def zen_5(monkeypatch):
    """Float32 goes through oneDNN, whatever this machine's processor is."""
    flags = this_processor().flags | {"avx512f"}
    monkeypatch.setattr(products, "this_processor", lambda: Processor("", "AuthenticAMD", ZEN_5, flags))


@pytest.fixture(scope="session", autouse=True)
def bert_tiny():
    return locate_model(BERT_TINY)


@pytest.fixture(scope="session")
def syllogisms():
    return generated(MLACI)


@pytest.fixture(scope="session")
def pairs():
    return generated(ACDA)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the optional public data is not beside the checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def lexicon():
    if installed_wordnet() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"WordNet is not installed. {HOW_TO_GET}")
    return open_lexicon(None)


@pytest.fixture(scope="session")
def small_data(tmp_path_factory):
    return small_study(tmp_path_factory.mktemp("small"))


@pytest.fixture
def small(small_data, tmp_path):
    return small_data | {"out": tmp_path / "runs"}
