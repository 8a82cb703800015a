"""A study on three Ray nodes on loopback, whose Python has the dependencies but not this project."""

import json
import os
import secrets
import shlex
import site
import subprocess
import sys
import venv
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
import torch

from tests.tuner import without_ray
from tests.tuner.added import one_of_each_kind
from tests.tuner.as_a_user import (
    SMALL,
    command_line,
    environment,
    free_port,
    kill_family,
    predictions,
    records,
    run,
    running,
    serving,
    wait_for,
)
from tuner.api import load_model
from tuner.execution.private_ray import daemon_home
from tuner.execution.ray_session import LOOPBACK, QUIET
from tuner.spec.options import StudyOptions

pytestmark = pytest.mark.slow
STUDY = ["ablate", "--variants", "full", "--seeds", "1,2,3", "--set", "max_train_examples=60", "--json"]
# Long enough that all three runs are under way together.
STUDY += ["--set", "epochs=20"]
# The switch that keeps Ray's daemons on loopback also makes `ray start` refuse a second node. So only
# the command's own check is told otherwise.
RAY = """
import types
from ray.scripts import scripts
scripts.ray_constants = types.SimpleNamespace(**vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True})
scripts.main()
"""


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """A path file adds the libraries, but not the path files among them that install this project."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder, symlinks=True)
    (next(folder.glob("lib/*/site-packages")) / "libraries.pth").write_text("\n".join(site.getsitepackages()))
    return folder / "bin" / "python"


class Cluster:
    def __init__(self, python, folder, stack, settings, port, *head_options):
        self.python, self.folder, self.stack, self.port = python, folder, stack, port
        self.address = f"127.0.0.1:{self.port}"
        self.settings = (
            QUIET | LOOPBACK | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)} | settings
        )
        self.head = self.start(
            "--head",
            f"--port={self.port}",
            "--include-dashboard=false",
            f"--temp-dir={folder}",
            *head_options,
        )

    def start(self, *options, prefix=()):
        log = self.folder / f"node-{secrets.token_hex(4)}.log"
        command = [
            *prefix,
            self.python,
            "-P",
            "-c",
            RAY,
            "start",
            "--block",
            "--num-cpus=1",
            "--num-gpus=0",
        ]
        command += [
            "--node-ip-address=127.0.0.1",
            "--object-store-memory=100000000",
            "--min-worker-port=0",
            "--max-worker-port=0",
        ]
        command += ["--dashboard-agent-listen-port=0", *options]
        home = {
            "HOME": str(self.folder),
            "PYTHONPATH": "",
            "HF_HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "PYTHONUNBUFFERED": "1",
        }
        node = self.stack.enter_context(running(command, log, cwd=self.folder, **self.settings | home))
        wait_for(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        return node

    def add_node(self, prefix=()):
        return self.start(f"--address={self.address}", prefix=prefix)


@pytest.fixture
def cluster(bare_python):
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}
    with daemon_home() as folder, ExitStack() as stack:
        yield Cluster(bare_python, folder, stack, keys, free_port())


def test_three_nodes_lose_one_and_give_the_predictions_of_one_machine(cluster, tmp_path):
    doomed, _ = cluster.add_node(), cluster.add_node()
    store, shared = tmp_path / "runs", tmp_path / "shared"
    study = [*STUDY, "--out", store, "--address", cluster.address, "--storage", shared]
    with running(command_line(*study), tmp_path / "log", **cluster.settings) as driver:
        wait_for(lambda: len(list(shared.glob("*/checkpoints/*.pt"))) == 3 or driver.poll() is not None)
        assert any("Trainable" in " ".join(process.cmdline()) for process in doomed.children(recursive=True))
        kill_family(doomed)
        assert driver.wait() == 0, (tmp_path / "log").read_text()
    log = (tmp_path / "log").read_text()
    assert "Up to 3 runs at once, each with 1 CPU." in log
    assert len({record["node"] for record in records(store).values()}) == 2
    assert any(record["resumed_at_steps"] for record in records(store).values())
    assert predictions(json.loads(log.splitlines()[-1])) == predictions(
        run(*STUDY, "--out", tmp_path / "local").json
    )


def test_each_kind_of_added_variant_and_lora_run_on_three_nodes_as_they_do_here(cluster, small, tmp_path):
    cluster.add_node(), cluster.add_node()
    add = one_of_each_kind(tmp_path, pd.read_csv(small["data"] / "validation.csv"))
    lora = {"lora": {"lora_rank": 2}, "lora_dfr": {"lora_rank": 2, "method": "dfr"}}
    options = small | {
        "variants": "erm,lora,lora_dfr",
        "own_variants": lora,
        "add": add,
        "out": tmp_path / "here",
    }
    study = shlex.split(
        StudyOptions(**options | {"model": [small["model"]], "out": tmp_path / "there"}).command("ablate")
    )[1:]
    there = run(
        *study, "--address", cluster.address, "--storage", tmp_path / "shared", "--json", **cluster.settings
    ).json
    assert (
        there["trained"] == 9 and len({record["node"] for record in records(tmp_path / "there").values()}) > 2
    )
    assert predictions(there) == predictions(without_ray.study(**options))
    kept = next(each["model"] for each in there["runs"] if each["variant"] == "lora_dfr")
    assert len(load_model(kept).predict(["A text."])) == 1


def test_an_autoscaling_cluster_grows_a_node(bare_python, tmp_path):
    """Ray's own autoscaler, with its provider of nodes on this machine."""
    port, head_id = free_port(), "f" * 51 + "0" * 5
    worker = {"CPU": 1, "GPU": 1, "object_store_memory": 100_000_000}
    layout = {
        "cluster_name": "local",
        "max_workers": 1,
        "provider": {
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "gcs_address": f"127.0.0.1:{port}",
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
        },
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "gpu": {"resources": worker, "node_config": {}, "min_workers": 0, "max_workers": 1},
        },
        "idle_timeout_minutes": 5,
        "file_mounts": {},
        "cluster_synced_files": [],
        **{f"{kind}_commands": [] for kind in ("setup", "head_setup", "worker_setup")},
    }
    (tmp_path / "cluster.json").write_text(json.dumps(layout))
    settings = {"RAY_FAKE_CLUSTER": "1", "RAY_enable_autoscaler_v2": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
    settings |= dict.fromkeys(("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), head_id)
    head = ["--num-cpus=0", "--num-gpus=0", f"--autoscaling-config={tmp_path / 'cluster.json'}"]
    with daemon_home() as folder, ExitStack() as stack:
        cluster = Cluster(bare_python, folder, stack, settings, port, *head)
        study = ["ablate", "--variants", "full", "--seeds", "1", *SMALL, "--out", tmp_path / "runs"]
        done = run(*study, "--gpus-per-trial", "0", "--address", cluster.address, **cluster.settings)
    assert "Waiting for the cluster" in done.stderr
    assert [record["node"] != head_id for record in records(tmp_path / "runs").values()] == [True]


def test_a_users_system_and_first_stages_reach_the_nodes_through_an_object_store(cluster, tmp_path):
    import boto3

    port = free_port()
    with serving(
        [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], port, tmp_path / "log"
    ):
        s3 = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://127.0.0.1:{port}",
            aws_access_key_id="test",
            aws_secret_access_key="test",
        )
        s3.create_bucket(Bucket="bucket")
        storage = f"s3://bucket/staging?endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
        study = [
            "ablate",
            "--system",
            "sentiment:SYSTEM",
            "--seeds",
            "1",
            "--out",
            tmp_path / "runs",
            "--json",
        ]
        refused = run(
            *study,
            "--storage",
            storage.replace("bucket", "absent"),
            status=2,
            RAY_ADDRESS=cluster.address,
            **cluster.settings,
        )
        summary = run(*study, "--storage", storage, RAY_ADDRESS=cluster.address, **cluster.settings).json
        baselines = [
            "ablate",
            "--system",
            "classify",
            "--seeds",
            "1",
            *SMALL,
            "--keep-models",
            "none",
            "--json",
        ]
        there = run(
            *baselines,
            "--out",
            tmp_path / "a",
            "--storage",
            storage,
            RAY_ADDRESS=cluster.address,
            **cluster.settings,
        ).json
        left = [entry["Key"] for entry in s3.list_objects_v2(Bucket="bucket")["Contents"] if entry["Size"]]
    assert "cannot be written" in refused.stderr
    assert summary["trained"] == 3 and all(
        Path(run["model"], "model.safetensors").exists() for run in summary["runs"]
    )
    assert "accuracy_category_unusual" in summary["runs"][0]["metrics"]["validation"]
    assert left and all("/inputs/" in key for key in left) and not any("heads" in key for key in left)
    here = without_ray.study(
        system="classify", seeds="1", set={"max_train_examples": 32, "epochs": 2}, out=tmp_path / "b"
    )
    assert there["trained"] == 9 and predictions(there) == predictions(here)


def test_storage_that_a_node_cannot_see_is_refused_before_launch(cluster, tmp_path):
    if os.geteuid():
        pytest.skip("hiding a folder from one node needs root")
    (tmp_path / "shared").mkdir()
    cluster.add_node(
        ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"', tmp_path / "shared"]
    )
    study = [
        *STUDY,
        "--out",
        tmp_path / "runs",
        "--address",
        cluster.address,
        "--storage",
        tmp_path / "shared",
    ]
    assert "does not see the driver's files" in run(*study, status=2, **cluster.settings).stderr


def test_a_cluster_that_cannot_grow_refuses_a_trial_too_large(cluster, tmp_path):
    study = [*STUDY, "--out", tmp_path / "runs", "--address", cluster.address, "--cpus-per-trial", "2"]
    assert "the most is 1 CPU and 0 GPU" in run(*study, status=2, **cluster.settings).stderr


def test_a_gpu_that_torch_cannot_use_is_refused_with_the_cause(cluster, tmp_path):
    cluster.start(f"--address={cluster.address}", "--num-gpus=1")
    study = [*STUDY, "--out", tmp_path, "--address", cluster.address]
    if torch.cuda.is_available():
        pytest.skip("this machine's card works")
    refused = run(*study, status=2, **cluster.settings).stderr
    assert (
        f"GPU that PyTorch cannot use: torch {torch.__version__}" in refused
        and "--gpus-per-trial 0" in refused
    )
    assert records(tmp_path) == {}


def test_fewer_trials_than_gpus_get_a_gpu_each(cluster):
    cluster.start(f"--address={cluster.address}", "--num-gpus=2", "--num-cpus=2")
    script = """
import ray, sys
from tuner.execution.shares import Node, Resources

@ray.remote
class Holder:
    def card(self):
        return ray.get_gpu_ids()[0]

ray.init(sys.argv[1])
share = Resources(1, 0.125, (Node(2, 2),), gpu_bytes=2**36).spread_over(2).gpus
holders = [Holder.options(num_cpus=1, num_gpus=share).remote() for _ in range(2)]
print(len(set(ray.get([holder.card.remote() for holder in holders]))))
"""
    command = [sys.executable, "-c", script, cluster.address]
    done = subprocess.run(
        command, capture_output=True, text=True, env=environment(**cluster.settings), check=True
    )
    assert done.stdout.split()[-1] == "2"


def test_an_address_where_nothing_listens_is_refused(tmp_path):
    assert (
        "cannot be joined"
        in run(*STUDY, "--out", tmp_path, "--address", f"127.0.0.1:{free_port()}", status=2).stderr
    )
