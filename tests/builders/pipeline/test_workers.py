"""The same bytes from one process, a local pool and a real Dask cluster."""

import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from unittest.mock import Mock

import pytest
from distributed import Client

from harness.items import crawled, dataset_bytes, item_page
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.builders import build
from kpcorpus.builders.pipeline import workers as pools
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers import crawl
from kpcorpus.progress import SILENT
from kpcorpus.store import segments
from kpcorpus.workflows import run

SEGMENTS = 30


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    pages = {n: item_page(n, languages=("fr", "en")) for n in range(10 * SEGMENTS)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segments, "SEGMENT_RECORDS", 10)
        corpus = crawled(tmp_path_factory.mktemp("reference"), pages)
    build(corpus, workers=1)
    return corpus


@pytest.fixture
def unbuilt(reference, tmp_path):
    built_parts = shutil.ignore_patterns(".cache", "dataset", "dropped.parquet", "pages")
    return shutil.copytree(reference, tmp_path / "copy", ignore=built_parts)


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"tcp://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and the processes of it and of its two workers."""
    address = free_address()
    with ExitStack() as stack:

        def start(*arguments):
            dashboard = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *dashboard],
                cwd=tmp_path,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--host", address)
        options = "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"
        processes = [start("worker", address, *options) for _ in range(2)]
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, [scheduler, *processes]


def test_a_script_with_no_main_guard_builds_on_a_pool(reference, unbuilt, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"from kpcorpus.builders import build\nbuild({str(unbuilt)!r}, workers=2)")
    done = subprocess.run([sys.executable, script], capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"", b"")
    assert dataset_bytes(unbuilt) == dataset_bytes(reference)


def kill_midway(process, corpus):
    """Give a list that receives the number of segments that were cleaned at the kill."""
    finished_at_kill = []

    def watch():
        while (finished := len(list(corpus.glob(".cache/rows/*.parquet")))) < 3:
            time.sleep(0.002)
        process.kill()
        finished_at_kill.append(finished)

    threading.Thread(target=watch, daemon=True).start()
    return finished_at_kill


def test_dask_also_when_a_worker_is_killed_midway(reference, unbuilt, cluster):
    address, (_, worker, _) = cluster
    build(unbuilt, scheduler=address)
    assert dataset_bytes(unbuilt) == dataset_bytes(reference)

    shutil.rmtree(unbuilt / ".cache")
    shutil.rmtree(unbuilt / "dataset")
    finished_at_kill = kill_midway(worker, unbuilt)
    build(unbuilt, scheduler=address)
    assert finished_at_kill[0] < SEGMENTS
    assert dataset_bytes(unbuilt) == dataset_bytes(reference)


def test_a_lost_scheduler_is_named_and_the_next_build_finishes(reference, unbuilt, cluster):
    address, (scheduler, *dask_workers) = cluster
    kill_midway(scheduler, unbuilt)
    with pytest.raises(KpcorpusError, match=f"scheduler at {address} was lost"):
        build(unbuilt, scheduler=address)
    for worker in dask_workers:
        worker.kill()
    build(unbuilt, workers=1)
    assert dataset_bytes(unbuilt) == dataset_bytes(reference)


def test_no_scheduler(unbuilt, monkeypatch):
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(KpcorpusError, match="No Dask scheduler answers"):
        build(unbuilt, scheduler=free_address())


def test_workers_and_a_scheduler_exclude_each_other(unbuilt):
    with pytest.raises(UsageError, match="either"):
        build(unbuilt, workers=2, scheduler=free_address())


def test_light_work_does_not_start_a_pool_but_uses_one_that_runs(reference):
    def runs_here(tasks, **options):
        return set(pool.run("", lambda _: os.getpid(), range(tasks), **options)) == {os.getpid()}

    others = multiprocessing.active_children()
    with pools.start_workers(Corpus.open(reference), SILENT, 2) as pool:
        assert runs_here(1)
        assert runs_here(3, is_light=True)
        assert set(multiprocessing.active_children()) <= set(others)
        assert not runs_here(3)
        assert not runs_here(3, is_light=True)


@pytest.fixture
def uncrawled(reference, tmp_path, monkeypatch):
    corpus = tmp_path / "corpus"
    shutil.copytree(reference / "pages", corpus / "pages")
    shutil.copy(reference / "corpus.toml", corpus)
    monkeypatch.setattr(segments, "SEGMENT_RECORDS", 10)
    return corpus


def run_with_a_slow_crawl(corpus, monkeypatch, then=lambda: None):
    """The crawl ends only once the workers have parsed every segment that is full."""

    def crawl_and_wait(*arguments, **options):
        result, end = crawl(*arguments, **options), time.monotonic() + 120
        while len(list(corpus.glob(".cache/parsed/*.seal"))) < SEGMENTS - 1:
            assert time.monotonic() < end
            time.sleep(0.05)
        then()
        return result

    monkeypatch.setattr(sys.modules[run.__module__], "crawl", crawl_and_wait)
    run(corpus, workers=2)


def test_a_run_parses_segments_during_its_crawl(reference, uncrawled, monkeypatch, caplog):
    with caplog.at_level("INFO", "kpcorpus"):
        run_with_a_slow_crawl(uncrawled, monkeypatch)
    assert f"Parsing 0 of {SEGMENTS} segments" in caplog.text
    assert dataset_bytes(uncrawled) == dataset_bytes(reference)


def test_an_interrupted_run_leaves_no_parsed_text(uncrawled, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        run_with_a_slow_crawl(uncrawled, monkeypatch, Mock(side_effect=KeyboardInterrupt))
    assert not list(uncrawled.rglob("*.records*"))


def test_a_worker_ends_when_its_build_is_killed():
    script = (
        "import os, time; from kpcorpus.builders.pipeline.workers import _local_pool\n"
        "with _local_pool(1) as pool: print(pool.submit(os.getpid).result()); time.sleep(300)"
    )
    with subprocess.Popen([sys.executable, "-uc", script], stdout=subprocess.PIPE) as build:
        assert int(build.stdout.readline()) != build.pid
        build.kill()
        build.communicate(timeout=60)  # which ends once no process holds the pipe
