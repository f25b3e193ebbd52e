"""`-v`, `-vv` and `--log`."""

import re
import subprocess
import sys

from harness.command import COMMAND, kpcorpus
from harness.items import item_page
from harness.server import serve
from harness.stores import make_corpus, numbered

ENTRY = re.compile(r"\d{4}-\d\d-\d\dT\S+ (DEBUG|INFO|WARNING|ERROR) |    ")


def test_a_failure_leaves_its_message_and_status_in_the_log(tmp_path):
    log = tmp_path / "logs" / "kpcorpus.log"
    for _ in range(2):
        done = kpcorpus("--log", log, "status", tmp_path / "nothing", status=2)
    lines = log.read_text("utf-8").splitlines()
    assert [line.split()[1] for line in lines] == ["INFO", "ERROR", "INFO"] * 2
    assert "corpus.toml does not exist" in lines[1]
    assert lines[2].endswith("Exit status 2")
    assert len(done.stderr.splitlines()) == 1


def test_only_the_second_v_shows_requests_and_none_shows_a_credential(tmp_path):
    with serve(lambda request: item_page(1)) as site:
        url = site.url.replace("//", "//ann:hunter2@") + "/{id}?key=s3cret"
        corpus = make_corpus(tmp_path / "corpus", {"kind": "pages", "url": url, "ids": [1, 1]})
        decisions = kpcorpus("-v", "crawl", corpus).stderr
        requests = kpcorpus("-vv", "--log", tmp_path / "log", "crawl", corpus, "--full").stderr
    assert " INFO " in decisions
    assert " DEBUG " not in decisions
    assert f"{site.url}/1" in requests
    assert requests == (tmp_path / "log").read_text("utf-8")
    assert not re.search("hunter2|s3cret", decisions + requests)


def test_the_second_v_shows_where_an_error_was_raised(tmp_path):
    done = subprocess.run([*COMMAND, "-vv", "status", tmp_path], capture_output=True, text=True)
    assert done.returncode == 2
    assert "Traceback" in done.stderr


def test_a_fault_of_ours_is_logged_as_one_entry_with_its_traceback(tmp_path):
    script = (
        "import kpcorpus.workflows as workflows; from kpcorpus.cli import main\n"
        "def fault(folder): raise ValueError('\\x1b[2J\\n2030-01-01T00:00 INFO Fine')\n"
        "workflows.status = fault; main()"
    )
    log = tmp_path / "log"
    command = [sys.executable, "-c", script, "--log", log, "status", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == 1
    text = log.read_text("utf-8")
    assert all(map(ENTRY.match, text.splitlines()))
    assert "in fault" in text
    assert "\x1b" not in text
    assert "\n2030" not in text


def test_a_log_that_cannot_be_written_stops_the_command(tmp_path):
    with serve({}) as site:
        done = kpcorpus("--log", tmp_path, "crawl", numbered(tmp_path, site, 1), status=2)
    assert "--log" in done.stderr
    assert site.requests == []
