"""Everything that happens before Ray starts."""

import json
import shlex
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_spaces import Range
from tests.support import ROOT
from tests.tuner.commands import in_process, run
from trainables.encoder.random_models import save_random_model
from trainables.encoder.sources import model_files
from trainables.files import digest, file_digest
from tuner.arguments import build_parser
from tuner.mirror import on_a_server
from tuner.options import build_options
from tuner.own_code import with_neighbours
from tuner.proposals import Tried, propose
from tuner.resources import GIB, Resources, gpu_share
from tuner.study import Study
from tuner.terminal import Terminal


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def study(kind="ablate", file=None, **options):
    return Study(kind, build_options(kind, options, file), Terminal())


def keys(**options):
    return {point["variant"]: point["keys"] for point in study(**options).document()["points"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ablate --variants ful", "Did you mean 'full'"),
        ("ablate --set epoch=1", "Did you mean 'epochs'"),
        ("ablate --set epochs", "expected FIELD=VALUE"),
        ("ablate --model ./nowhere", "does not exist"),
        ("ablate --model .", "no readable config.json"),
        ("ablate --data nowhere.json", "no such file or folder"),
        ("ablate --eval x=nowhere.json", "no such file"),
        ("ablate --test", "has none"),
        ("ablate --seeds 1,1", "repeated"),
        ("ablate --seeds x", "seeds"),
        ("ablate --system nowhere:SYSTEM", "cannot be loaded"),
        ("ablate --profile server", "Known: laptop, paper"),
        ("ablate --reference best", "Unknown reference"),
        ("ablate --extra-trials 40000", "the limit is 100,000"),
        ("ablate --extra-trials 1 --objective test_accuracy", "Unknown objective"),
        ("sweep --values=0,-1", "adversary_lambda"),
        ("sweep --values -1,0", "adversary_lambda"),
        ("sweep --values 1,1.0", "repeated"),
        ("sweep --field epochs", "--values"),
        ("sweep --values 1 --extra-trials 1", "two numbers"),
        ("report", "holds no run store"),
        ("predict . a.json --output b.json", "not a kept model"),
    ],
)
def test_bad_input_gets_one_message_and_touches_nothing(capsys, tmp_path, arguments, message):
    output = in_process(capsys, *arguments.split(), status=2)
    assert message in output.err and output.err.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_an_uncached_model_without_a_network_gets_one_message(tmp_path):
    done = run(
        "ablate", status=2, HF_HOME=str(tmp_path), HF_HUB_OFFLINE="0", HF_ENDPOINT="http://127.0.0.1:9"
    )
    assert "could not be downloaded" in done.stderr and done.stderr.count("\n") == 1


