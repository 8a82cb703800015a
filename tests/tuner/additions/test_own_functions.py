"""What a user's loss and a user's training function are given, and what is made of their answers."""

import importlib
import sys
import uuid
from collections import defaultdict
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from analysis.statistics.best_runs import ranked_runs
from search_spaces import InputError
from tests.tuner.without_ray import study
from trainables.files import read_json_lines
from trainables.producers.function import _order_of
from tuner.planning import systems
from tuner.planning.own_functions import own_function

OPENING = """import numpy as np, pandas as pd, torch
SEEN = __import__("sys").seen_by[__name__]
"""
# By module, what a user's function has noted. Its own globals end with its run.
SEEN_BY = defaultdict(list)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    name = f"mine_{uuid.uuid4().hex}"

    def write(source):
        """As if Python were started again."""
        (tmp_path / f"{name}.py").write_text(OPENING + source)
        sys.modules.pop(name, None)
        systems._digests_at_import.clear()
        SEEN_BY[name].clear()
        return name

    monkeypatch.setattr(sys, "seen_by", SEEN_BY, raising=False)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return write


def of(kind, module, **options):
    return {"variants": "mine", "add": {"mine": f"{kind}:{module}:f"}} | options


def test_a_function_sees_no_judged_label_and_its_global_draws_follow_the_seed(small, write):
    module = write("""
def f(train, sets):
    SEEN.append((list(train), {name: list(rows) for name, rows in sets.items()}, len(train)))
    return {name: np.random.choice(train["label"], len(rows)) for name, rows in sets.items()}
""")
    options = small | of("function", module, seeds="1,2", eval={"a": small["data"] / "a.csv"})
    found = [[each["metrics"] for each in study(**options | {"out": out})["runs"]] for out in ("one", "two")]
    unlabelled = ["id", "text"]
    assert SEEN_BY[module][0] == (
        ["id", "text", "label", "group"],
        {"validation": unlabelled, "a": unlabelled},
        48,
    )
    assert found[0] == found[1] and found[0][0] != found[0][1]


def test_nothing_at_the_top_of_a_users_files_carries_over_to_another_run(small, write, tmp_path):
    helper = f"helper_{uuid.uuid4().hex}"
    (tmp_path / f"{helper}.py").write_text("CALLS = []")
    module = write(f"""
MODEL = dict()
def f(train, sets):
    import {helper}
    SEEN.append(len(MODEL) + len({helper}.CALLS))
    {helper}.CALLS.append(MODEL.update(zip(train["text"], train["label"])))
    return dict((name, [MODEL.get(text, "negative") for text in rows["text"]]) for name, rows in sets.items())
def g(output, batch):
    SEEN.append(-MODEL.setdefault("steps", 0))
    MODEL["steps"] += 1
    return output.logits.square().mean()
""")
    study(**small | of("function", module, folds=3))
    assert SEEN_BY[module] == [0, 0, 0]
    study(**small | {"variants": "mine", "add": {"mine": f"loss:{module}:g"}, "seeds": "1,2"})
    assert SEEN_BY[module][3:] == [0, -1, -2, -3] * 2


@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_helper_in_another_folder_is_imported_anew_and_is_in_the_key(small, write, tmp_path, is_lazy):
    helper = tmp_path / "src" / f"helper_{uuid.uuid4().hex}.py"
    helper.parent.mkdir()
    helper.write_text("CALLS = []")
    importing = f"import sys; sys.path.insert(0, 'src'); import {helper.stem} as helper"
    source = f"""
{"" if is_lazy else importing}
def f(sets):
    {importing if is_lazy else ""}
    SEEN.append(len(helper.CALLS))
    helper.CALLS.append(1)
    return dict(validation=["negative"] * 40)
"""
    module = write(source)
    assert study(**small | of("function", module, seeds="1,2"))["trained"] == 2 and SEEN_BY[module] == [0, 0]
    helper.write_text("CALLS = [0]")
    assert study(**small | of("function", write(source), seeds="1,2"))["trained"] == 2


