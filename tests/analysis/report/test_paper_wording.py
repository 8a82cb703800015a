"""What the methods paragraph, the main table and the conclusion say of a study."""

import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from analysis.metrics.counts import Predicted
from analysis.report.prose.citations import Citations
from analysis.report.prose.conclusion import conclusion
from analysis.report.prose.methods_paragraph import methods_paragraph
from analysis.report.tables.main import main_table
from analysis.report.tables.metrics import models_table
from analysis.report.tuned_values import choices
from analysis.statistics.best_runs import ranked_runs
from tests.support import ROOT, save_small_encoder
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import plan_of, pretend
from tests.tuner.without_ray import study

pytestmark = pytest.mark.slow


def test_leaked_rows_and_runs_near_chance_reach_the_conclusion_and_the_paper(small, tmp_path):
    data = shutil.copytree(small["data"], tmp_path / "data")
    train, validation = (pd.read_csv(data / f"{name}.csv") for name in ("train", "validation"))
    pd.concat([train, validation[:7]]).to_csv(data / "train.csv", index=False)
    plan = plan_of(**small | {"data": data, "seeds": "1-3"}, variants="erm,balanced")
    results = pretend(plan, lambda run, _: 0.5 if (run.point.variant, run.seed) == ("erm", 2) else 1)[
        "results"
    ]
    for text in (" ".join(conclusion(results)), " ".join(main_table(results).notes)):
        assert "7 of the 40 rows of validation" in text and "or predict one class: 1 of 6, in " in text
    assert "7 of the 40 rows of validation" in methods_paragraph(results, Citations())


def test_runs_below_chance_are_named_and_are_no_model_to_use_but_have_learnt_something(small):
    plan = plan_of(**small | {"seeds": "1-3"}, variants="erm,balanced")
    results = pretend(plan, lambda run, _: 0.1 if run.point.variant == "balanced" else 1)["results"]
    for text in (" ".join(conclusion(results)), " ".join(main_table(results).notes)):
        assert "below chance" in text and "3 of 6, including all those of balanced" in text
    ranked = ranked_runs(results)
    assert ranked["is_fit"].tolist() == ranked["variant"].eq("erm").tolist()
    assert not results.learnt_nothing(ranked["key"][~ranked["is_fit"]].tolist(), "validation")


def test_copies_of_an_evaluation_row_are_no_further_evidence(small, tmp_path):
    rows = pd.read_csv(small["data"] / "a.csv").drop(columns="id")
    rows.to_csv(tmp_path / "once.csv", index=False)
    pd.concat([rows] * 40).to_csv(tmp_path / "copied.csv", index=False)
    sets = {name: tmp_path / f"{name}.csv" for name in ("once", "copied")}
    plan = plan_of(**small | {"seeds": "1-3"}, variants="erm,balanced", eval=sets, margin=3)
    done = pretend(plan, lambda _, name: 0.9 if name == "validation" else 1)
    for metric in ("accuracy", "worst_group_accuracy", "macro_f1"):
        once, copied = (
            next(v for v in done["verdicts"] if (v["evaluation"], v["metric"]) == (name, metric))
            for name in sets
        )
        assert (copied["verdict"], copied["high"]) == ("not distinguishable", pytest.approx(once["high"]))
    units = done["data"]["once"]["units"]
    assert f"the 1,200 rows of copied count as {units}" in " ".join(conclusion(done["results"]))


def test_the_paper_tells_of_cut_inputs_tuned_values_and_a_set_with_no_groups(small, tmp_path):
    pd.read_csv(small["data"] / "a.csv").drop(columns="group").to_csv(tmp_path / "plain.csv", index=False)
    options = small | {"variants": "erm,balanced", "name": "a", "eval": {"plain": tmp_path / "plain.csv"}}
    study(**options, set={"max_length": 8}, tune={"epochs": [1, 2]})
    # Another value joins the grid, and the report knows of the cut from the stored runs.
    results = study(name="a", out=small["out"], tune={"epochs": [3]})["results"]
    text, taken = methods_paragraph(results, Citations()), choices(results)["erm"]["epochs"]
    assert "epochs from 1, 2, 3" in text and f"were: erm (epochs {taken})" in text
    assert "cut up to 93.8%" in text and "Up to 94% of" in " ".join(main_table(results).notes)
    assert "crossed with its group label; plain has no group labels, and so 2 groups" in text
    assert "cut up to" not in methods_paragraph(study(**options | {"name": "b"})["results"], Citations())


