"""`ui` and `sync`."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from search_spaces.errors import InputError
from trainables.files import sqlite_uri
from tuner.commands.catalogue import StoreOptions, UiOptions
from tuner.console.terminal import Terminal
from tuner.passwords import without_passwords
from tuner.store.store import Store
from tuner.tracking.links import HOST, link_to
from tuner.tracking.mirror import Mirror, mlflow_environment, on_a_server, remote_uri

MOST_LINKS = 10


def sync(options: StoreOptions) -> int:
    store, terminal = Store.existing(options.out), Terminal()
    studies = store.studies()
    with Mirror(store, terminal) as mirror:
        if not mirror.write(studies):
            return 1
    terminal.result(f"MLflow is up to date. Studies: {len(studies)}.")
    return 0


def ui(options: UiOptions) -> int:
    store, terminal, port = Store.existing(options.out), Terminal(), options.port
    studies = store.chosen_studies(options.names)[-MOST_LINKS:]

    def show_links() -> None:
        for study in studies:
            if link := link_to(store, study.name, port):
                terminal.result(f"{study.name}: {link}")

    if on_a_server():
        where = f"MLFLOW_TRACKING_URI names a server, and its own UI has the runs: {remote_uri()}"
        terminal.result(without_passwords(where))
        show_links()
        return 0
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another with --port.") from None
    is_there = remote_uri() or store.derived.mlflow_database.exists()
    with Mirror(store, terminal) as mirror:
        behind = [study for study in studies if not mirror.has(study)] if is_there else store.studies()
        if behind and not mirror.write(behind) and not is_there:
            return 1
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--no-serve-artifacts"]
    command += ["--default-artifact-root", store.derived.mlflow_artifacts.as_uri()]
    command += ["--host", HOST, "--port", str(port), "--workers", "1"]
    # The job runner serves only features for generative models, and costs several processes.
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | mlflow_environment()
    # A database's URI may hold a password, and every user of the machine can read a command line.
    environment["MLFLOW_BACKEND_STORE_URI"] = remote_uri() or sqlite_uri(store.derived.mlflow_database)
    with store.derived.log_file("ui").open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log, env=environment, start_new_session=True)
    try:
        terminal.say("Starting the MLflow UI…")
        while server.poll() is None and not _listening(port):
            time.sleep(0.3)
        if server.poll() is None:
            terminal.result(f"MLflow UI: http://{HOST}:{port}/#/experiments (Ctrl-C stops it)")
            show_links()
        server.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
    terminal.say(f"Error: the MLflow UI stopped. See {store.derived.log_file('ui')}.")
    return 1


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
