"""What an author of a system can still get wrong, and who catches it."""

import json
import sys
import uuid

import numpy as np
import pytest

from search_spaces import InputError
from tests.support import MLACI
from tests.tuner.pretend import Killed, plan_of, pretend
from tests.tuner.without_ray import study
from trainables.data.arrow import map_rows, write_rows
from trainables.data.tokens import Sequences
from trainables.mlaci.recipe import MlaciRecipe
from trainables.sharing import input_identity, reads_ids_or_categories
from trainables.training.preparation import checked_columns
from tuner.api import load_store, run_study
from tuner.contract import SystemContract

START = """
import dataclasses, random
import numpy as np
import sentiment
from analysis import Metric
Config, METRICS, MORE = sentiment.Config, (), {}
class Rows(sentiment.SentimentRecipe):
    pass
"""
END = """
SYSTEM = dataclasses.replace(sentiment.SYSTEM, config=Config, recipe=Rows, metrics=METRICS, **MORE)
"""


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Writes a variation on the example, and gives its name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def system(source):
        name = f"mine_{uuid.uuid4().hex}"
        (tmp_path / f"{name}.py").write_text(START + source + END)
        sys.path_importer_cache.clear()
        return f"{name}:SYSTEM"

    return system


MISTAKES = {
    "test_variants_that_share_prepared_data_make_the_same_data": """
class Rows(Rows):
    def input_setting(self): return {}
    def fit(self, rows): return {"drawn": self.seed}
""",
    "test_a_recipe_that_ignores_ids_and_categories_does": """
class Rows(Rows):
    reads_ids_or_categories = False
    def augment(self, rows): return rows.assign(text=rows["text"] + rows["category"])
""",
    "test_fields_called_inert_have_no_effect": """
class Config(Config):
    def inert_fields(self): return {"smoothing"}
""",
    "test_the_seed_alone_decides_the_result": """
class Rows(Rows):
    def augment(self, rows): return rows.sample(frac=1)
""",
    "test_a_kept_model_predicts_what_the_run_did": """
class Rows(Rows):
    def fit(self, rows): return {1: "good"}
    def texts(self, rows, fitted): return [(rows["text"] + fitted.get(1, " bad")).tolist()]
""",
    "test_each_metric_judges_each_run_by_itself": """
METRICS = (Metric("share", lambda counts: 100 * counts.right / counts.right.sum()),)
""",
}


@pytest.mark.parametrize("test", MISTAKES)
def test_the_contract_catches(system, test):
    contract = type("Contract", (SystemContract,), {"system": system(MISTAKES[test]), "rows": 12})()
    with pytest.raises(AssertionError):
        getattr(contract, test)()


def test_a_subclass_does_not_inherit_the_word_that_its_fit_may_be_shared():
    class Seeded(MlaciRecipe):
        def fit(self, rows):
            return {"drawn": self.seed}

    for recipe, is_shared in ((MlaciRecipe, True), (Seeded, False)):
        one, other = (recipe(MLACI.layout, MLACI.resolve(), seed) for seed in (1, 2))
        assert (input_identity(one) == input_identity(other)) == is_shared != reads_ids_or_categories(one)


def test_columns_keep_their_fractions_and_vectors_on_disk(tmp_path):
    sequences = Sequences(np.array([1], np.int32), np.array([0], np.int8), np.array([0, 1], np.int32))
    chunks = [
        {"label": [0.0], "weight": [1], "soft": [[0.5, 0.5]]},
        {"label": [1], "weight": [0.5], "soft": [[0, 1]]},
    ]
    write_rows(tmp_path, [(sequences, checked_columns(chunk, 1)) for chunk in chunks])
    columns = map_rows(tmp_path).columns
    assert (columns["weight"].tolist(), columns["soft"].tolist()) == ([1, 0.5], [[0.5, 0.5], [0, 1]])
    assert columns["label"].dtype.kind == "i"


@pytest.mark.parametrize("columns", [{"weight": [1.0]}, {"weight": ["a", "b"]}, {"label": [0.5, 1]}])
def test_a_column_that_cannot_be_carried_is_refused_by_name(columns):
    with pytest.raises(InputError, match=f"column '{next(iter(columns))}'"):
        checked_columns(columns, 2)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ('"seed", len', "'seed' is taken"),
        ('"gap", len, limits=(0, float("inf"))', "two finite numbers"),
        ('"gap", lambda counts: max(counts.accuracy)', "one value for each"),
    ],
)
def test_a_metric_that_cannot_work_is_refused_before_training(system, metric, message):
    with pytest.raises(InputError, match=message):
        run_study(system=system(f"METRICS = (Metric({metric}),)"), dry_run=True)


