"""Named studies, conclusions, tables for a paper, comparisons, and a store's upkeep."""

import csv
import json
import math
import shlex
import shutil
from unittest import mock

import pandas as pd
import pytest

from analysis.report.prose.conclusion import conclusion
from analysis.report.prose.next_steps import ShellLine
from analysis.report.render.latex import latex_table
from analysis.report.tables.main import main_table
from search_spaces import InputError
from tests.support import MLACI, ROOT, generated, save_small_encoder
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import Killed, plan_of, pretend
from tests.tuner.without_ray import study
from tuner import __version__
from tuner.console.results import show_conclusion, show_results
from tuner.console.terminal import Terminal
from tuner.store import merging
from tuner.store.outcome import Outcome
from tuner.store.results import results_of
from tuner.store.store import Store

pytestmark = pytest.mark.slow

SKILLS = {"full": 0.75, "no_augmentation": 0.5, "no_adversarial": 0.97}


def skill(run, _):
    return SKILLS.get(run.point.variant, 0.75)


@pytest.fixture(autouse=True)
def no_mlflow(monkeypatch):
    monkeypatch.setattr("tuner.commands.upkeep.Mirror", mock.MagicMock())


@pytest.fixture(scope="module")
def ablation(tmp_path_factory):
    out, variants = tmp_path_factory.mktemp("ablation"), [*SKILLS, "no_focal", "aug_multilayer_only"]
    return pretend(
        plan_of(variants=variants, folds=2, seeds="1-4", name="my 5%_study & co", out=out), skill
    ) | {"out": out}


def test_the_conclusion_says_what_the_verdicts_do_and_its_command_runs(ablation, tmp_path, capsys):
    lines = conclusion(ablation["results"])
    assert [line.partition(" (")[0] for line in lines[1:6]] == [
        "Better: no_adversarial",
        "Worse: no_augmentation",
        "Not distinguishable, and so still open: no_focal",
        "So, beside the other parts, augmentation helps.",
        "So, beside the other parts, adversary_lambda hurts.",
    ]
    assert "held_out, 960 rows in 2 folds" in lines[0] and "is no_adversarial" in lines[-2]
    small = pretend(plan_of(variants="full,no_focal", name="a", out=tmp_path))["results"]
    (command,) = (line for line in conclusion(small) if isinstance(line, ShellLine))
    assert "in 5 folds" in in_process(capsys, *shlex.split(command)[1:], "--dry-run").err
    alone = " ".join(
        conclusion(pretend(plan_of(variants=list(SKILLS), seeds="1", out=tmp_path), skill)["results"])
    )
    assert "no verdict" in alone and "--seeds 1-5" in alone and "Better" not in alone


