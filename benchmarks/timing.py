"""Times whole commands, and measures their memory."""

import shlex
import subprocess
import sys
import time
from pathlib import Path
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


def seconds_and_peak(command: list[str], folder: Path | None = None) -> tuple[float, float]:
    """The peak is in MB. It is not the child's ru_maxrss, which starts at its parent's."""
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = max(
            [peak, *(int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM"))]
        )
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"This failed: {shlex.join(command)}")
    return time.perf_counter() - started, peak * 1024 / 1e6
