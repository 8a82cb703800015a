"""Downloads from a mock hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants

from search_spaces import InputError
from trainables.encoder.sources import locate_model, model_files

COMMITS = {"main": "a" * 40, "v1": "b" * 40}
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
USUAL = {"config.json": json.dumps({"model_type": "bert"}), "vocab.txt": "a"}
INDEX = json.dumps({"weight_map": dict(zip("xy", SHARDS, strict=True))})
REPOSITORIES = {
    "sharded": USUAL | {"model.safetensors.index.json": INDEX} | {name: name for name in SHARDS},
    "tweets": USUAL | {"bpe.codes": "a b", "pytorch_model.bin": "1", "pytorch_model.generator.bin": "2"},
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path).path.removeprefix("/api/models").strip("/").split("/")
        _, name, action, revision, *file = [*parts, "revision", "main"] if len(parts) == 2 else parts
        commit, files = COMMITS.get(revision, revision), REPOSITORIES.get(name, {})
        if name == "gated":
            self.answer(401, "", {"X-Error-Code": "GatedRepo"})
        elif commit not in COMMITS.values():
            self.answer(404, "", {"X-Error-Code": "RevisionNotFound"})
        elif action == "revision":
            self.answer(
                200, json.dumps({"id": name, "sha": commit, "siblings": [{"rfilename": f} for f in files]})
            )
        elif action == "tree":
            listed = [
                {"type": "file", "path": f, "size": len(text), "oid": blob(text)} for f, text in files.items()
            ]
            self.answer(200, json.dumps(listed))
        else:
            self.answer(200, files[file[0]], {"X-Repo-Commit": commit, "ETag": blob(files[file[0]])})

    do_HEAD = do_GET

    def answer(self, status, text, headers=None):
        self.send_response(status)
        for header in {"Content-Length": len(text), **(headers or {})}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else text.encode())

    def log_message(self, *_):
        pass


def blob(text):
    return hashlib.sha1(f"blob {len(text)}\0{text}".encode()).hexdigest()


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        changed = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path),
        }
        for name, value in (
            changed | {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
        ).items():
            monkeypatch.setattr(constants, name, value)
        yield
        server.shutdown()


@pytest.mark.parametrize("lost", [SHARDS, SHARDS[1:], ["model.safetensors.index.json"]])
def test_an_interrupted_download_is_finished(lost):
    folder = locate_model("me/sharded")
    for name in lost:
        (folder / name).unlink()
    with pytest.raises(InputError, match="has no"):
        locate_model(str(folder))
    assert {file.name for file in model_files(locate_model("me/sharded"))} == set(REPOSITORIES["sharded"])


def test_it_fetches_a_tokenizers_codes_and_no_generator():
    fetched = {file.name for file in model_files(locate_model("me/tweets"))}
    assert fetched == {*USUAL, "bpe.codes", "pytorch_model.bin"}


def test_a_revision_can_be_pinned():
    assert [locate_model(name).name for name in ("me/tweets@v1", "me/tweets")] == [
        COMMITS["v1"],
        COMMITS["main"],
    ]
    with pytest.raises(InputError, match="no branch, tag or commit 'v2'"):
        locate_model("me/tweets@v2")


def test_a_gated_model_is_called_that():
    with pytest.raises(InputError, match="is gated"):
        locate_model("me/gated")