def test_a_tuned_limit_that_lost_cuts_nothing(small):
    results = study(**small, variants="erm", tune={"max_length": [128, 8]})["results"]
    assert str(choices(results)["erm"]["max_length"]) == "128"
    assert "were cut" not in " ".join(conclusion(results))


def test_a_set_that_alone_is_cut_is_named(small, tmp_path):
    rows = pd.read_csv(small["data"] / "a.csv")
    rows.loc[:14, "text"] += " and so on" * 40
    rows.to_csv(tmp_path / "long.csv", index=False)
    options = small | {"variants": "erm", "set": {"max_length": 60}}
    study(**options)
    # The kept model scores the new set.
    results = study(**options, eval={"long": tmp_path / "long.csv"})["results"]
    assert "cut up to 50.0% of the inputs of long." in methods_paragraph(results, Citations())
    assert "Up to 50% of the inputs of long were too long, and were cut." in conclusion(results)


@pytest.mark.parametrize(("best", "is_at_the_edge"), [(1, True), (2, False), (3, True)])
def test_a_tuned_value_at_the_grids_edge_is_in_the_conclusion(tmp_path, best, is_at_the_edge):
    plan = plan_of(variants="full", seeds="1", tune={"epochs": [1, 2, 3]}, out=tmp_path)
    results = pretend(plan, lambda run, _: 1 if run.config.epochs == best else 0.7)["results"]
    assert ("epochs chosen for full is at the grid's edge" in " ".join(conclusion(results))) == is_at_the_edge


def test_the_paper_gives_the_design_and_the_seeds_that_ran(tmp_path):
    def told(kind="ablate", skill=lambda *_: 0.75, **options):
        results = pretend(plan_of(kind, out=tmp_path, **options), skill)["results"]
        return " ".join(
            [methods_paragraph(results, Citations()), *main_table(results).notes, *conclusion(results)]
        )

    def noisy(run, _):
        return {"full": 0.95, "vanilla": 0.5}.get(run.point.variant, 0.7 + run.seed % 3 * 0.15)

    text = told(skill=noisy, name="a", variants="full,vanilla,no_focal", folds=2, seeds="1-3", max_seeds=6)
    assert "Of the seeds 1, 2, 3, 4, 5, 6, in that order, vanilla got 3; full and no_focal got 6." in text
    assert "the seeds that both sides have" in text
    text = told(skill=noisy, name="a", seeds="9")
    assert (
        "with 7 seeds (1, 2, 3, 4, 5, 6, 9)" in text
        and "Seeds were added" not in text
        and "both sides" not in text
    )
    assert "lambda_scales both" in told("sweep", seeds="11", values="0.1,1")
    assert "turned augmentation and multilayer on and off" in told(
        seeds="11", factorial="augmentation,multilayer"
    )
    told("search", name="b", seeds="11,12", trials=2)
    text = told("search", name="b", seeds="13")
    assert (
        "the 2 points of a search. Each has heads" in text and "None" not in text and "error rate" not in text
    )


def test_a_pdf_of_an_earlier_report_is_kept_and_called_old(small, capsys):
    pretend(plan_of(**small, variants="erm", name="a"))
    compiled = small["out"] / "reports" / "a" / "paper.pdf"
    assert "earlier report" not in in_process(capsys, "report", "--out", small["out"]).err
    compiled.write_text("old")
    assert "earlier report" in in_process(capsys, "report", "--out", small["out"]).err
    assert compiled.read_text() == "old"


