"""Checks a Ray cluster's processors and shared storage before any trial starts."""

import math
import uuid
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from search_spaces.errors import InputError
from trainables.worker.staging import Staging
from tuner.execution.shares import Resources, gpu_share
from tuner.passwords import without_passwords
from tuner.spec.options import StudyOptions

PROBE_SECONDS = 120


def choose_resources(options: StudyOptions, trial_bytes: float) -> Resources:
    nodes = _node_resources()
    cpus, gpus = options.cpus_per_trial, options.gpus_per_trial
    gpu_count = sum(int(node.get("GPU", 0)) for node in nodes if node.get("CPU", 0) >= cpus)
    gpu_bytes = _smallest_gpu() if gpu_count and gpus != 0 else 0
    if gpus is None:
        gpus = gpu_share(trial_bytes, gpu_bytes) if gpu_count else 0.0
    capacity = sum(_trials_on(node, cpus, gpus) for node in nodes)
    if not capacity:
        most = {kind: max(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU")}
        raise InputError(
            f"A trial asks for {cpus} CPU and {gpus:g} GPU, and no node has that: the most is "
            f"{most['CPU']:g} CPU and {most['GPU']:g} GPU. Lower --cpus-per-trial or --gpus-per-trial."
        )
    capacity = min(capacity, options.max_concurrent or capacity)
    return Resources(cpus, gpus, capacity, gpu_count if options.gpus_per_trial is None else 0)


def has_a_node_for(cpus: int, gpus: float) -> bool:
    return any(_trials_on(node, cpus, gpus) for node in _node_resources())


def probe_storage(staging: Staging, resources: Resources) -> None:
    name = f"probes/{uuid.uuid4().hex}"
    with staging.writing(name) as draft:
        draft.write_text("")

    # Defined here so that it is sent whole: nodes do not get this package.
    def reach(location: str) -> None:
        from trainables.worker.staging import Staging

        shared = Staging(location)
        if not shared.has(name):
            raise FileNotFoundError("it does not see the driver's files there")
        with shared.writing(name) as reply:
            reply.write_text("")

    nodes = [
        node
        for node in ray.nodes()
        if node["Alive"] and _trials_on(node["Resources"], resources.cpus, resources.gpus)
    ]
    probes = [_on_node(reach, node).remote(staging.location) for node in nodes]
    try:
        for node, probe in zip(nodes, probes, strict=True):
            try:
                ray.get(probe, timeout=PROBE_SECONDS)
            except ray.exceptions.RayError as error:
                problem = (
                    f"The node {node['NodeManagerAddress']} cannot use {staging.location} "
                    f"({getattr(error, 'cause', error)}). Give --storage a folder or URI that all share."
                )
                raise InputError(without_passwords(problem)) from None
    finally:
        staging.delete(name)


def _node_resources() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _trials_on(node: dict[str, float], cpus: int, gpus: float) -> int:
    by_gpu = int(node.get("GPU", 0)) * int(1 / gpus + 1e-6) if gpus else math.inf
    return int(min(node.get("CPU", 0) // cpus, by_gpu))


def _smallest_gpu() -> int:
    """Its memory, or 0 where every GPU is too busy to be asked. A GPU that torch cannot use is refused."""

    def memory() -> int | str:
        import torch

        from trainables.machine.device import why_no_gpu

        return why_no_gpu() or torch.cuda.get_device_properties(0).total_memory

    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")]
    asked = {_on_node(memory, node, num_gpus=0.001).remote(): node for node in nodes}
    answered, waiting = ray.wait(list(asked), num_returns=len(asked), timeout=PROBE_SECONDS)
    for question in waiting:
        ray.cancel(question)
    answers = ray.get(answered)
    for question, answer in zip(answered, answers, strict=True):
        if isinstance(answer, str):
            raise InputError(
                f"The node {asked[question]['NodeManagerAddress']} has a GPU that PyTorch cannot use: "
                f"{answer} To train on the CPU, give --gpus-per-trial 0."
            )
    return min(answers, default=0)


def _on_node(function: Any, node: dict[str, Any], **options: Any) -> Any:
    strategy = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
    return ray.remote(function).options(num_cpus=0, scheduling_strategy=strategy, **options)
