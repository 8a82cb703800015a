"""The runner's own cost, with runs that train for one step: python -m benchmarks.runner --help"""

import argparse
import resource
import tempfile
from pathlib import Path

from benchmarks.shapes import save_shape
from benchmarks.timing import COMMAND, seconds_to_run
from benchmarks.trivial import TEXTS
from tuner.store.store import Store

VARIANTS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs="+", default=[100, 1000])
    for runs in parser.parse_args().runs:
        with tempfile.TemporaryDirectory() as folder:
            save_shape("trivial", TEXTS, Path(folder, "model"))
            out = ["--out", f"{folder}/runs"]
            study = [
                "sweep",
                "--system",
                "benchmarks.trivial:SYSTEM",
                "--model",
                f"{folder}/model",
                "--keep-models",
                "none",
            ]
            study += ["--values", ",".join(f"{value + 1}e-4" for value in range(VARIANTS))]
            study += ["--seeds", ",".join(map(str, range(runs // VARIANTS)))]
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            whole = seconds_to_run([*COMMAND, *study, *out])
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            finished = sorted(record.finished for record in Store(Path(folder, "runs")).records())
            print(
                f"{len(finished)} runs: {whole / runs:.3f} s a run for the whole command, "
                f"{(finished[-1] - finished[0]) / (runs - 1):.3f} s from one finished run to the next, "
                f"{(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / runs:.3f} s of "
                "CPU in the driver and MLflow; "
                f"status {seconds_to_run([*COMMAND, 'status', *out], 3):.2f} s, "
                f"report {seconds_to_run([*COMMAND, 'report', *out]):.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
