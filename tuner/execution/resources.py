"""Checks a Ray cluster's processors and shared storage before any trial starts."""

import uuid
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from search_spaces.errors import InputError
from trainables.worker.staging import Staging
from tuner.execution.shares import Node, Resources
from tuner.passwords import without_passwords
from tuner.spec.options import StudyOptions

PROBE_SECONDS = 120


def choose_resources(options: StudyOptions) -> Resources:
    """Where the share of a GPU is left to us, it is the least that any trial gets."""
    nodes, cpus, gpus = _nodes(), options.cpus_per_trial, options.gpus_per_trial
    has_gpus = any(node.gpus for node in nodes if node.cpus >= cpus)
    gpu_bytes = _least_gpu_memory() if has_gpus and gpus != 0 else None
    resources = Resources(
        cpus, gpus or 0.0, nodes, options.max_concurrent, gpu_bytes if gpus is None else None
    )
    if not resources.capacity:
        raise InputError(
            f"A trial asks for {cpus} CPU and {resources.gpus:g} GPU, and no node has that: the most is "
            f"{max(node.cpus for node in nodes):g} CPU and {max(node.gpus for node in nodes)} GPU. "
            "Lower --cpus-per-trial or --gpus-per-trial."
        )
    return resources.holding(0)


def has_a_node_for(cpus: int, gpus: float) -> bool:
    return any(node.trials(cpus, gpus) for node in _nodes())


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
        if node["Alive"] and _offer_of(node).trials(resources.cpus, resources.gpus)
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


def _nodes() -> tuple[Node, ...]:
    return tuple(_offer_of(node) for node in ray.nodes() if node["Alive"])


def _offer_of(node: dict[str, Any]) -> Node:
    return Node(node["Resources"].get("CPU", 0), int(node["Resources"].get("GPU", 0)))


def _least_gpu_memory() -> int:
    """That trials can share, or 0 if no GPU is free to be asked. A GPU that torch cannot use is refused."""

    def memory() -> int | str:
        from trainables.machine.device import why_no_gpu
        from trainables.machine.gpu import bytes_to_share

        return why_no_gpu() or bytes_to_share()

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
    # Its process must end, or it would hold its CUDA context, and an exclusive GPU with it.
    return ray.remote(max_calls=1)(function).options(num_cpus=0, scheduling_strategy=strategy, **options)