def test_a_config_without_a_model_type_names_googles_models(capsys, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    assert "google/bert_uncased" in in_process(capsys, "ablate", "--model", tmp_path, status=2).err


def test_settings_resolve_as_defaults_profile_variant_and_set():
    config = study(variants="formal", set={"epochs": "9"}).fixed[0].config
    assert (config.weight_decay, config.model[:6], config.learning_rate, config.epochs) == (
        0.01,
        "google",
        2e-4,
        9,
    )


def test_a_key_follows_content_not_names(tmp_path, bert_tiny, syllogisms):
    rows = syllogisms.train[:80].drop(columns="condition")
    rows.to_json(tmp_path / "a.json", orient="records")
    rows.assign(id=rows["id"] + 1000).to_csv(tmp_path / "b.csv", index=False)
    rows.replace("dog", "wolf", regex=True).to_csv(tmp_path / "c.csv", index=False)
    model = shutil.copytree(bert_tiny, tmp_path / "model")
    usual = keys(data="a.json")
    assert len({key for seeds in usual.values() for key in seeds}) == 24
    assert keys(data="b.csv", model=model, out="other") == usual != keys(data="c.csv")
    (model / "vocab.txt").write_text("changed")
    assert keys(data="a.json", model=model) != usual
    swept = keys(kind="sweep", data="a.json")
    assert (swept["adversary_lambda=0"], swept["adversary_lambda=1"]) == (
        usual["no_adversarial"],
        usual["full"],
    )


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    return study(out=tmp_path_factory.mktemp("keys"))


@given(
    *[
        st.fixed_dictionaries(
            {
                "epochs": st.integers(3, 5),
                "focal_loss": st.booleans(),
                "focal_gamma": st.sampled_from([1, 2.0]),
            }
        )
    ]
    * 2
)
def test_keys_are_equal_exactly_when_the_training_is(planned, one, other):
    first, second = (
        planned.inputs.point_key(planned.grid.config(None, "", settings)) for settings in (one, other)
    )
    effective = [(side["epochs"], side["focal_loss"] and side["focal_gamma"]) for side in (one, other)]
    assert (first == second) == (effective[0] == effective[1])


def test_editing_a_users_system_changes_its_keys(tmp_path):
    file = shutil.copy(ROOT / "examples" / "sentiment.py", tmp_path / "my_method.py")
    arguments = ["ablate", "--system", "my_method:SYSTEM", "--seeds", "1", "--dry-run", "--json"]
    before = run(*arguments, cwd=tmp_path).json["runs"]
    assert [run["variant"] for run in before] == ["full", "no_topic_swaps", "no_smoothing"]
    file.write_text(file.read_text().replace("self.config.smoothing)", "self.config.smoothing / 2)"))
    assert not {run["key"] for run in before} & {
        run["key"] for run in run(*arguments, cwd=tmp_path).json["runs"]
    }


def test_a_study_file_holds_variants_and_a_factorial_and_options_win():
    planned = study(file=ROOT / "examples" / "study.toml", seeds="7", set={"dropout": "0.3"})
    names = ["full", "no_oversampling", "no_focal", "no_oversampling+no_focal_loss", "gentle_adversary"]
    assert [point.variant for point in planned.fixed] == names
    config = planned.fixed[-1].config
    assert (planned.options.seeds, config.epochs, config.dropout, config.adversary_lambda) == (
        (7,),
        2,
        0.3,
        0.1,
    )


def test_a_misspelt_key_gets_the_nearest_right_one(capsys, tmp_path):
    (tmp_path / "s.toml").write_text("seed = [1]")
    assert (
        "s.toml: Unknown key 'seed'. Did you mean 'seeds'?"
        in in_process(capsys, "ablate", "--study", "s.toml", status=2).err
    )


def test_the_recorded_command_asks_for_the_same_study():
    options = build_options(
        "sweep",
        {
            "data": "my data; $(x).csv",
            "set": {"epochs": "1"},
            "test": True,
            "seeds": "1,2",
            "model": ["a", "b"],
        },
    )
    given = vars(build_parser().parse_args(shlex.split(options.command("sweep", None))[1:]))
    assert (
        build_options(given.pop("kind"), {name: given[name] for name in given if name != "handler"})
        == options
    )


def test_an_ablations_extra_trials_are_the_untried_toggles_until_none_is_left():
    planned = study(extra_trials=99)
    search = planned.searches[0]
    assert len(search.extend(5) + search.extend(99)) == 32 - 8 and search.extend(1) == []
    assert len({planned.inputs.point_key(point.config) for point in planned.points()}) == 32
    assert study(extra_trials=3).searches[0].points() == search.points()[:3]


def test_a_search_covers_the_systems_ranges():
    points = study("search", trials=6).searches[0].extend(6)
    for name in ("learning_rate", "adversary_lambda", "focal_gamma", "multilayer"):
        assert len({getattr(point.config, name) for point in points}) > 1


@pytest.mark.parametrize(("direction", "low", "high"), [("maximize", 0.5, 2), ("minimize", 0, 0.1)])
def test_the_first_proposal_knows_the_grid(direction, low, high):
    grid = (0.0, 0.05, 0.1, 0.3, 0.5, 1.0, 2.0)
    tried = [Tried("", "grid", {"x": value}, value) for value in grid]
    (proposal,) = propose(
        {"x": Range(0.0, 2.0, knots=grid)}, direction, tried, 1, lambda params: params["x"] not in grid
    )
    assert low < proposal["x"] < high


def test_a_point_with_a_failed_seed_has_no_value():
    objective = study(objective="accuracy").objective
    assert objective.value([{"accuracy": 70}, {"accuracy": 80}]) == 75
    assert objective.value([{"accuracy": 70}, None]) is None


def test_trials_share_a_gpu_by_the_models_size():
    deberta, tiny = 736e6, 18e6
    assert [
        gpu_share(deberta, 16 * GIB),
        gpu_share(tiny, 16 * GIB),
        gpu_share(deberta, 80 * GIB),
        gpu_share(tiny, 0),
    ] == [1, 0.166, 0.125, 1]


def test_trials_are_spread_over_the_cards_unless_a_share_was_asked_for():
    ours = Resources(cpus=1, gpus=0.125, capacity=12, cards=4)
    assert [ours.spread_over(trials).gpus for trials in (3, 4, 5, 500)] == [1, 1, 0.5, 0.333]
    assert Resources(cpus=1, gpus=0.125, capacity=12).spread_over(3).gpus == 0.125


def test_a_decoders_keys_are_not_those_of_runs_that_read_its_first_token(tmp_path, bert_tiny):
    def by_files_alone(folder):
        return digest({file.name: file_digest(file) for file in model_files(folder)})

    decoder = save_random_model(
        "gpt2", {"n_embd": 4, "n_layer": 1, "n_head": 1, "vocab_size": 9}, [], tmp_path
    )
    assert study().inputs.model(str(decoder))[1] != by_files_alone(decoder)
    assert study().inputs.model(str(bert_tiny))[1] == by_files_alone(bert_tiny)


@pytest.mark.parametrize(
    ("uri", "is_server"),
    [
        ("databricks", True),
        ("databricks://lab", True),
        ("azureml://region.example/mlflow/v1.0", True),
        ("https://example.org", True),
        ("postgresql+psycopg2://host/runs", False),
        ("sqlite:///runs.db", False),
        ("", False),
    ],
)
def test_a_tracking_uri_is_a_server_unless_it_is_a_database(monkeypatch, uri, is_server):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert on_a_server() == is_server


def test_augment_prints_each_row_as_often_as_it_is_trained_on(capsys):
    rows = [
        json.loads(line)
        for line in in_process(capsys, "augment", "--set", "max_train_examples=20").out.splitlines()
    ]
    originals = [row for row in rows if "rule" not in row]
    assert list(originals[0]) == ["source_id", "syllogism", "validity", "plausibility"]
    assert {row["source_id"] for row in rows} == {row["source_id"] for row in originals} and len(rows) > len(
        originals
    )
    assert all(rows.count(row) == 2 - row["plausibility"] for row in rows)


@pytest.mark.parametrize(
    ("ids", "message"),
    [("abc", "no prediction for: 'd'"), ("abcde", "lacks: 'e'"), ("abcda", "the id 'a' is repeated")],
)
def test_score_refuses_missing_unknown_and_repeated_ids(capsys, tmp_path, ids, message):
    (tmp_path / "gold.csv").write_text(
        "id,syllogism,validity,plausibility\na,t,1,1\nb,t,1,0\nc,t,0,1\nd,t,0,0"
    )
    (tmp_path / "ours.json").write_text(json.dumps([{"id": name, "validity": True} for name in ids]))
    assert message in in_process(capsys, "score", "gold.csv", "ours.json", status=2).err


def test_a_search_from_a_variant_varies_only_what_that_variant_allows():
    points = study("search", variants="formal", trials=3).searches[0].extend(3)
    assert len(points) == 3 and {point.config.adversary_lambda for point in points} == {0}


def test_a_range_with_one_whole_bound_is_continuous():
    proposals = propose({"x": Range(0, 0.5)}, "maximize", [], 3, lambda _: True)
    assert len({params["x"] for params in proposals}) == 3


@pytest.mark.usefixtures("lexicon")
def test_toggles_that_do_not_fit_together_are_left_out():
    factorial = study(system="acda", factorial="bundles,hybrid_loss")
    assert [point.variant for point in factorial.fixed] == ["full", "no_hybrid_loss", "augmentation_only"]
    assert "leaves out no_bundles" in factorial.grid.notes()[0]
    assert len(study(system="acda", variants="beyond", extra_trials=9).searches[0].extend(9)) == 2


def test_a_plain_sweep_does_not_overwrite_the_one_with_extra_trials():
    plain, two, four = (study("sweep", extra_trials=total).name for total in (0, 2, 4))
    assert plain != two == four


def test_the_recorded_command_keeps_an_override_that_equals_a_default():
    assert "--seeds 42,43,44" in study(file=ROOT / "examples" / "study.toml", seeds="42,43,44").command


def test_a_users_code_includes_the_neighbours_that_it_imports(tmp_path):
    for name, source in {
        "method": "import json, helper",
        "helper": "from deeper import x",
        "deeper": "",
        "other": "",
    }.items():
        (tmp_path / f"{name}.py").write_text(source)
    assert [file.stem for file in with_neighbours(tmp_path / "method.py", [])] == [
        "deeper",
        "helper",
        "method",
    ]
