"""The eight-variant study as a whole process with a cold store: python -m benchmarks.study --help

The peer is the stock Trainer under Ray Tune with its MLflow callback. Then come the study with nothing
missing, and --help.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.timing import COMMAND, seconds_to_run
from search_spaces.mlaci import SYSTEM
from trainables.data.request import DataRequest
from trainables.encoder.sources import locate_model
from trainables.files import sqlite_uri
from tuner.execution.ray_session import ray_session
from tuner.tracking.mirror import NO_TELEMETRY

SEED = 42


def peer_trial(choice: dict[str, str], dataset: Any) -> None:
    import numpy as np
    import transformers
    from ray import tune

    from analysis.metrics import evaluate
    from benchmarks import peer
    from trainables.encoder.loading import load_tokenizer

    os.environ["HOME"] = os.environ["DEBIAS_TUNE_USER_HOME"]
    config = SYSTEM.resolve(SYSTEM.profile("laptop").settings, SYSTEM.variants[choice["variant"]])
    recipe, checkpoint = SYSTEM.make_recipe(config, SEED), locate_model(config.model)
    tokenizer, validation = load_tokenizer(checkpoint)[0], dataset.evaluations["validation"]
    rows = recipe.all_training_rows(dataset.train)
    rows = rows.iloc[recipe.batches(recipe.columns(rows, {}), 0).order]

    def report(output: Any) -> dict[str, float]:
        metrics = evaluate(validation.assign(prediction=np.argmax(output.predictions, -1).astype(bool)))
        tune.report(metrics)
        return metrics

    transformers.set_seed(SEED)
    data = {"train_dataset": rows, "eval_dataset": validation}
    data = {name: peer.examples(recipe, part, tokenizer) for name, part in data.items()}
    arguments = {"num_train_epochs": config.epochs, "eval_strategy": "epoch"}
    model = peer.StockMlaci(checkpoint, config)
    peer.trainer(model, config, tokenizer, ".", arguments, compute_metrics=report, **data).train()


def peer_study(data: str, folder: Path) -> None:
    os.environ.update(NO_TELEMETRY)
    dataset = DataRequest.of(SYSTEM, data).read()
    with ray_session(None, [], folder / "ray.log") as connect:
        connect()
        from ray import tune
        from ray.air.integrations.mlflow import MLflowLoggerCallback

        tracking = MLflowLoggerCallback(sqlite_uri(folder / "mlflow.db"), experiment_name="peer")
        results = tune.Tuner(
            tune.with_parameters(peer_trial, dataset=dataset),
            param_space={"variant": tune.grid_search(list(SYSTEM.groups["default"]))},
            run_config=tune.RunConfig(storage_path=str(folder), callbacks=[tracking], verbose=0),
        ).fit()
    if results.errors:
        raise results.errors[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="generated")
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--peer-in", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer_in:
        return peer_study(options.data, options.peer_in)
    ratios = []
    for _ in range(options.pairs):
        with tempfile.TemporaryDirectory() as folder:
            study = [
                *COMMAND,
                "ablate",
                "--seeds",
                str(SEED),
                "--data",
                options.data,
                "--out",
                f"{folder}/runs",
            ]
            ours = seconds_to_run(study)
            theirs = seconds_to_run(
                [sys.executable, "-m", "benchmarks.study", "--data", options.data, "--peer-in", folder]
            )
            ratios.append(theirs / ours)
            print(f"ours {ours:.0f} s, peer {theirs:.0f} s, nothing missing {seconds_to_run(study, 5):.2f} s")
    print(f"ratio {median(ratios):.2f}; --help {seconds_to_run([*COMMAND, '--help'], 5):.2f} s")


if __name__ == "__main__":
    main()
