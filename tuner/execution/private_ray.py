"""A Ray for one command, on loopback. A helper process starts it, while the driver prepares data."""

import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from search_spaces.errors import InputError
from tuner.shadowing import ROOT, namesakes_in

# A socket's path holds 107 bytes, and Ray's own part of it takes about 70.
LONGEST_TEMP_FOLDER = 16
# Tune's trials do not take the workers that Ray starts ahead.
NO_SPARE_WORKERS = {"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"}


def python_path() -> list[Path]:
    return [Path(folder).resolve() for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if folder]


@contextmanager
def daemon_home() -> Iterator[Path]:
    """A short-lived home and scratch folder for Ray's daemons."""
    short = tempfile.gettempdir() if len(tempfile.gettempdir()) <= LONGEST_TEMP_FOLDER else "/tmp"
    with tempfile.TemporaryDirectory(prefix="dt-ray-", dir=short, ignore_cleanup_errors=True) as folder:
        # Without this file, Ray asks the cloud metadata addresses who the provider is.
        Path(folder, "ray_bootstrap_config.yaml").write_text("cluster_name: local\n")
        yield Path(folder)


@contextmanager
def private_ray(log: Path) -> Iterator[Callable[[], str]]:
    """Gives a function that waits for its address."""
    import_from = [str(folder) for folder in (ROOT, *python_path()) if not namesakes_in(folder)]
    with daemon_home() as home, log.open("a") as errors:
        for_daemons = {
            "HOME": str(home),
            "DEBIAS_TUNE_USER_HOME": str(Path.home()),
            "PYTHONUSERBASE": site.getuserbase(),
            "PYTHONPATH": os.pathsep.join(path for path in import_from if path not in site.getsitepackages()),
        }
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(home)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            cwd=home,
            env=os.environ | NO_SPARE_WORKERS | for_daemons,
            # Ctrl-C and a hang-up reach the driver alone, which then ends the daemons.
            start_new_session=True,
        ) as helper:

            def address() -> str:
                assert helper.stdout
                if not (line := helper.stdout.readline().strip()):
                    raise InputError(f"Ray did not start. The reason is at the end of {log}.")
                return line

            try:
                yield address
            finally:
                _kill_descendants(helper.pid)
                helper.kill()


def _kill_descendants(pid: int) -> None:
    """Ray's agents and busy workers would outlive its own shutdown by some seconds."""
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _gpus_to_count() -> int | None:
    """None lets Ray count. It would count an Apple or Intel GPU too, which torch's CUDA cannot use."""
    from ray._private import accelerators

    found = accelerators.get_accelerator_manager_for_resource("GPU")
    is_cuda = found in (accelerators.NvidiaGPUAcceleratorManager, accelerators.AMDGPUAcceleratorManager)
    return None if is_cuda else 0


def _serve(home: str) -> None:
    """Lasts until the driver ends it, or dies."""
    reply = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        import joblib
        import ray

        ray.init(
            "local",
            # Ray would count the machine's processors, though taskset or Slurm allows this process fewer.
            num_cpus=joblib.cpu_count(),
            num_gpus=_gpus_to_count(),
            object_store_memory=100 * 1024**2,
            include_dashboard=False,
            log_to_driver=False,
            configure_logging=False,
            _temp_dir=home,
        )
        print(ray.get_runtime_context().gcs_address, file=reply, flush=True)
        sys.stdin.read()
    finally:
        _kill_descendants(os.getpid())
        shutil.rmtree(home, ignore_errors=True)
    # Ray's own shutdown would wait for the daemons that are gone.
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
