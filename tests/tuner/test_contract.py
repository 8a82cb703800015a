from typing import ClassVar

import pytest

from tests.support import ROOT
from tuner.contract import SystemContract


class TestMlaci(SystemContract):
    system = "mlaci"
    rows = 20
    settings: ClassVar = {"epochs": 2, "generated_steps": 2}


@pytest.mark.usefixtures("lexicon")
class TestAcda(SystemContract):
    system = "acda"
    rows = 36


class TestExample(SystemContract):
    system = "sentiment:SYSTEM"


def test_the_example_is_under_80_lines():
    assert len((ROOT / "examples" / "sentiment.py").read_text().splitlines()) < 80
