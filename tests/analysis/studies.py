"""Simulated results, to test tables and reports without training."""

import re
import subprocess

import numpy as np
import pandas as pd

from analysis.metrics import evaluate
from analysis.metrics.counts import Predicted
from analysis.metrics.mlaci import CELLS
from analysis.results import Results
from analysis.statistics.differences import Difference
from analysis.statistics.estimation import readings_of
from analysis.statistics.scores import Measured
from analysis.study.study import Study
from search_spaces import TrainingConfig
from tests.tuner.as_a_user import needs

HOSTILE = "=<script>document.title='x'</script> 100% a_b & $x^2$ \\input{x} [1] | 語"
CONDITIONS = np.repeat(CELLS, (36, 35, 36, 37))


def simulated_results(accuracies, seeds=(1, 2, 3), models=("m",), failed=(), size=144, **asked):
    """A variant's accuracy may be the name of an earlier variant, whose runs it then shares."""
    rng = np.random.default_rng(0)
    texts = [f"{HOSTILE} {number}" for number in range(size)]
    rows = pd.DataFrame({"id": range(size), "text": texts, "condition": np.resize(CONDITIONS, size)})
    rows["label"] = rows["condition"].str.endswith("v")
    runs, figures, epochs, predictions, points = [], [], [], {}, []
    for model in models:
        for place, (variant, accuracy) in enumerate(accuracies.items()):
            source, origin = (
                accuracy if accuracy in accuracies else variant,
                "optuna" if "optuna" in variant else "grid",
            )
            point = {"variant": variant, "base": "", "origin": origin, "objective": accuracies[source]}
            keys = [f"{model} {source} {seed}" for seed in seeds]
            points.append(
                point
                | {
                    "point": source,
                    "runs": [{"key": key, "seed": seed} for key, seed in zip(keys, seeds, strict=True)],
                    "config": TrainingConfig().stored() | {"model": model, "note": variant, "λ": place},
                }
            )
            for seed, key in zip(seeds, keys, strict=True):
                done = (variant, seed) not in failed
                run = {"key": key, "model": model, "seed": seed, "fold": None, "chosen": True, "value": place}
                run |= {"steps": 9, "train_seconds": 1, "best_epoch": 2, "report_epoch": "best"}
                run |= {"seeding": "shared", "train_examples": 9}
                runs.append(point | run | {"status": "done" if done else "failed"})
                if done and key not in predictions:
                    predictions[key] = (rows["label"] == (rng.random(size) < accuracy / 100)).to_numpy()
                    scored = evaluate(rows.assign(prediction=predictions[key]))
                    figures.append({"key": key, "evaluation": "validation", **scored})
                    epochs += [
                        {"key": key, "epoch": epoch, "train_accuracy": 90, **scored} for epoch in (1, 2)
                    ]
    question = {"kind": "ablate", "system": "s", "profile": "p", "command": HOSTILE, "own_variants": {}}
    question |= {"seeds": seeds, "field": None, "reference": next(iter(accuracies)), "published": []}
    question |= {
        "tables": {"seeds": "3", "conditions": ""},
        "objective": {"name": "accuracy", "direction": "maximize"},
    }
    data = {"source": HOSTILE, "sizes": {"train": 9, "validation": size}, "texts": ["text"]}
    data |= {"evaluations": {"validation": "v"}, "splits": [{"validation": "v"}]}
    described = Study.model_validate(
        {"name": "s", "question": question | asked, "data": data, "points": points}
    )
    return Results(
        described,
        described.metrics,
        *map(pd.DataFrame, (runs, figures, epochs)),
        {"validation": rows},
        lambda key, _: Predicted.of_all(predictions[key]),
        ["Incomplete: a run failed."] if failed else [],
    )


def planned_difference(sides, metric, bootstrap, pooled=False):
    """The first side minus the second. Each is [seeds][folds] of predictions."""
    scores = [Measured(bootstrap, side, pooled, [metric]).scores(metric) for side in sides]
    return Difference(readings_of([list(zip((1, -1), scores, strict=True))], metric, bootstrap), True)


def half_width(difference):
    """Of its plain reading."""
    return difference.readings[0].half_width(0.05, difference.is_planned)


def assert_compiles(folder):
    """The report's paper with every table, as two columns, with no overfull box and every citation found."""
    paper = (folder / "paper.tex").read_text("utf-8")
    tables = [
        file.stem for file in sorted(folder.glob("tables/*.tex")) if f"tables/{file.stem}}}" not in paper
    ]
    inputs = "".join(rf"\input{{tables/{name}}}\clearpage" for name in tables)
    (folder / "all.tex").write_text(
        paper.replace(r"\bibliographystyle", inputs + r"\bibliographystyle"), "utf-8"
    )
    latex = [needs("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "all"]
    for command in (latex, [needs("bibtex"), "all"], latex, latex):
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
    assert re.findall(r"Overfull.*|.*too large.*|.*undefined.*|.*multiply.*", done.stdout) == []
