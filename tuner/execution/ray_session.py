"""Starts a private Ray on loopback that contacts no one, or joins an existing cluster."""

import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from typing import Any

from search_spaces.errors import InputError, first_line
from tuner.execution.private_ray import private_ray, python_path
from tuner.planning.systems import TRIAL_PACKAGES

# Ray reads these when it is imported.
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    # Ray's own 30 s is too short on a busy machine.
    "RAY_raylet_start_wait_time_s": "300",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    # The store decides what runs, so Tune's own snapshots, whose cost grows with the study, are not needed.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
}
# An autoscaler adds nodes for the trials that wait. A user's own number wins.
WAITING_TRIALS = "TUNE_MAX_PENDING_TRIALS_PG"
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Ray remembers the first token that it sees, so one serves every session of this process.
_AUTHENTICATION = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


def has_users_own_ray() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


@contextmanager
def ray_session(address: str | None, own_code: list[Path], log: Path) -> Iterator[Callable[[], None]]:
    """A private Ray begins to start at once. Gives a function that waits for Ray and connects to it."""
    with ExitStack() as stack:
        stack.enter_context(_environment(QUIET | ({} if address else LOOPBACK | _AUTHENTICATION)))
        stack.enter_context(_environment({WAITING_TRIALS: os.environ.get(WAITING_TRIALS, "200")}))
        private_address = None if address or has_users_own_ray() else stack.enter_context(private_ray(log))

        def connect() -> None:
            stack.enter_context(warnings.catch_warnings(action="ignore"))
            import ray
            import ray.tune

            stack.enter_context(_logging_to(log))
            if ray.is_initialized():
                return
            stack.callback(ray.shutdown)
            if private_address:
                stack.enter_context(_on_loopback())
                _init(private_address())
            elif address:
                _join(address, [*TRIAL_PACKAGES, *own_code])

        yield connect


def own_import_folders(own_code: list[Path]) -> list[str]:
    """Where a user's system may import from. A trial searches them last, so they hide nothing of ours."""
    folders = [*(path.parent for path in own_code), Path.cwd(), *python_path()] if own_code else []
    return list(dict.fromkeys(map(str, folders)))


def _join(address: str, code: list[Path]) -> None:
    import ray

    if "://" in address:
        raise InputError(
            f"{address} is a Ray Client or dashboard address. Run on a node, with --address auto."
        )
    try:
        if address != "auto":
            # Ray itself would retry for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        _init(address, runtime_env={"py_modules": list(map(str, code)), "excludes": ["__pycache__"]})
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(
            f"The Ray cluster at {address} (HOST:PORT, or auto) cannot be joined: {first_line(error)}"
        ) from None


@contextmanager
def _on_loopback() -> Iterator[None]:
    """A Ray that the user imported earlier has missed `LOOPBACK`, and would look on the machine's address."""
    from ray._private import ray_constants

    before, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
    try:
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = before


def _init(address: str, **options: Any) -> None:
    import ray

    on_sigterm = signal.getsignal(signal.SIGTERM)
    # Ray puts the driver's folder first on each worker's path, where an analysis.py would hide ours.
    with tempfile.TemporaryDirectory() as empty, chdir(empty):
        ray.init(address, log_to_driver=False, configure_logging=False, **options)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_sigterm)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _logging_to(log: Path) -> Iterator[None]:
    handler = logging.FileHandler(log, encoding="utf-8")
    loggers = [logging.getLogger(name) for name in ("ray", "ray.tune", "ray.train")]
    before = [(logger.handlers, logger.propagate) for logger in loggers]
    for logger in loggers:
        logger.handlers, logger.propagate = [handler], False
    try:
        yield
    finally:
        for logger, state in zip(loggers, before, strict=True):
            logger.handlers, logger.propagate = state
        handler.close()
