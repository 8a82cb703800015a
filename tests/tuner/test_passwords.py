"""The secret of a URI reaches no message, store or report."""

import pytest

from tests.tuner.as_a_user import free_port, in_process, run
from tests.tuner.pretend import plan_of, pretend
from tuner.passwords import without_passwords

SECRET = "opensesame"


def files_with_the_secret(folder):
    return [file for file in folder.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("s3://key:se@cret@bucket/x?scheme=http", "s3://bucket/x?scheme=http"),
        ("no https://token@host:5000/ or a@b", "no https://host:5000/ or a@b"),
        ("abfss://box@account/x?sv=1&sig=secret&sp=r", "abfss://box@account/x?sv=1&sig=&sp=r"),
        ("/shared/me@lab", "/shared/me@lab"),
    ],
)
def test_only_the_secret_goes(given, shown):
    assert without_passwords(given) == shown


def test_a_store_its_report_and_ui_hold_no_password(small, capsys, monkeypatch):
    done = pretend(plan_of(**small, variants="erm", storage=f"s3://key:{SECRET}@bucket/x"))
    assert "--storage s3://bucket/x" in done["results"].study.question.command
    in_process(capsys, "report", "--out", small["out"])
    assert not files_with_the_secret(small["out"])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{SECRET}@127.0.0.1:5000")
    assert "http://127.0.0.1:5000" in in_process(capsys, "ui", "--out", small["out"]).out


@pytest.mark.slow
def test_a_server_that_fails_is_named_without_its_password(small):
    pretend(plan_of(**small, variants="erm"))
    uri = f"http://me:{SECRET}@127.0.0.1:{free_port()}"
    sync = run("sync", "--out", small["out"], status=1, MLFLOW_TRACKING_URI=uri)
    storage = ["--storage", f"unknown://key:{SECRET}@bucket/x"]
    study = run("ablate", "--system", "classify", *storage, "--out", small["out"], status=2)
    assert "MLflow was not updated" in sync.stderr and "unknown://bucket/x" in study.stderr
    assert SECRET not in sync.stderr + study.stderr and not files_with_the_secret(small["out"])