def test_a_model_is_not_recommended_without_its_doubts(small, tmp_path):
    results = pretend(
        plan_of(**small, variants="erm", eval={"a": small["data"] / "a.csv"}),
        lambda _, rows: 1 if rows == "validation" else 0.5,
    )["results"]
    leaked = results.study.model_copy(
        update={"data": results.study.data.model_copy(update={"overlaps": {"validation": 1}})}
    )
    kept = replace(results, runs=results.runs.assign(kept_model="folder"), study=leaked)
    assert conclusion(kept)[-2].endswith(
        "though it is near chance on a and validation has training rows in it:"
    )


def test_the_methods_paragraph_says_what_was_run(small, tmp_path):
    def told(kind="ablate", **options):
        citations = Citations()
        results = study(kind, **small | {"seeds": "1,2"} | options)["results"]
        return citations.as_plain_text(methods_paragraph(results, citations)), results

    (tmp_path / "hans").mkdir()
    file = shutil.copy(small["data"] / "train.csv", tmp_path / "hans")
    text, _ = told(
        data=file, variants="erm,slow", own_variants={"slow": {"method": "group_dro", "epochs": 9}}
    )
    assert "slow, which is group_dro (dro_step_size 0.1, epochs 9)" in text
    assert re.search(r"For slow, [^.]+ \(Sagawa et al. 2020\)\.", text)
    assert "41 rows of hans for training. Another 7 of its rows" in text and "McCoy" not in text
    text, _ = told(variants="erm,poe")
    assert "a shallow run on 2 training rows" in text
    text, _ = told("search", trials=2)
    assert (
        "learning_rate from 1e-05 to 0.001" in text
        and "learning rate as below" in text
        and "Holm" not in text
    )
    text, results = told(variants="erm,jtt", tune={"jtt_repeats": [2, 5]}, metric="worst_group_accuracy")
    assert (
        "jtt_repeats from 2, 5" in text
        and [row[-1] for row in main_table(results).rows] == ["validation"] * 2
    )


def test_small_groups_and_runs_near_chance_are_found_among_copies(small, tmp_path, capsys):
    pd.concat([pd.read_csv(small["data"] / "a.csv").drop(columns="id")] * 40).to_csv(
        tmp_path / "x.csv", index=False
    )
    options = small | {"variants": "erm", "metric": "worst_group_accuracy", "eval": {"x": tmp_path / "x.csv"}}
    results = study(**options)["results"]
    assert " in x" in capsys.readouterr().err.partition("smallest group has too few rows")[2].split(".")[0]
    assert "4 of 4 groups have under 30 independent rows" in " ".join(conclusion(results))
    labels = results.rows["x"]["label"]
    guesses = labels.where(
        labels.index % 30 < 18, labels.map({"positive": "negative", "negative": "positive"})
    )
    guessing = replace(results, predictions=lambda *_: Predicted.of_all(guesses.to_numpy()))
    assert guessing.flag(results.runs["key"][0], "x") == "near chance"


def test_each_model_has_its_own_notes_and_seeds(small, tmp_path):
    (short := tmp_path / "short").mkdir()
    save_small_encoder("bert", short, [], num_hidden_layers=1, hidden_size=8, max_position_embeddings=8)
    options = small | {"model": [small["model"], short]}
    parts = study(**options, variants="erm")["results"].by_model
    assert ["were cut" in " ".join(main_table(part).notes) for part in parts] == [False, True]

    def skill(run, _):
        is_close = run.point.variant == "balanced" and "short" not in run.config.model
        return 1 - run.seed % 3 / 5 if is_close else 1 if run.point.variant == "erm" else 0.1

    plan = plan_of(**options | {"seeds": "4-6"}, variants="erm,balanced", folds=2, max_seeds=6)
    text = methods_paragraph(pretend(plan, skill)["results"], Citations())
    assert "erm with short got 3;" in text and "and with itself on" in text, text


@pytest.mark.parametrize("given", [{"variants": "group_dro"}, {"set": {"method": "group_dro"}}])
def test_a_search_names_its_method(small, given):
    citations = Citations()
    results = pretend(plan_of("search", **small, **given, trials=2))["results"]
    text = citations.as_plain_text(methods_paragraph(results, citations))
    assert "2 points of a search from group_dro" in text and "(Sagawa et al. 2020)" in text


