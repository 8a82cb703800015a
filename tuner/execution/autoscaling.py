"""Asks a cluster for a node that it lacks. Ray does not tell a driver which nodes its autoscaler can add."""

import json
import time

import ray
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.experimental.internal_kv import _internal_kv_get

# An autoscaler looks at the demand every five seconds.
SECONDS_TO_REACT, SECONDS_BETWEEN_LOOKS = 15, 2
# Where the first autoscaler keeps its state, as JSON.
STATUS_KEY = "__autoscaling_status"


def wait_for_a_node(cpus: int, gpus: float) -> None:
    """Returns once a node has that much, or once the cluster is seen to be adding none."""
    demand = ray.util.placement_group([{"CPU": cpus, "GPU": gpus}])
    try:
        growing = time.monotonic()
        while not demand.wait(SECONDS_BETWEEN_LOOKS) and time.monotonic() - growing < SECONDS_TO_REACT:
            if _has_pending_nodes():
                growing = time.monotonic()
    finally:
        ray.util.remove_placement_group(demand)


def _has_pending_nodes() -> bool:
    """From the records behind `ray status`, whose own wording is for people, and changes."""
    if is_autoscaler_v2():
        status = get_cluster_status(ray.get_runtime_context().gcs_address)
        return bool(status.pending_nodes or status.pending_launches)
    report = json.loads(_internal_kv_get(STATUS_KEY) or "{}").get("autoscaler_report") or {}
    return bool(report.get("pending_nodes") or report.get("pending_launches"))
