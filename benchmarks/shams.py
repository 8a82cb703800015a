"""False verdicts on real runs: python -m benchmarks.shams STORE STUDY

One variant's seeds are dealt at random into sham variants, so any difference found between them is false.
"""

import argparse
from pathlib import Path

import numpy as np

from analysis.statistics.bootstrap import Bootstrap
from analysis.statistics.judging import BETTER, WORSE
from analysis.statistics.scores import Measured
from benchmarks.procedure import Runs
from tuner.store.outcome import Outcome
from tuner.store.results import results_of
from tuner.store.store import Store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("study", help="a study of one variant, at 24 seeds or more")
    parser.add_argument("--deals", type=int, default=2000)
    options = parser.parse_args()
    store = Store.existing(options.store)
    study = store.study(options.study)
    if study is None or len(study.points) > 1:
        parser.error(f"{options.store} has no study {options.study} of one variant")
    results, rng = results_of(Outcome(store, study)).judged, np.random.default_rng(0)
    name, metrics = results.headline, results.metrics_on()
    seeds = [[results.predictions(key, name) for key in keys] for keys in results.scored()["keys"]]
    bootstrap, half = (
        Bootstrap(results.rows[name], results.units(name), results.copies(name)),
        len(seeds) // 2,
    )
    is_pooled = results.study.data.is_pooled(name)
    plans = {
        "One comparison, 3 planned seeds": (2, [3]),
        f"One comparison, a look after every seed up to {half}": (2, list(range(2, half + 1))),
        "Seven comparisons, 3 planned seeds": (8, [3]),
    }
    print(f"| {len(seeds)} seeds, on {name} | {' | '.join(metric.name for metric in metrics)} |")
    for title, (count, looks) in plans.items():
        false = np.zeros(len(metrics))
        for _ in range(options.deals):
            dealt = rng.permutation(len(seeds))[: count * looks[-1]].reshape(count, -1)
            shams = [
                [Measured(bootstrap, [seeds[seed] for seed in sham], is_pooled, metrics)] for sham in dealt
            ]
            runs = Runs(shams, bootstrap)
            false += [not {BETTER, WORSE}.isdisjoint(runs.seen(m, looks, len(looks) == 1)) for m in metrics]
        print(
            f"| {title} | " + " | ".join(f"{100 * found / options.deals:.1f}%" for found in false) + " |",
            flush=True,
        )


if __name__ == "__main__":
    main()
