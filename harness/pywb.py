"""A real pywb on loopback, whose collection `web` plays captures as the Wayback Machine does.

    with running_pywb(folder, [Archived(url, "20190701120000", body)]) as archive:
        crawl_from(archive.url)
        archive.hold(other_captures)

pywb pins old libraries, so it gets an environment of its own, which is installed on first use.
"""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from filelock import FileLock
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

REQUIREMENTS = ("pywb==2.10.0", "setuptools<80")


def pywb_program(name):
    """The path of one of pywb's programs, such as `wayback` or `cdx-indexer`."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kpcorpus-tests"
    environment = cache / f"{REQUIREMENTS[0].replace('==', '-')}-{sys.implementation.cache_tag}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "pywb.lock"):
        if not (environment / "installed").exists():
            _run(sys.executable, "-m", "venv", "--clear", environment)
            _run(environment / "bin" / "pip", "install", "--quiet", "--no-compile", *REQUIREMENTS)
            (environment / "installed").touch()
    return environment / "bin" / name


@dataclass
class Pywb:
    folder: Path
    url: str

    def hold(self, captures):
        """Make these `Archived` pages the whole collection."""
        path = self.folder / "captures.warc.gz"
        with path.open("wb") as file:
            writer = WARCWriter(file)
            for capture in captures:
                writer.write_record(_record(writer, capture))
        self.hold_warcs([path])

    def hold_warcs(self, paths):
        """Make these WARC files the whole collection."""
        collection = self.folder / "collections" / "web"
        for part in ("archive", "indexes"):
            (collection / part).mkdir(parents=True, exist_ok=True)
        copies = [collection / "archive" / path.name for path in paths]
        for path, copy in zip(paths, copies, strict=True):
            copy.write_bytes(path.read_bytes())
        index = collection / "indexes" / "index.cdxj"
        _run(pywb_program("cdx-indexer"), "--cdxj", "--sort", "--output", index, *copies)


@contextmanager
def running_pywb(folder, captures=()):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder.mkdir(parents=True, exist_ok=True)
    archive = Pywb(folder, f"http://127.0.0.1:{port}")
    archive.hold(captures)
    command = [pywb_program("wayback"), "--bind", "127.0.0.1", "--port", str(port)]
    log = folder / "pywb.log"
    with log.open("wb") as output:
        server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        while not _is_listening(port):
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield archive
    finally:
        server.kill()
        server.wait()


def _record(writer, capture):
    headers = {"Content-Type": "text/html", "Content-Length": str(len(capture.body))}
    return writer.create_warc_record(
        capture.url,
        "response",
        payload=BytesIO(capture.body),
        warc_headers_dict={"WARC-Date": f"{capture.moment:%Y-%m-%dT%H:%M:%SZ}"},
        http_headers=StatusAndHeaders(
            f"{capture.status} Status", list((headers | capture.headers).items()), "HTTP/1.1"
        ),
    )


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