def test_the_terminal_fits_80_columns_and_cuts_nothing(ablation, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    show_results(ablation["results"], Terminal(is_verbose=True))
    shown = capsys.readouterr().out
    assert max(map(len, shown.splitlines())) <= 80 and "…" not in shown
    for row in main_table(ablation["results"], ["accuracy", "score"]).rows:
        assert all(
            any(line.startswith(row[0]) and cell in line for line in shown.splitlines()) for cell in row[1:]
        )
    show_conclusion(ablation["results"], Terminal())
    assert "Better: no_adversarial" in capsys.readouterr().out


def test_the_main_table_and_its_latex(ablation):
    table = main_table(ablation["results"], ["accuracy", "content_effect"])
    assert table.spans == ["", "held_out", "held_out", ""]
    assert main_table(ablation["results"]).header[-2:] == ["Content effect", "Steps"]
    assert [(row[1].mark, row[1].is_best) for row in table.rows[:3]] == [
        ("", False),
        ("▼", False),
        ("▲", True),
    ]
    lowest = min(table.rows, key=lambda row: row[2].parts["mean"])
    assert lowest[2].is_best
    latex = latex_table(table, "tab:x")
    assert all(
        part in latex
        for part in (r"\label{tab:x}", r"\bfseries", r"$\uparrow$ better than full", r"$\pm$ is the")
    )


def test_a_report_has_numbers_in_csv_and_no_path_in_latex(ablation, capsys):
    printed = ["--print-as", "full=MLA-CI", "--print-as", "held_out=Held out"]
    in_process(
        capsys, "report", ablation["study"], "--out", ablation["out"], "--metrics", "accuracy,mcc", *printed
    )
    folder = ablation["out"] / "reports" / "my 5%_study & co"
    main = pd.read_csv(folder / "tables" / "main.csv").set_index("Variant")
    verdict = next(v for v in ablation["verdicts"] if (v["variant"], v["metric"]) == ("no_focal", "mcc"))
    assert main.loc["no_focal", "Held out: MCC low"] == pytest.approx(verdict["low"], abs=1e-3)
    assert main.loc["MLA-CI", "Held out: Accuracy deviation"] > 0
    for file in folder.glob("tables/*.csv"):
        with file.open(encoding="utf-8-sig") as lines:
            assert not [cell for row in csv.reader(lines) for cell in row if "±" in cell]
    latex = "".join(
        file.read_text("utf-8") for file in [*folder.glob("tables/*.tex"), folder / "methods.tex"]
    )
    assert str(ablation["out"]) not in latex and "google/" not in latex
    methods, bib = (folder / "methods.txt").read_text("utf-8"), (folder / "references.bib").read_text()
    for fact in (
        "960 synthetic rows",
        "2 stratified folds",
        "learning rate 0.0003",
        "4 seeds",
        "Holm",
        "The 40 runs",
        "0.7 minutes",
    ):
        assert fact in methods
    assert "aravind2026" in bib and "turc2019" in bib and "sagawa" not in bib
    assert (
        "Unknown name"
        in in_process(capsys, "report", "--out", ablation["out"], "--print-as", "ful=x", status=2).err
    )


def test_a_named_study_grows_and_loses_nothing(tmp_path):
    generated(MLACI).train[:40].to_csv(tmp_path / "extra.csv")
    pretend(
        plan_of(
            name="a",
            variants="full,vanilla",
            seeds="1,2",
            eval={"extra": tmp_path / "extra.csv"},
            out=tmp_path,
        )
    )
    grown = pretend(plan_of(name="a", variants="no_focal", seeds="3", out=tmp_path))
    assert (grown["study"], grown["trained"], grown["reused"]) == ("a", 5, 4)
    assert all("extra" in run["metrics"] for run in grown["runs"])
    assert len(list(tmp_path.glob("studies/*"))) == 1


def test_a_named_study_keeps_the_seeds_that_it_grew_to_and_gains_no_defaults(tmp_path):
    def seeds(**options):
        runs = pretend(
            plan_of(name="a", out=tmp_path, **options),
            lambda run, _: 0.6 + run.seed % 3 * 0.15 * (run.point.variant == "full"),
        )["runs"]
        assert {run["variant"] for run in runs} == {"full", "vanilla"}
        return {run["seed"] for run in runs}

    assert seeds(variants="full,vanilla", seeds="1-3", max_seeds=6) == seeds() == set(range(1, 7))
    assert seeds(seeds="42") == {*range(1, 7), 42}


def test_the_name_alone_continues_a_study_and_finds_its_model(small, tmp_path, capsys, monkeypatch):
    rows = pd.read_csv(small["data"] / "validation.csv").rename(columns={"text": "My text"})
    monkeypatch.chdir(tmp_path)
    rows.to_csv("rows.csv")
    study(
        **small | {"data": "rows.csv"},
        name="a",
        variants="erm",
        column={"text": "My text"},
        metric="worst_group_accuracy",
    )
    assert "smallest group has too few rows" in capsys.readouterr().err
    monkeypatch.chdir(small["out"])
    grown = study(name="a", seeds="2", out=small["out"])
    said = conclusion(grown["results"])
    assert (grown["trained"], grown["reused"]) == (1, 1)
    predicted = in_process(
        capsys, "predict", "a", tmp_path / "rows.csv", "--output", "a.csv", "--out", small["out"]
    )
    assert "text from 'My text'" in predicted.err and "No model is fit to use." in predicted.err
    assert "the worst group means little" in said[1] and said[-2].startswith("No model is fit to use.")
    exported = in_process(capsys, "export", "a:erm", tmp_path / "stock", "--out", small["out"])
    card = (tmp_path / "stock" / "README.md").read_text()
    assert "| Worst group |" in card and all("No model is fit" in text for text in (card, exported.err))
    in_process(capsys, "prune", "a", "--out", small["out"])
    assert "has no kept model" in in_process(capsys, "export", "a", "x", "--out", small["out"], status=2).err
    assert "--system classify" in in_process(capsys, "ablate", "--data", tmp_path / "rows.csv", status=2).err


def test_a_name_stands_for_what_a_command_leaves_out(small, tmp_path, capsys):
    rows, file = pd.read_csv(small["data"] / "validation.csv"), tmp_path / "rows.csv"
    rows.rename(columns={"text": "My text"}).to_csv(file)
    first = {"data": file, "column": {"text": "My text"}, "metric": "mcc", "set": {"dropout": 0.2}}
    pretend(plan_of(**small | first, name="films", variants="erm"))
    named = {"name": "films", "out": small["out"]}
    for again in ({"data": file}, {"system": "classify", "metric": "mcc"}, {"set": {"epochs": 2}}):
        assert pretend(plan_of(**named, **again))["reused"] == 1
    with pytest.raises(InputError, match=r"different settings: epochs was 2 and is 4\. Give"):
        pretend(plan_of(**named, set={"epochs": 4}))
    with pytest.raises(InputError, match="--metric was mcc and is accuracy"):
        pretend(plan_of(**named, system="classify", data=file))
    mistyped = in_process(
        capsys, "ablate", "--name", "film", "--seeds", "1", "--dry-run", "--out", small["out"]
    )
    assert "Did you mean 'films'?" in mistyped.err
    assert "--set epochs=VALUE" in in_process(capsys, "ablate", "--epochs", "3", status=2).err


def test_compare_tells_of_other_rows_and_of_a_tuned_side(small, tmp_path, capsys):
    data = shutil.copytree(small["data"], tmp_path / "data")
    options = small | {"data": data, "variants": "erm", "seeds": "1,2"}
    pretend(plan_of(**options, name="a"))
    (data / "train.csv").write_text((data / "train.csv").read_text().replace("film", "play"))
    pretend(plan_of(**options, name="b", tune={"epochs": [1, 2]}))
    found = json.loads(in_process(capsys, "compare", "a", "b", "--out", small["out"], "--json").out)
    assert "the training rows" in found["differences"]["b:erm"] and found["verdicts"][0]["optimistic"]


def test_a_named_sweep_keeps_its_values_and_optunas_points(tmp_path):
    first = pretend(plan_of("sweep", name="a", values="0,1", seeds="1", extra_trials=1, out=tmp_path))
    grown = pretend(plan_of("sweep", name="a", values="1.0,2", seeds="2", out=tmp_path))
    assert {run["key"] for run in first["runs"]} < {run["key"] for run in grown["runs"]} and len(
        grown["runs"]
    ) == 8


@pytest.mark.parametrize(
    ("options", "difference"),
    [
        ({"set": {"epochs": 1}}, "epochs was 4 and is 1"),
        ({"folds": 2}, "--folds was not given and is 2"),
        ({"system": "acda", "variants": "baseline"}, "--system was mlaci and is acda"),
        ({"data": "rows.csv"}, r"training rows were generated.*and are rows.csv"),
        ({"tune": {"epochs": [1, 2]}}, "epochs was 4"),
        ({"name": "A"}, "has a study 'a'"),
        *(
            ({"name": name}, "a name is a folder's")
            for name in ("../x", "a/b", "a:b", ".a", "", "a" * 101, "a\nb")
        ),
    ],
)
def test_a_name_is_refused_for_another_study(tmp_path, monkeypatch, options, difference):
    monkeypatch.chdir(tmp_path)
    generated(MLACI).train.to_csv("rows.csv")
    pretend(plan_of(name="a", variants="full", seeds="1"))
    with pytest.raises(InputError, match=difference):
        pretend(plan_of(**{"name": "a", "variants": "full", "seeds": "1"} | options))


def test_compare_agrees_with_a_studys_own_verdicts(ablation, capsys):
    name, own = ablation["study"], [v for v in ablation["verdicts"] if v["variant"] == "no_augmentation"]
    done = in_process(capsys, "compare", name, f"{name}:no_augmentation", "--out", ablation["out"], "--json")
    fields = ("evaluation", "metric", "difference", "low", "high")
    assert [[v[f] for f in fields] for v in json.loads(done.out)["verdicts"]] == [
        [v[f] for f in fields] for v in own
    ]
    assert "augmentation: true against false" in done.err


def test_compare_pairs_two_systems_by_their_rows_whatever_the_order_and_spelling(tmp_path, capsys):
    dataset = generated(MLACI)
    dataset.train[:300].to_csv(tmp_path / "ours.csv")
    for name, rows in (("theirs", dataset.train[:300][::-1]), ("train", dataset.train[300:])):
        spelt = rows["label"].map({True: "Follows", False: "Does not"})
        pd.DataFrame({"text": rows["syllogism"], "label": spelt}).to_csv(tmp_path / f"{name}.csv")
    pretend(
        plan_of(name="a", variants="full", eval={"x": tmp_path / "ours.csv"}, out=tmp_path), lambda *_: 0.6
    )
    other = {
        "system": "classify",
        "data": tmp_path / "train.csv",
        "variants": "erm",
        "seeds": "7-9",
        "out": tmp_path,
    }
    theirs = pretend(plan_of(name="b", eval={"y": tmp_path / "theirs.csv"}, folds=2, **other), lambda *_: 1.0)
    done = in_process(capsys, "compare", "a", "b", "--out", tmp_path, "--json")
    verdict = json.loads(done.out)["verdicts"][0]
    assert [verdict[name] for name in ("evaluation", "variant", "reference", "verdict")] == [
        "x",
        "b:erm",
        "a:full",
        "better",
    ]
    assert verdict["difference"] == pytest.approx(40, abs=4) and theirs["failed"] == 0
    assert "system: mlaci against classify" in done.err
    pretend(plan_of(name="c", **other))
    assert (
        "shares no evaluation set" in in_process(capsys, "compare", "a", "c", "--out", tmp_path, status=2).err
    )


def test_compare_counts_the_units_of_both_sides_in_either_order(small, tmp_path, capsys):
    rows = {"text": range(480), "label": ["x", "y"] * 240, "doc": [number // 40 for number in range(480)]}
    pd.DataFrame(rows).to_csv(tmp_path / "docs.csv", index=False)
    options = small | {"data": tmp_path / "docs.csv", "seeds": "1-3", "variants": "erm", "folds": 3}
    pretend(plan_of(**options, name="a"), lambda *_: 0.9)
    pretend(plan_of(**options, name="b", fold_by="doc"), lambda *_: 0.78)
    one, other = (
        json.loads(in_process(capsys, "compare", *names, "--out", small["out"], "--json").out)
        for names in ("ab", "ba")
    )
    assert one["verdicts"][0]["low"] == pytest.approx(-other["verdicts"][0]["high"])
    assert one["differences"] == {"b:erm": ["fold_by: none against doc"]}


def test_compare_takes_each_models_own_best_point(small, tmp_path, capsys):
    (other := tmp_path / "second").mkdir()
    save_small_encoder("bert", other, [], num_hidden_layers=1, hidden_size=4)

    def opposite(run, _):
        share = math.log10(run.config.learning_rate / 1e-5) / 2
        return share if run.config.model == str(other) else 1 - share

    options = small | {"model": [small["model"], other], "seeds": "1,2"}
    runs = pretend(plan_of("search", **options, trials=3, name="a"), opposite)["results"].runs
    best = runs.loc[runs.groupby("model", sort=False)["objective"].idxmax(), "variant"].tolist()
    (verdict, *_) = json.loads(in_process(capsys, "compare", "a", "a", "--out", small["out"], "--json").out)[
        "verdicts"
    ]
    assert best[0] != best[1] and best[0] in verdict["reference"] and best[1] in verdict["variant"]


def test_a_merged_study_shows_no_figure_of_runs_that_were_not_taken(tmp_path, capsys, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    options, ours = {"system": "weighting:SYSTEM", "seeds": "1,2", "folds": 2}, tmp_path / "ours"
    pretend(plan_of(**options, name="a", out=ours), lambda *_: 1)
    pretend(plan_of(**options, name="b", out=tmp_path / "theirs"), lambda *_: 0.6)
    in_process(capsys, "merge", tmp_path / "theirs", "--out", ours)

    def stored(name):
        return results_of(Outcome(Store(ours), Store(ours).study(name)))

    assert not stored("a").warnings and conclusion(stored("b"))[0].startswith("Out of date")
    assert "shortcut_gap" not in stored("b").scored() and set(
        stored("b").scored("validation")["shortcut_gap"]
    ) == {0}
    assert pretend(plan_of(name="b", out=ours))["trained"] == 0
    assert not stored("b").warnings and set(stored("b").scored()["shortcut_gap"]) == {0}


def test_merging_again_loses_neither_sides_changes(small, tmp_path):
    ours, theirs = (Store(tmp_path / name) for name in ("ours", "theirs"))

    def merged():
        return merging.merge_stores(ours, theirs).studies.get("a")

    pretend(plan_of(**small | {"out": ours.root}, variants="erm", name="a"))
    pretend(plan_of(**small | {"out": theirs.root}, variants="erm", name="a", metric="mcc"))
    copy = merged()
    pretend(plan_of(name="a", seeds="2", out=theirs.root))
    assert merged() == copy and ours.study(copy).question.seeds == [1, 2]
    pretend(plan_of(name=copy, margin=2, out=ours.root))
    pretend(plan_of(name="a", seeds="3", out=theirs.root))
    assert [merged(), merged()] == [f"{copy}-2", None]
    assert (ours.study(copy).question.margin, ours.study(f"{copy}-2").question.seeds) == (2, [1, 2, 3])


def test_two_halves_merged_give_the_whole_studys_verdicts(tmp_path, capsys, monkeypatch):
    def run(seeds, out):
        return pretend(plan_of(variants=list(SKILLS), seeds=seeds, name="a", out=tmp_path / out), skill)

    whole, _, theirs = run("1-4", "whole"), run("1,2", "ours"), run("2-4", "theirs")
    changed = tmp_path / "theirs" / "runs" / theirs["runs"][0]["key"] / "evaluations"
    shutil.rmtree(changed)
    shutil.copytree(changed.parents[1] / theirs["runs"][1]["key"] / "evaluations", changed)
    merge, copies = ["merge", tmp_path / "theirs", "--out", tmp_path / "ours", "--json"], iter(range(7))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(
            merging.shutil, "copyfile", lambda *paths, copy=shutil.copyfile: (next(copies), copy(*paths))
        )
        in_process(capsys, *merge)
    done = in_process(capsys, *merge)
    merged = json.loads(done.out)
    assert merged["different"] == [theirs["runs"][0]["key"]] and "Differs: full, seed 2" in done.err
    assert len(merged["added"]) == 4 and merged["studies"]["a"].startswith("a-from-")
    assert json.loads(in_process(capsys, *merge).out)["studies"] == {}
    joined = run("1-4", "ours")
    assert (joined["trained"], joined["verdicts"]) == (0, whole["verdicts"])


def test_prune_lists_first_and_spares_records_and_others_models(small, capsys):
    out = small["out"]
    runs = study(**small, variants="erm,balanced,jtt", name="a")["runs"]
    study(**small, variants="erm", name="b")
    (out / "set-aside" / "old").mkdir(parents=True)

    def disk():
        return json.loads(in_process(capsys, "status", "a", "--out", out, "--json").out)["studies"][0][
            "disk_bytes"
        ]

    def results():
        return {
            file: file.read_bytes()
            for pattern in ("*/record.json", "*/evaluations/*")
            for file in out.glob(f"runs/{pattern}")
        }

    before, size = results(), disk()
    listed = in_process(capsys, "prune", "a", "--out", out, "--dry-run").out
    assert listed.count("a model of a") == 3 and "b wants them too" in listed and disk() == size
    assert "a model of" not in in_process(capsys, "prune", "a:erm", "--out", out, "--dry-run").out
    assert in_process(capsys, "prune", "b", "a:jtt", "--out", out, "--dry-run").out.count("a model of") == 1
    in_process(capsys, "prune", "--out", out)
    assert disk() == size and not (out / "cache").exists() and not (out / "set-aside").exists()
    freed = json.loads(in_process(capsys, "prune", "a", "--out", out, "--json").out)["bytes"]
    assert [str(folder) for folder in out.glob("runs/*/model")] == [
        runs[0]["model"]
    ] and disk() == size - freed
    in_process(capsys, "prune", runs[0]["model"], "--out", out)
    assert not list(out.glob("runs/*/model")) and results() == before
    assert "Unknown study" in in_process(capsys, "prune", small["data"] / "model", "--out", out, status=2).err
    assert study(**small, variants="erm,balanced,jtt", name="a")["trained"] == 0


def test_an_interrupted_studys_conclusion_says_how_to_finish(tmp_path, capsys):
    with pytest.raises(Killed):
        pretend(plan_of(variants="full,vanilla", name="a", out=tmp_path), most=4)
    moved = shutil.copytree(tmp_path, tmp_path.with_name("moved"))
    in_process(capsys, "report", "a", "--out", moved)
    page = (moved / "reports" / "a" / "index.html").read_text("utf-8")
    assert "To finish the study" in page and f"--out {moved}" in page and f"--out {tmp_path}" not in page


def test_the_version(capsys):
    assert (
        in_process(capsys, "--version").out
        == in_process(capsys, "ablate", "--version").out
        == f"debias-tune {__version__}\n"
    )
