"""A stand-in for the Hugging Face Hub on loopback, for the real clients to talk to.

The fixture `hub` points this process and its subprocesses at it, with a token and empty caches:

    hub.put("lab/theses", {"urls/test.tsv": b"..."})   # or a folder
    hub.repo("lab/theses").files()                     # what a client has published
    hub.load_dataset("lab/theses", "fr")
    hub.on_next("commit", 503)
"""

import threading
from http.server import ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import pytest

from harness.hub.repository import Repository, checksum, is_large
from harness.hub.routes import Handler

TOKEN = "hf_madeUpTokenOfTheStandIn"


class Hub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, home, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.home = home
        self.token = TOKEN
        self.repos = {}  # by kind and name
        self.large_files = {}  # by SHA-256
        self.requests = []  # route, path and body
        self.faults = {}
        self.closing = threading.Event()

    def repo(self, name, kind="dataset"):
        return self.repos[kind, name]

    def put(self, name, files, kind="dataset"):
        """Commit as someone else would, making the repository if need be."""
        if isinstance(files, Path):
            paths = (path for path in files.rglob("*") if path.is_file())
            files = {path.relative_to(files).as_posix(): path.read_bytes() for path in paths}
        large = {path: content for path, content in files.items() if is_large(path)}
        self.large_files |= {checksum(path, content): content for path, content in large.items()}
        repo = self.repos.setdefault((kind, name), Repository())
        return repo.commit("Someone else's commit", "", repo.files() | files)

    def delete(self, name, kind="dataset"):
        del self.repos[kind, name]

    def on_next(self, route, *faults):
        """Give the next requests on a route one fault each.

        A fault is a status to refuse with, a function to call first, or "silence": the request
        takes effect, and no answer comes.
        """
        self.faults[route] = list(faults)

    def load_dataset(self, *arguments, **options):
        import datasets

        with mock.patch.multiple(
            datasets.config,
            HF_ENDPOINT=self.url,
            HUB_DATASETS_URL=self.url + "/datasets/{repo_id}/resolve/{revision}/{path}",
            HF_HUB_OFFLINE=False,
            HF_UPDATE_DOWNLOAD_COUNTS=False,
            USE_PARQUET_EXPORT=False,
        ):
            return datasets.load_dataset(*arguments, cache_dir=self.home / "datasets", **options)


@pytest.fixture
def hub(tmp_path_factory, monkeypatch):
    with Hub(tmp_path_factory.mktemp("hf-home")) as server:
        _point_clients_at(server, monkeypatch)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def _point_clients_at(hub, monkeypatch):
    # Imported before the environment changes, so that other tests get the usual settings back.
    from huggingface_hub import constants, hf_api

    switches = {"HF_HUB_DISABLE_XET": True, "HF_HUB_OFFLINE": False}
    paths = {
        "HF_HOME": str(hub.home),
        "HF_HUB_CACHE": str(hub.home / "hub"),
        "HF_TOKEN_PATH": str(hub.home / "token"),
    }
    others = {"HF_ENDPOINT": hub.url, "HF_TOKEN": hub.token, "HF_UPDATE_DOWNLOAD_COUNTS": 0}
    for name, value in (switches | paths | others).items():
        monkeypatch.setenv(name, str(value))
    template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    addresses = {"ENDPOINT": hub.url, "HUGGINGFACE_CO_URL_TEMPLATE": template}
    for name, value in (switches | paths | addresses).items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
