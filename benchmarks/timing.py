"""Times whole commands."""

import subprocess
import sys
import time
from statistics import median

COMMAND = [sys.executable, "-m", "tuner"]


def seconds_to_run(command: list[str], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        times.append(time.perf_counter() - started)
        if done.returncode:
            sys.exit(done.stderr)
    return median(times)
