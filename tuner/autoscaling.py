"""Asks a cluster for a node that it lacks. Ray does not tell a driver which nodes its autoscaler can add."""

import subprocess
import sys
import time

import ray

# An autoscaler looks at the demand every five seconds.
SECONDS_TO_REACT, SECONDS_BETWEEN_LOOKS = 15, 2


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
    address = ray.get_runtime_context().gcs_address
    command = [sys.executable, "-m", "ray.scripts.scripts", "status", f"--address={address}"]
    status = subprocess.run(command, capture_output=True, text=True).stdout
    return "Pending:" in status and "(no pending nodes)" not in status
