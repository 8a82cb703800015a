"""Simulated results, to test tables and reports without training."""

import numpy as np
import pandas as pd

from analysis.metrics import evaluate
from analysis.results import Results
from benchmarks.simulation import CONDITIONS

HOSTILE = "=<script>document.title='x'</script> 100% a_b & $x^2$ \\input{x} [1] | 語"


def simulated_results(accuracies, seeds=(1, 2, 3), models=("m",), failed=(), **study):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"id": range(144), "text": HOSTILE, "condition": CONDITIONS})
    rows["label"] = rows["condition"].str.endswith("v")
    runs, metrics, epochs, predictions = [], [], [], {}
    for model in models:
        for place, (variant, accuracy) in enumerate(accuracies.items()):
            for seed in seeds:
                key, done = f"{model} {variant} {seed}", (variant, seed) not in failed
                runs.append(
                    {"key": key, "variant": variant, "model": model, "seed": seed, "base": "", "value": place}
                    | {
                        "status": "done" if done else "failed",
                        "origin": "optuna" if "optuna" in variant else "grid",
                    }
                    | {
                        "steps": 9,
                        "train_seconds": 1,
                        "best_epoch": 2,
                        "report_epoch": "best",
                        "objective": accuracy,
                    }
                )
                if done:
                    predictions[key] = (rows["label"] == (rng.random(144) < accuracy / 100)).to_numpy()
                    scored = evaluate(rows.assign(prediction=predictions[key]))
                    metrics.append({"key": key, "evaluation": "validation", **scored})
                    epochs += [
                        {"key": key, "epoch": epoch, "train_accuracy": 90, **scored} for epoch in (1, 2)
                    ]
    usual = {
        "name": "s",
        "profile": "p",
        "data": HOSTILE,
        "command": HOSTILE,
        "seeds": list(seeds),
        "field": None,
    }
    usual |= {
        "reference": next(iter(accuracies)),
        "texts": ["text"],
        "tables": {"seeds": "3", "conditions": ""},
    }
    usual |= {"published": [], "objective": {"name": "accuracy", "direction": "maximize"}}
    usual |= {"points": [{"variant": variant, "config": {"note": variant}} for variant in accuracies]}
    frames = map(pd.DataFrame, (runs, metrics, epochs))
    warnings = ["Incomplete: a run failed."] if failed else []
    return Results(usual | study, *frames, {"validation": rows}, lambda key, _: predictions[key], warnings)
