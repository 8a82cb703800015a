"""`check`: tries this machine's GPU before a study spends hours on it. It needs no Ray and no network."""

import gc
import json
import resource
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from search_spaces import InputError, System
from trainables.data.corpus import DataRequest
from trainables.data.splitting import fixed_sample
from trainables.encoder.random_models import DEBERTA_V3_OPTIONS, save_random_model
from trainables.encoder.sources import locate_model
from trainables.machine.device import device_name, use_device, why_no_card
from trainables.training.rehearsal import Rehearsal
from tuner.commands.catalogue import CheckOptions
from tuner.console.terminal import Terminal
from tuner.planning.systems import BUILT_IN, load_system

ROWS = 24
PRECISIONS = ("fp32", "bf16", "fp16")
SMALL = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 128}
RANDOM_MODELS = {"bert": {}, "deberta-v2": DEBERTA_V3_OPTIONS}


def run(options: CheckOptions) -> int:
    terminal, device = Terminal(results_to_stderr=options.as_json), options.device
    if device == "cuda" and (cause := why_no_card()):
        raise InputError(f"There is no GPU to check: {cause} To check the CPU, give --device cpu.")
    place = use_device(gpu=device == "cuda")
    systems = [load_system(name).system for name in ([options.system] if options.system else BUILT_IN)]
    checkpoints = {name: locate_model(name) for name in options.model}
    terminal.say(f"Checking {device_name(place)} with torch {torch.__version__}, against the CPU in fp32.")
    checks = []
    for each in systems:
        for check in _checks(each, checkpoints, place):
            terminal.result(_line(check))
            checks.append(check)
    failed = sum(not check["passed"] for check in checks)
    terminal.result(f"{len(checks) - failed} of {len(checks)} checks passed.")
    if options.as_json:
        print(json.dumps({"device": device_name(place), "failed": failed, "checks": checks}))
    return int(failed > 0)


def _checks(system: System, checkpoints: dict[str, Path], device: torch.device) -> Iterator[dict[str, Any]]:
    profile = system.profile("laptop")
    rows = fixed_sample(DataRequest(system, profile.data).read().train, ROWS)
    variants = system.checked
    with tempfile.TemporaryDirectory() as scratch:
        checkpoints = checkpoints or _random_models(rows[system.layout.text_names], Path(scratch))
        for variant, model, path, precision in product(variants, checkpoints, ("fast", "plain"), PRECISIONS):
            chosen = {"precision": precision, "plain_path": path == "plain"}
            config = system.resolve(profile.settings, variants[variant], chosen)
            check: dict[str, Any] = {
                "system": system.name,
                "variant": variant,
                "model": model,
                "path": path,
                "precision": precision,
            }
            _forget_peak(device)
            try:
                errors = Rehearsal(system, config, rows, checkpoints[model]).run(device)
                check |= {"passed": errors.are_rounding(precision), "errors": asdict(errors)}
            except Exception as error:  # Whatever a driver or a kernel raises is the finding.
                check |= {"passed": False, "error": f"{type(error).__name__}: {' '.join(str(error).split())}"}
            yield check | {"peak_bytes": _peak_bytes(device)}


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


def _line(check: dict[str, Any]) -> str:
    case = " ".join(check[name] for name in ("system", "variant", "model", "path", "precision"))
    start = f"{'ok' if check['passed'] else 'FAILED':7}{case:43} peak {check['peak_bytes'] / 2**20:,.0f} MiB"
    if "error" in check:
        return f"{start}; {check['error']}"
    return f"{start}; off by " + ", ".join(f"{name} {error:.0e}" for name, error in check["errors"].items())