def test_a_sweep_that_turns_a_part_of_the_system_on_names_the_system(tmp_path):
    results = pretend(plan_of("sweep", variants="erm", values="0,0.5", seeds="1", out=tmp_path))["results"]
    assert all(
        text in methods_paragraph(results, Citations()) for text in ("is MLA-CI", "lambda_scales both")
    )


def test_a_tuned_field_with_no_effect_on_the_winner_was_not_chosen(tmp_path):
    plan = plan_of(
        variants="full", seeds="1", tune={"focal_loss": [True, False], "focal_gamma": [1, 2]}, out=tmp_path
    )
    results = pretend(plan, lambda run, _: 0.6 if run.config.focal_loss else 1)["results"]
    assert "full (focal_loss false)" in methods_paragraph(results, Citations())
    assert "edge" not in " ".join(conclusion(results))


def test_the_first_set_that_has_the_primary_metric_is_the_headline(tmp_path):
    sets = {"partial": ROOT / "tests/trainables/data/cases/one_condition_missing.csv"}
    plan = plan_of(variants="full,vanilla", metric="content_effect", eval=sets, out=tmp_path)
    assert conclusion(pretend(plan)["results"])[0].startswith("On validation")


def test_every_set_with_small_groups_is_named(small):
    results = pretend(plan_of(**small, variants="erm", eval={n: small["data"] / f"{n}.csv" for n in "ab"}))[
        "results"
    ]
    notes = " ".join(main_table(results, ["worst_group_accuracy"]).notes)
    assert all(f"On {name} the worst group means little" in notes for name in ("a", "b", "validation"))


def test_score_names_the_worst_group(tmp_path, capsys):
    rows = pd.DataFrame(
        {"id": range(5), "label": list("aabbb"), "group": list("xxxyy"), "pred": list("aabba")}
    )
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    said = in_process(capsys, "score", file, file).err
    assert "Worst group: b × y, of size 2." in said and "3 of 3 groups have under 30 rows" in said


def test_a_text_with_two_labels_hides_no_run_that_predicts_one_class(small, tmp_path):
    rows = pd.DataFrame(
        {"text": [f"text {number // 2}" for number in range(40)], "label": ["positive", "negative"] * 20}
    )
    rows.to_csv(tmp_path / "x.csv", index=False)
    results = pretend(plan_of(**small, variants="erm", eval={"x": tmp_path / "x.csv"}))["results"]
    constant = replace(results, predictions=lambda *_: Predicted.of_all(rows["label"].to_numpy()[[0] * 40]))
    assert constant.flag(results.runs["key"][0], "x") == "predicts one class"


def test_the_table_of_encoders_tells_them_and_their_machines_apart(small, tmp_path, capsys):
    models = [tmp_path / name / "final" for name in ("one", "two")]
    for depth, folder in enumerate(models, start=1):
        folder.mkdir(parents=True)
        save_small_encoder("bert", folder, [], num_hidden_layers=depth, hidden_size=8)
    results = pretend(plan_of(**small | {"model": models}, variants="erm"))["results"]
    table = models_table(replace(results, machines=results.machines.assign(device=["cpu", "cuda"])))
    assert [row[0] for row in table.rows] == ["one/final", "two/final"]
    assert "different devices" in " ".join(table.notes)
    in_process(capsys, "report", "--out", small["out"], "--print-as", "one/final=Shallow")
    assert "| Shallow |" in next(small["out"].glob("reports/*/tables/models.md")).read_text()


@pytest.mark.parametrize(
    ("model", "cited"),
    [
        ("bert-base-uncased", "Devlin"),
        ("FacebookAI/roberta-base", "Liu"),
        ("microsoft/deberta-v3-base", "He et al. 2023"),
        ("sentence-transformers/all-MiniLM-L6-v2", "Wang"),
        ("someone/bert-base-uncased", None),
    ],
)
def test_an_encoder_is_cited_by_its_name_on_the_hub(model, cited):
    citations = Citations()
    text = citations.as_plain_text(citations.of_model(model))
    assert cited in text if cited else not text
