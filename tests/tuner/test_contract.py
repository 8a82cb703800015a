from typing import ClassVar

import pytest

from tests.support import CLASSIFY, ROOT, generated
from tests.tuner.added import one_of_each_kind
from tuner.contract import SystemContract
from tuner.planning.systems import BUILT_IN

pytestmark = pytest.mark.slow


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


class TestAddedVariants(SystemContract):
    system = "classify"

    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def add_one_of_each_kind(cls, tmp_path_factory):
        folder, rows = tmp_path_factory.mktemp("added"), generated(CLASSIFY).evaluations["validation"]
        lines = rows[["id", "label"]].assign(prediction="positive", probabilities=None)
        lines.to_json(folder / "stored.jsonl", orient="records", lines=True)
        cls.add = one_of_each_kind(folder, rows) | {"files": f"predictions:{folder / 'stored.jsonl'}"}


class TestExample(SystemContract):
    system = "sentiment:WITH_BASELINES"


class TestSecondExample(SystemContract):
    system = "weighting:SYSTEM"


@pytest.mark.parametrize("name", ["sentiment.py", "weighting.py"])
def test_an_example_is_under_80_lines(name):
    assert len((ROOT / "examples" / name).read_text().splitlines()) < 80