def test_code_that_is_edited_during_a_study_is_not_stored_under_the_old_key(small, write):
    module = write("""
def f(sets):
    with open(__file__, "a") as file:
        file.write("EDITED = True")
    return {"validation": ["negative"] * 40}
""")
    first, second = study(**small | of("function", module, seeds="1,2"))["runs"]
    assert first["status"] == "done" and "has changed since the study began" in second["error"]


def test_neither_ids_nor_order_tell_a_function_the_classes_of_files_in_folders(small, write, tmp_path):
    for split, label, number in product(("train", "validation"), ("bad", "good"), range(20)):
        (folder := tmp_path / "folders" / split / label).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(uuid.uuid4().hex)
    module = write("""
def f(sets):
    SEEN.extend(sets["validation"]["id"])
    return {"validation": ["bad"] * 20 + ["good"] * 20}
""")
    (done,) = study(**small | of("function", module, data=tmp_path / "folders"))["runs"]
    assert list(range(40)) == SEEN_BY[module] and 25 < done["metrics"]["validation"]["accuracy"] < 75


def test_validation_does_not_judge_a_function_that_takes_it(small, write, capsys):
    module = write("""
def f(validation, sets):
    known = dict(zip(validation["text"], validation["label"]))
    return {name: [known.get(text, "positive") for text in rows["text"]] for name, rows in sets.items()}
""")
    options = small | of("function", module, variants="erm,mine", seeds="1,2")
    assert {v["verdict"] for v in study(**options)["verdicts"]} == {"no verdict"}
    assert "This study will give no verdict" in capsys.readouterr().err
    verdicts = study(**options, eval={"a": small["data"] / "a.csv"})["verdicts"]
    assert {(v["evaluation"], v["low"] is None) for v in verdicts if v["metric"] == "accuracy"} == {
        ("a", False),
        ("validation", True),
    }


def test_its_source_and_settings_are_in_its_key_and_the_studys_model_is_not(small, write):
    source = "def f(sets, answer='positive', epochs=7):\n    SEEN.append(epochs)\n"
    source += "    return {name: [answer] * len(rows) for name, rows in sets.items()}\n"
    module = write(source)
    options = small | of("function", module)
    assert study(**options)["trained"] == 1 and SEEN_BY[module] == [7]
    assert study(**options | {"model": None}, set={"learning_rate": 1, "answer": "positive"})["trained"] == 0
    assert study(**options, set={"epochs": 3})["trained"] == 1 and SEEN_BY[module] == [7, 3]
    write(source + "# A comment.")
    assert study(**options)["trained"] == 0
    write(source + "pass")
    assert study(**options)["trained"] == 1


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("__import__('sys').exit(2)", "called exit(2)"),
        ("['positive'] * n", "must return a dict with 'validation', not list"),
        ("{'validation': ['positive'] * 3}", "returned 3 predictions for 40 rows"),
        ("{'validation': [0, 1] * 20}", "never by position"),
        ("{'validation': [None] * n}", "never by position"),
        ("{'validation': np.full((n, 2), 0.5)}", "a data frame with each class's probabilities"),
        ("{'validation': pd.DataFrame(np.full((n, 2), 0.5))}", "columns with no names"),
        ("{'validation': pd.DataFrame({'positive': [2.0] * n, 'negative': -1.0})}", "not probabilities"),
        ("{'validation': pd.Series(['positive'] * n)[::-1]}", "another order"),
    ],
)
def test_a_wrong_answer_fails_that_run_alone_with_the_cause(small, write, returned, cause):
    module = write(f"def f(sets, n=40):\n    return {returned}")
    mine, other = study(
        **small
        | of(
            "function",
            module,
            add={"mine": f"function:{module}:f", "other": "function:tfidf:fit_and_predict"},
        )
    )["runs"]
    assert cause in mine["error"] and other["status"] == "done"


def test_probabilities_are_taken_by_their_columns_names(small, write):
    module = write(
        "def f(sets):\n    return {'validation': pd.DataFrame({'Positive': [0.9] * 40, 'Negative': 0.1})}"
    )
    results = study(**small | of("function", module))["results"]
    assert set(results.predictions(results.runs["key"][0], "validation").labels) == {"positive"}


