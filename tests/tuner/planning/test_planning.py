"""Everything that happens before Ray starts."""

import json
import shlex
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ROOT
from tests.tuner.as_a_user import in_process, run
from tests.tuner.pretend import plan_of
from trainables.encoder.random_models import save_random_model
from trainables.encoder.sources import model_files
from trainables.files import digest, file_digest
from tuner.commands.parser import build_parser
from tuner.planning.own_code import with_neighbours
from tuner.planning.runs import Run
from tuner.spec.options import StudyOptions
from tuner.spec.study_file import build_options
from tuner.tracking.mirror import on_a_server


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def keys(**options):
    plan = plan_of(**options)
    return {
        point.variant: [plan.keys.of_run(Run(point, seed)) for seed in plan.options.seeds]
        for point in plan.points
    }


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
        ("ablate --folds 1", "folds"),
        ("ablate --in-process --address auto", "no cluster"),
        ("ablate --folds 100 --data generated --fold-by nothing", "Unknown column"),
        ("ablate --fold-by id --fold-by form", "one column for each set"),
        ("ablate --seeds 1-3 --max-seeds 2", "fewer than the 3"),
        ("ablate --max-seeds 9 --variants full", "two variants"),
        ("ablate --margin 0", "margin"),
        ("ablate --seeds 9-1", "upwards"),
        ("ablate --tune epoch=1,2", "Did you mean 'epochs'"),
        ("ablate --tune epochs=1", "two values"),
        ("ablate --tune epochs=0,1", "Bad value '0' for field epochs"),
        ("sweep --tune adversary_lambda=0,1", "cannot be tuned too"),
        ("ablate --own-variants {", "own_variants"),
        ("ablate --directory nowhere", "does not exist"),
        ("ablate --trials 3", "No such option"),
        ("report", "holds no run store"),
        ("predict . a.json --output b.json", "not a kept model. It has no"),
        ("predict runs/gone a.json --output b.json", "There is no such folder"),
        ("export reviews folder", "holds no run store. Nor is reviews a folder"),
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
    config = plan_of(variants="formal", set={"epochs": "9"}).points[0].config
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
    assert len({key for seeds in usual.values() for key in seeds}) == 40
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
    return plan_of(out=tmp_path_factory.mktemp("keys"))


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
        planned.keys.of_config(planned.grid.config(None, "", settings)) for settings in (one, other)
    )
    effective = [(side["epochs"], side["focal_loss"] and side["focal_gamma"]) for side in (one, other)]
    assert (first == second) == (effective[0] == effective[1])


def test_a_study_file_holds_variants_and_a_factorial_and_options_win():
    planned = plan_of(study=ROOT / "examples" / "study.toml", seeds="7", set={"dropout": "0.3"})
    names = ["full", "no_oversampling", "no_focal", "no_oversampling+no_focal_loss", "gentle_adversary"]
    assert [point.variant for point in planned.points] == names
    config = planned.points[-1].config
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
    given = {
        "data": "my data; $(x).csv",
        "set": {"epochs": "1"},
        "test": True,
        "seeds": "1-3,7",
        "model": ["a", "b"],
    }
    given |= {
        "values": "-1,0",
        "tune": {"dropout": "0,0.1"},
        "own_variants": {"mine": {"epochs": 2}},
        "margin": 1.5,
    }
    options = build_options("sweep", given)
    parsed = build_parser(build_options).main(
        shlex.split(options.command("sweep"))[1:], standalone_mode=False
    )
    assert parsed == options and options.seeds == (1, 2, 3, 7)


def test_every_option_of_a_study_is_in_its_help(capsys):
    shown = "".join(in_process(capsys, kind, "--help").out for kind in ("ablate", "sweep", "search"))
    for name, _, flag in StudyOptions.flags():
        assert f"--{flag.name or name.replace('_', '-')} " in shown


def test_help_imports_nothing_heavy():
    lines = run("ablate", "--help", PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    assert not {line.rpartition("|")[2].strip() for line in lines} & {"numpy", "pandas", "rich", "filelock"}


def test_a_point_with_a_failed_seed_has_no_value():
    objective = plan_of(objective="accuracy").objective
    assert objective.value([{"accuracy": 70}, {"accuracy": 80}]) == 75
    assert objective.value([{"accuracy": 70}, None]) is None


def test_a_decoders_keys_are_not_those_of_runs_that_read_its_first_token(tmp_path, bert_tiny):
    def by_files_alone(folder):
        return digest({file.name: file_digest(file) for file in model_files(folder)})

    decoder = save_random_model(
        "gpt2", {"n_embd": 4, "n_layer": 1, "n_head": 1, "vocab_size": 9}, [], tmp_path
    )
    assert plan_of().inputs.model(str(decoder))[1] != by_files_alone(decoder)
    assert plan_of().inputs.model(str(bert_tiny))[1] == by_files_alone(bert_tiny)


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


@pytest.mark.usefixtures("lexicon")
def test_toggles_that_do_not_fit_together_are_left_out():
    factorial = plan_of(system="acda", factorial="bundles,hybrid_loss")
    assert [point.variant for point in factorial.points] == ["full", "no_hybrid_loss", "augmentation_only"]
    assert "leaves out no_bundles" in factorial.grid.notes()[0]


def test_a_plain_sweep_does_not_overwrite_the_one_with_extra_trials():
    plain, two, four = (plan_of("sweep", extra_trials=total).load().name for total in (0, 2, 4))
    assert plain != two == four


def test_the_recorded_command_keeps_an_override_that_equals_a_default():
    assert "--seeds 42,43,44" in plan_of(
        study=ROOT / "examples" / "study.toml", seeds="42,43,44"
    ).options.command("ablate")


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
