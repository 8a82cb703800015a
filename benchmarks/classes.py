"""The time and memory of a study's verdicts, by its number of classes: python -m benchmarks.classes"""

import argparse
import resource
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.metrics import BUILT_IN
from analysis.statistics.verdicts import findings_by
from tuner.given_predictions import TEST, results_from

ROWS, VARIANTS, SEEDS, ACCURACY = 20_000, 7, 10, 0.7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classes", type=int)
    classes, rng = parser.parse_args().classes, np.random.default_rng(0)
    labels, shape = rng.integers(classes, size=ROWS), (VARIANTS, SEEDS, ROWS)
    # A wrong answer is any class, so that as many kinds of error occur as can.
    answers = np.where(rng.random(shape) < ACCURACY, labels, rng.integers(classes, size=shape))
    given = {f"variant {number}": list(runs) for number, runs in enumerate(answers)}
    results = results_from(pd.DataFrame({"label": labels}), given, "accuracy", (), (), None)
    metrics = [metric for metric in BUILT_IN if not metric.conditions]
    points = [point.model_copy(update={"seeding": "shared"}) for point in results.study.points]
    results = replace(results, study=results.study.model_copy(update={"points": points}), metrics=metrics)
    started = time.perf_counter()
    found = [each for each in findings_by(results, TEST, metrics) if each.difference is not None]
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{classes:,} classes: {len(found)} verdicts in {seconds:.1f} s, with {peak:,.0f} MB at the peak")


if __name__ == "__main__":
    main()
