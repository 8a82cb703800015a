"""Starts a private Ray on loopback that contacts no one, or joins an existing cluster."""

import logging
import os
import secrets
import signal
import site
import socket
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from search_spaces.errors import InputError, first_line
from tuner.planning.systems import TRIAL_PACKAGES
from tuner.shadowing import ROOT, namesakes_in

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
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# A socket's path holds 107 bytes, and Ray's own part of it takes about 70.
LONGEST_TEMP_FOLDER = 16
# Ray remembers the first token that it sees, so one serves every session of this process.
_AUTHENTICATION = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextmanager
def ray_session(address: str | None, own_code: list[Path], log: Path) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(_environment(QUIET | ({} if address else LOOPBACK | _AUTHENTICATION)))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        import ray
        import ray.tune

        stack.enter_context(_logging_to(log))
        if not ray.is_initialized():
            on_sigterm = signal.getsignal(signal.SIGTERM)
            if address:
                stack.callback(ray.shutdown)
                _join(address, [*TRIAL_PACKAGES, *own_code])
            else:
                stack.enter_context(_private_ray(stack.enter_context(daemon_home())))
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)
        yield


def own_import_folders(own_code: list[Path]) -> list[str]:
    """Where a user's system may import from. A trial searches them last, so they hide nothing of ours."""
    folders = [*(path.parent for path in own_code), Path.cwd(), *_python_path()] if own_code else []
    return list(dict.fromkeys(map(str, folders)))


def _python_path() -> list[Path]:
    return [Path(folder).resolve() for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]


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
        modules = [str(path) for path in code]
        environment = {"py_modules": modules, "excludes": ["__pycache__"]}
        with tempfile.TemporaryDirectory() as empty, _started_in(Path(empty)):
            ray.init(address, runtime_env=environment, log_to_driver=False, configure_logging=False)
    except (OSError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(
            f"The Ray cluster at {address} (HOST:PORT, or auto) cannot be joined: {first_line(error)}"
        ) from None


@contextmanager
def daemon_home() -> Iterator[Path]:
    """A short-lived home and scratch folder for Ray's daemons."""
    short = tempfile.gettempdir() if len(tempfile.gettempdir()) <= LONGEST_TEMP_FOLDER else "/tmp"
    with tempfile.TemporaryDirectory(prefix="dt-ray-", dir=short, ignore_cleanup_errors=True) as folder:
        # Without this file, Ray asks the cloud metadata addresses who the provider is.
        Path(folder, "ray_bootstrap_config.yaml").write_text("cluster_name: local\n")
        yield Path(folder)


@contextmanager
def _private_ray(home: Path) -> Iterator[None]:
    import joblib
    import ray

    import_from = [str(folder) for folder in (ROOT, *_python_path()) if not namesakes_in(folder)]
    for_daemons = {
        "HOME": str(home),
        "DEBIAS_TUNE_USER_HOME": str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
        "PYTHONPATH": os.pathsep.join(path for path in import_from if path not in site.getsitepackages()),
    }
    earlier = set(psutil.Process().children())
    daemons: set[psutil.Process] = set()
    try:
        with _environment(for_daemons), _started_in(home), _deaf_to_hang_ups():
            options: dict[str, Any] = {"_temp_dir": str(home), "object_store_memory": 100 * 1024**2}
            # Ray would count the machine's processors, though taskset or Slurm allows this process fewer.
            options["num_cpus"] = joblib.cpu_count()
            ray.init(
                "local", include_dashboard=False, log_to_driver=False, configure_logging=False, **options
            )
        daemons = set(psutil.Process().children()) - earlier
        yield
    finally:
        started = _with_descendants(daemons or set(psutil.Process().children()) - earlier)
        try:
            ray.shutdown()
        finally:
            # Ray's agents and busy workers would outlive it by some seconds.
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


@contextmanager
def _deaf_to_hang_ups() -> Iterator[None]:
    """Daemons inherit it, so a hang-up reaches the driver alone, which then ends them in order."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _started_in(folder: Path) -> AbstractContextManager[None]:
    """Ray puts the driver's folder first on each worker's path, where an analysis.py would hide ours."""
    return chdir(folder)


def _with_descendants(processes: set[psutil.Process]) -> list[psutil.Process]:
    family = list(processes)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            family += process.children(recursive=True)
    return family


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
