"""The helper process that writes the MLflow mirror. Each line of its input names a run or a study."""

import json
import signal
import sys
import threading
import traceback
from pathlib import Path

from filelock import FileLock

from trainables.machine.allocator import collect_garbage_rarely
from tuner.passwords import without_passwords
from tuner.store.store import Store


def main(root: Path) -> None:
    collect_garbage_rarely()
    from tuner.tracking.mlflow_client import is_from_elsewhere, open_client
    from tuner.tracking.mlflow_layout import StudyMirror

    store, stopping = Store(root), threading.Event()

    def stop(*_: object) -> None:
        if not busy:
            sys.exit(1)
        stopping.set()

    busy = False
    signal.signal(signal.SIGTERM, stop)
    # The writer of a killed driver may still be finishing.
    with FileLock(store.derived.mlflow_lock):
        if is_rebuilt := is_from_elsewhere(store):
            store.derived.set_mirror_aside()
        client = open_client(store)
        for study in store.studies() if is_rebuilt else ():
            StudyMirror(client, store, study.name).write_all()
        mirrors: dict[str, StudyMirror] = {}
        for line in sys.stdin:
            busy, message = True, json.loads(line)
            name = message["study"]
            if name not in mirrors:
                mirrors = {name: StudyMirror(client, store, name)}
            if "key" in message:
                mirrors[name].write_run(message["key"])
            else:
                for other in (renamed := mirrors[name].renamed_studies()):
                    StudyMirror(client, store, other).write_all()
                # A mirror remembers what MLflow has, which those have changed.
                (StudyMirror(client, store, name) if renamed else mirrors[name]).write_all()
            busy = False
            if stopping.is_set():
                sys.exit(1)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except Exception as error:
        print(without_passwords(traceback.format_exc()), file=sys.stderr)
        # The driver shows the last line.
        sys.exit(without_passwords(f"{type(error).__name__}: {' '.join(str(error).split())}"))