def test_without_hashing_a_changed_default_is_refused_and_an_edited_metric_is_computed_anew(system):
    def source(default=0.1, sign=""):
        return system(f"""
MORE = {{"hash_source": False}}
METRICS = (Metric("own", lambda counts: {sign}counts.accuracy, limits=(-100, 100)),)
class Config(Config):
    smoothing: float = {default}
""")

    pretend(plan_of(system=source()))
    edited = pretend(plan_of(system=source(sign="-")))
    assert edited["trained"] == 0 and edited["runs"][0]["metrics"]["validation"]["own"] < 0
    frames = load_store()
    assert frames.runs["validation_own"].max() < 0
    assert frames.verdicts.query("metric == 'own'")["difference"].tolist() == [
        verdict["difference"] for verdict in edited["verdicts"] if verdict["metric"] == "own"
    ]
    with pytest.raises(InputError, match=r"default of smoothing was 0\.1"):
        run_study(system=source(default=0.2), dry_run=True)


def test_a_system_whose_runs_are_from_the_first_rules_is_told_why_they_train_again(system, tmp_path, capsys):
    name = system("")
    pretend(plan_of(system=name, seeds="1"))
    for number, folder in enumerate(list(tmp_path.glob("runs/runs/*"))):
        record = json.loads((folder / "record.json").read_text())
        del record["decided_by"]["rules"]
        (folder / "record.json").write_text(json.dumps(record))
        folder.rename(folder.with_name(f"old{number}"))
        for each in tmp_path.glob("runs/studies/*"):
            each.write_text(each.read_text().replace(folder.name, f"old{number}"))
    run_study(system=name, seeds="1", dry_run=True)
    assert "3 runs train once more: an earlier debias-tune cut" in capsys.readouterr().err


def test_an_own_metric_replaces_a_built_in_one_of_its_name_and_outlives_a_stopped_study(system):
    name = system('METRICS = (Metric("score", lambda counts: counts.accuracy / 2),)')
    with pytest.raises(Killed):
        pretend(plan_of(system=name), most=4)
    runs = load_store().runs.dropna(subset="validation_accuracy")
    assert len(runs) == 4 and runs["validation_score"].tolist() == (runs["validation_accuracy"] / 2).tolist()


def test_a_helper_in_a_folder_without_an_init_file_is_in_the_key(system, tmp_path):
    (tmp_path / "my_helpers").mkdir()
    (tmp_path / "my_helpers" / "weights.py").write_text("WEIGHT = 0.5")
    assert tmp_path / "my_helpers" in plan_of(system=system("import my_helpers.weights")).loaded.own_code


def test_categories_are_in_the_key_where_a_metric_may_choose_the_epoch_by_them(system, tmp_path, syllogisms):
    source = """
from search_spaces import mlaci
sentiment = type("Borrowed", (), {"SYSTEM": mlaci.SYSTEM})
Config, Rows = mlaci.MlaciConfig, mlaci.SYSTEM.recipe
METRICS = (Metric("on_a", lambda counts: counts.where(category="a").accuracy, chooses_epoch=True),)
"""
    name, keys = system(source), set()
    for categories in ("ab", "ba"):
        rows = syllogisms.train[:60].drop(columns="condition").assign(category=list(categories * 30))
        rows.to_csv(tmp_path / "rows.csv", index=False)
        plan = plan_of(system=name, data="rows.csv")
        keys.add(plan.keys.of_point(plan.points[0]))
    assert len(keys) == 2


def test_two_systems_of_one_name_and_one_source_never_share_runs(system, small):
    name = system("OTHER = dataclasses.replace(sentiment.SYSTEM)")
    options = {key: small[key] for key in ("model", "seeds", "out")} | {
        "set": {"epochs": 1, "max_train_examples": 16}
    }
    assert study(system=name, **options)["trained"]
    with pytest.raises(InputError, match="a name of its own"):
        study(system=name.replace("SYSTEM", "OTHER"), **options)
