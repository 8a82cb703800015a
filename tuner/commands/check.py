"""`check`: tries this machine's GPU before a study spends hours on it. It needs no Ray and no network."""

import gc
import json
import resource
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, product
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import torch

from search_spaces import InputError, System
from search_spaces.system import Settings
from trainables.data.dataset import Dataset
from trainables.data.request import DataRequest
from trainables.data.splitting import fixed_sample
from trainables.encoder.random_models import DEBERTA_V3_OPTIONS, save_random_model
from trainables.encoder.sources import locate_model
from trainables.machine.device import device_name, use_device, why_no_gpu
from trainables.machine.gpu import bytes_to_share, cap_memory, deterministic_kernels
from trainables.producers.device_check import DeviceCheck, Errors
from trainables.producers.in_memory import InMemory
from tuner.commands.catalogue import CheckOptions
from tuner.console.terminal import Terminal
from tuner.planning.systems import BUILT_IN, load_system

ROWS = 24
PRECISIONS = ("fp32", "bf16", "fp16")
SMALL = {"hidden_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 128}
RANDOM_MODELS = {
    "bert": {},
    "roberta": {"pad_token_id": 0, "type_vocab_size": 1},
    "deberta-v2": DEBERTA_V3_OPTIONS,
    "llama": {"num_key_value_heads": 1},
}
# These, and LoRA, change nothing that a system does, so one variant tries them.
TRIED_ONCE = ("roberta", "llama")
PATHS: dict[str, Settings] = {"fast": {}, "plain": {"plain_path": True}, "lora": {"lora_rank": 4}}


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
    names = [options.system] if options.system else list(BUILT_IN)
    systems = [load_system(name).system for name in names]
    with terminal.awaiting(f"{', '.join(options.model)}, from disk or from the hub"):
        checkpoints = {name: locate_model(name) for name in options.model}
    terminal.say(f"Checking {device_name(place)} with torch {torch.__version__}, against the CPU in fp32.")
    checks = []
    for check in chain.from_iterable(
        _checks(each, checkpoints, place, each is systems[0]) for each in systems
    ):
        terminal.result(_line(check))
        checks.append(check)
    checks.append(_two_trials(names[0], checkpoints, place))
    terminal.result(_line(checks[-1]))
    failed = sum(not check.passed for check in checks)
    terminal.result(f"{len(checks) - failed} of {len(checks)} checks passed.")
    if options.as_json:
        print(
            json.dumps({"device": device_name(place), "failed": failed, "checks": list(map(asdict, checks))})
        )
    return int(failed > 0)


def _checks(
    system: System, checkpoints: dict[str, Path], device: torch.device, is_first: bool
) -> Iterator[Check]:
    rows = _rows_of(system)
    with tempfile.TemporaryDirectory() as scratch:
        checkpoints = checkpoints or _random_models(rows.train[rows.layout.text_names], Path(scratch))
        for variant, model, path, precision in product(system.checked, checkpoints, PATHS, PRECISIONS):
            is_of_every_system = path != "lora" and model not in TRIED_ONCE
            if not (is_of_every_system or (is_first and variant == next(iter(system.checked)))):
                continue
            chosen = system.checked[variant], {"precision": precision}, PATHS[path]
            _forget_peak(device)
            errors, error = None, None
            try:
                errors = _device_check(system, rows, checkpoints[model], Path(scratch), chosen, device).run()
            except Exception as raised:  # Whatever a driver or a kernel raises is the finding.
                error = _in_a_line(raised)
            passed = errors is not None and errors.are_rounding(precision)
            yield Check(
                system.name, variant, model, path, precision, passed, _peak_bytes(device), errors, error
            )


def _two_trials(name: str, checkpoints: dict[str, Path], device: torch.device) -> Check:
    """Two processes train one seed at once, each with half of the GPU, and must end with the same weights."""
    system = load_system(name).system
    rows, variant = _rows_of(system), next(iter(system.checked), "")
    error, share = None, 0.5 if device.type == "cpu" or bytes_to_share() else 1.0
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(2, get_context("spawn")) as pool:
        checkpoints = checkpoints or _random_models(rows.train[rows.layout.text_names], Path(scratch))
        model, folder = next(iter(checkpoints.items()))
        # A GPU in exclusive mode has this process already, and takes no other.
        each = pool.map if share < 1 else map
        try:
            if len(set(each(partial(_trial, name, variant, folder, Path(scratch), device), [share] * 2))) > 1:
                error = "one seed gave two results"
        except Exception as raised:
            error = _in_a_line(raised)
    return Check(
        system.name, variant, model, "two trials", "auto", not error, _peak_bytes(device), None, error
    )


def _trial(
    name: str, variant: str, checkpoint: Path, scratch: Path, device: torch.device, share: float
) -> str:
    torch.set_num_threads(1)
    if device.type == "cuda":
        cap_memory(share)
    system = load_system(name).system
    check = _device_check(
        system, _rows_of(system), checkpoint, scratch, [system.checked.get(variant, {})], device
    )
    with deterministic_kernels():
        return check.weights_digest()


def _rows_of(system: System) -> Dataset:
    return DataRequest.of(system, system.profile("laptop").data).read()


def _device_check(
    system: System,
    data: Dataset,
    checkpoint: Path,
    scratch: Path,
    settings: Sequence[Settings],
    device: torch.device,
) -> DeviceCheck:
    system, rows = system.shaped(data.layout.shape), fixed_sample(data.train, ROWS)
    config = system.resolve(system.profile("laptop").settings, *settings)
    return DeviceCheck(InMemory(system, rows, rows, checkpoint, scratch), config, device.type == "cuda")


def _in_a_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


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
    start = f"{'ok' if check.passed else 'FAILED':7}{case:48} peak {check.peak_bytes / 2**20:,.0f} MiB"
    if check.errors is None:
        return f"{start}; {check.error or 'one seed gave the same weights in both'}"
    return f"{start}; off by " + ", ".join(
        f"{name} {size:.0e}" for name, size in asdict(check.errors).items()
    )
