"""`check`: tries this machine's GPU before a study spends hours on it. It needs no Ray and no network."""

import gc
import json
import resource
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

import pandas as pd
import torch

from search_spaces import InputError, System
from trainables.data.request import DataRequest
from trainables.data.splitting import fixed_sample
from trainables.encoder.random_models import DEBERTA_V3_OPTIONS, save_random_model
from trainables.encoder.sources import locate_model
from trainables.machine.device import device_name, use_device, why_no_gpu
from trainables.producers.device_check import DeviceCheck, Errors
from trainables.producers.in_memory import InMemory
from tuner.commands.catalogue import CheckOptions
from tuner.console.terminal import Terminal
from tuner.planning.systems import BUILT_IN, load_system

ROWS = 24
PRECISIONS = ("fp32", "bf16", "fp16")
SMALL = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 128}
RANDOM_MODELS = {"bert": {}, "deberta-v2": DEBERTA_V3_OPTIONS}


@dataclass(frozen=True)
class Check:
    system: str
    variant: str
    model: str
    path: str
    precision: str
    passed: bool
    peak_bytes: int
    # The differences from the CPU, or else what was raised.
    errors: Errors | None
    error: str | None


def run(options: CheckOptions) -> int:
    terminal, device = Terminal(results_to_stderr=options.as_json), options.device
    if device == "cuda" and (cause := why_no_gpu()):
        raise InputError(f"There is no GPU to check: {cause} To check the CPU, give --device cpu.")
    if not options.model:
        # The random models are too small for threads, which wait long for each other on a busy machine.
        torch.set_num_threads(1)
    place = use_device(gpu=device == "cuda")
    systems = [load_system(name).system for name in ([options.system] if options.system else BUILT_IN)]
    with terminal.awaiting(f"{', '.join(options.model)}, from disk or from the hub"):
        checkpoints = {name: locate_model(name) for name in options.model}
    terminal.say(f"Checking {device_name(place)} with torch {torch.__version__}, against the CPU in fp32.")
    checks = []
    for each in systems:
        for check in _checks(each, checkpoints, place):
            terminal.result(_line(check))
            checks.append(check)
    failed = sum(not check.passed for check in checks)
    terminal.result(f"{len(checks) - failed} of {len(checks)} checks passed.")
    if options.as_json:
        print(
            json.dumps({"device": device_name(place), "failed": failed, "checks": list(map(asdict, checks))})
        )
    return int(failed > 0)


def _checks(system: System, checkpoints: dict[str, Path], device: torch.device) -> Iterator[Check]:
    profile = system.profile("laptop")
    dataset = DataRequest.of(system, profile.data).read()
    system, rows = system.shaped(dataset.layout.shape), fixed_sample(dataset.train, ROWS)
    with tempfile.TemporaryDirectory() as scratch:
        checkpoints = checkpoints or _random_models(rows[system.layout.text_names], Path(scratch))
        for variant, model, path, precision in product(
            system.checked, checkpoints, ("fast", "plain"), PRECISIONS
        ):
            chosen = {"precision": precision, "plain_path": path == "plain"}
            config = system.resolve(profile.settings, system.checked[variant], chosen)
            _forget_peak(device)
            errors, error = None, None
            try:
                runs = InMemory(system, rows, rows, checkpoints[model], Path(scratch))
                errors = DeviceCheck(runs, config, device.type == "cuda").run()
            except Exception as raised:  # Whatever a driver or a kernel raises is the finding.
                error = f"{type(raised).__name__}: {' '.join(str(raised).split())}"
            passed = errors is not None and errors.are_rounding(precision)
            yield Check(
                system.name, variant, model, path, precision, passed, _peak_bytes(device), errors, error
            )


def _random_models(texts: pd.DataFrame, folder: Path) -> dict[str, Path]:
    torch.manual_seed(0)
    return {
        kind: save_random_model(
            kind, SMALL | settings | {"vocab_size": 500}, texts.stack().tolist(), folder / kind
        )
        for kind, settings in RANDOM_MODELS.items()
    }


def _forget_peak(device: torch.device) -> None:
    if device.type == "cuda":
        gc.collect()
        torch.cuda.reset_peak_memory_stats(device)


def _peak_bytes(device: torch.device) -> int:
    """On the CPU, that of the whole process so far."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _line(check: Check) -> str:
    case = " ".join([check.system, check.variant, check.model, check.path, check.precision])
    start = f"{'ok' if check.passed else 'FAILED':7}{case:43} peak {check.peak_bytes / 2**20:,.0f} MiB"
    if check.errors is None:
        return f"{start}; {check.error}"
    return f"{start}; off by " + ", ".join(
        f"{name} {size:.0e}" for name, size in asdict(check.errors).items()
    )