@pytest.mark.parametrize(
    ("call", "reads"),
    [("aid.weights", True), ("weights", True), ("aid.Weigher().of", True), ("aid.size", False)],
)
def test_groups_that_a_neighbouring_module_reads_count_as_read(write, tmp_path, call, reads):
    helpers = f"helpers_{uuid.uuid4().hex}"
    (tmp_path / f"{helpers}.py").write_text("""
COLUMN = "group"
def weights(rows): return rows[COLUMN]
def size(rows): return len(rows)
class Weigher:
    def of(self, rows): return rows.group
""")
    module = write(
        f"import {helpers} as aid\nfrom {helpers} import weights\ndef f(train, sets): {call}(train)"
    )
    assert own_function("function", f"{module}:f", ["group"]).names_the_groups == reads


def test_a_study_says_how_a_loss_s_labels_are_numbered(small, write, tmp_path, capsys):
    rows = pd.read_csv(small["data"] / "train.csv").assign(label=["usual"] * 36 + ["rare"] * 12)
    rows.to_csv(tmp_path / "skewed.csv", index=False)
    module = write(
        "def f(output, batch): SEEN.extend(batch.columns['label'].tolist()); return output.logits.sum()"
    )
    study(**small | of("loss", module, data=tmp_path / "skewed.csv"))
    assert "the label 0 is rare, 1 is usual." in capsys.readouterr().err and np.mean(SEEN_BY[module]) > 0.5


def test_a_loss_that_names_the_groups_gets_them_and_the_table_says_so(small, write):
    module = write("""
def groups(batch):
    return batch.columns["group"]
def f(output, batch):
    SEEN.extend(groups(batch).tolist())
    return output.logits.square().mean()
def g(output, batch):
    return output.logits.square()
""")
    summary = study(
        **small | of("loss", module, add={"mine": f"loss:{module}:f", "rows": f"loss:{module}.py:g"})
    )
    assert len(set(SEEN_BY[module])) == 4
    assert [point.groups_used for point in summary["results"].study.points] == [["training"], []]
    assert "mean loss as a tensor, not a tensor of shape (32, 2)" in summary["runs"][1]["error"]


def test_a_loss_s_setting_cannot_change_the_training_around_it(small, write):
    with pytest.raises(InputError, match="`dropout` cannot be the name of its setting"):
        study(**small | of("loss", write("def f(output, batch, dropout=0.5): ...")))


def test_a_confident_functions_auroc_is_that_of_the_probabilities_it_gave(small, write):
    module = write("""
def f(sets):
    odds = np.logspace(-15, -8, len(sets["validation"]))
    return {"validation": pd.DataFrame({"negative": 1 - odds, "positive": odds})}
""")
    (done,) = study(**small | of("function", module))["runs"]
    is_positive = pd.read_csv(small["data"] / "validation.csv")["label"] == "positive"
    expected = 100 * roc_auc_score(is_positive, range(len(is_positive)))
    assert expected != 50 and done["metrics"]["validation"]["auroc"] == pytest.approx(expected)


def test_answers_that_are_indexed_by_id_are_matched_by_it(small, write):
    module = write("""
def f(sets):
    rows = sets["validation"]
    answers = pd.Series(np.resize(["positive", "negative", "negative"], len(rows)), pd.Index(rows["id"]))
    return {"validation": answers.sort_index(ascending=False)}
""")
    (done,) = study(**small | of("function", module))["runs"]
    lines = read_json_lines(Path(done["predictions"]["validation"]))
    assert [line["prediction"] == "positive" for line in lines] == [at % 3 == 0 for at in range(len(lines))]


