from typing import ClassVar

import pytest

from tests.support import ROOT
from tuner.contract import SystemContract
from tuner.planning.systems import BUILT_IN


class TestMlaci(SystemContract):
    system = "mlaci"
    rows = 20
    settings: ClassVar = {"epochs": 2, "generated_steps": 2}


@pytest.mark.usefixtures("lexicon")
class TestAcda(SystemContract):
    system = "acda"
    rows = 36


# A system is held to the contract as soon as it is registered.
for _name in BUILT_IN.keys() - {"mlaci", "acda"}:
    globals()[f"Test_{_name}"] = type(f"Test_{_name}", (SystemContract,), {"system": _name})


@pytest.mark.slow
class TestExample(SystemContract):
    system = "sentiment:WITH_BASELINES"


@pytest.mark.slow
class TestSecondExample(SystemContract):
    system = "weighting:SYSTEM"


@pytest.mark.parametrize("name", ["sentiment.py", "weighting.py"])
def test_an_example_is_under_80_lines(name):
    assert len((ROOT / "examples" / name).read_text().splitlines()) < 80