@pytest.mark.parametrize(
    ("index", "ids", "order"),
    [
        (pd.Index(["a", "b", "c"]), ["c", "a", "b"], [2, 0, 1]),
        (pd.Index([0, 1, 2], name="id"), [2, 0, 1], [2, 0, 1]),
        (pd.Index([0, 1, 2]), [2, 0, 1], None),
        (pd.Index([4, 9, 70], name="id"), ["70", "4", "9"], [2, 0, 1]),
        (pd.Index([4, 9, 70]), ["70", "4", "9"], [2, 0, 1]),
        (pd.Index([4, 9, 70], name="id"), ["070", "004", "009"], None),
        (pd.Index([4, 9, 70]), ["070", "004", "009"], None),
        (pd.RangeIndex(3), [2, 0, 1], [0, 1, 2]),
        (pd.RangeIndex(10, 13), ["c", "a", "b"], [0, 1, 2]),
        (pd.Index(["one text", "other text", "third"]), [0, 1, 2], None),
    ],
)
def test_an_index_that_is_sorted_is_not_taken_for_the_rows_order(index, ids, order):
    with nullcontext() if order else pytest.raises(ValueError, match=r"another order|no prediction"):
        assert _order_of(index, pd.Index(ids)).tolist() == order


def test_a_setting_named_like_an_idle_field_is_in_the_key(small, write):
    module = write("""
def f(sets, lora_alpha=16):
    SEEN.append(lora_alpha)
    return {name: ["positive"] * len(rows) for name, rows in sets.items()}
""")
    for alpha in (1, 64, 16, 64):
        study(**small | of("function", module, set={"lora_alpha": alpha}))
    assert SEEN_BY[module] == [1, 64, 16]


def test_a_module_that_was_imported_and_then_edited_runs_as_its_file_is(small, write):
    source = "def f(sets):\n    return {{name: [{!r}] * len(rows) for name, rows in sets.items()}}\n"
    module = write(source.format("negative"))
    importlib.import_module(module)
    Path(f"{module}.py").write_text(source.format("positive"))
    (done,) = study(**small | of("function", module))["runs"]
    assert done["metrics"]["validation"]["accuracy_positive"] == 100


def test_functions_of_one_name_in_one_package_are_two_runs(small, write):
    package = Path(f"{write('')}s")
    package.mkdir()
    for label in ("positive", "negative"):
        source = (
            f"def f(sets):\n    return {{name: [{label!r}] * len(rows) for name, rows in sets.items()}}\n"
        )
        (package / f"{label}.py").write_text(source)
    added = {label: f"function:{package}.{label}:f" for label in ("positive", "negative")}
    runs = study(**small, variants=list(added), add=added)["runs"]
    assert [run["metrics"]["validation"]["accuracy_positive"] for run in runs] == [100, 0]


def test_a_setting_reaches_the_function_as_it_was_declared_or_typed(small, write):
    module = write("""
def f(sets, cut="none", mode="all", share=None, count=None, size=5, flag=None, limit=3):
    SEEN.append(repr([cut, mode, share, count, size, flag, limit]))
    return {name: ["positive"] * len(rows) for name, rows in sets.items()}
""")
    typed = {"mode": "None", "share": "1.0", "count": "1", "size": "1.0", "flag": "false", "limit": "none"}
    study(**small | of("function", module, set=typed))
    assert SEEN_BY[module] == ["['none', 'None', 1.0, 1, 1.0, False, None]"]


def test_a_value_is_refused_for_a_setting_that_two_functions_declare_with_other_types(small, write):
    module = write("def f(sets, most=1.0): ...\ndef g(sets, most=300): ...")
    added = {name: f"function:{module}:{name}" for name in "fg"}
    with pytest.raises(InputError, match="different types"):
        study(**small, add=added, set={"most": "1"})


def test_a_function_that_sorts_a_set_in_place_fails(small, write):
    module = write("""
def f(sets):
    sets["validation"].sort_values("text", inplace=True)
    return {name: ["positive"] * len(rows) for name, rows in sets.items()}
""")
    assert "changed the order" in study(**small | of("function", module))["runs"][0]["error"]


def test_a_seedless_variant_that_is_best_on_validation_ranks_first(small, write):
    module = write(f"""
def f(sets):
    return {{"validation": pd.read_csv(r"{small["data"] / "validation.csv"}")["label"].tolist()}}
""")
    results = study(**small | of("function", module, variants="erm,mine", seeds="1,2", fixed="mine"))[
        "results"
    ]
    assert ranked_runs(results)["variant"].iloc[0] == "mine"
