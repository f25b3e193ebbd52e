"""Everyday commands on Papyrus, beside another version: python -m benchmarks.commands PYTHON

PYTHON is the interpreter of an environment that has the other version of kpcorpus. Each version
crawls and builds a corpus of its own, and each command is timed whole, start-up included.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import measure
from harness.papyrus_pages import PAGES, unpack
from harness.stores import make_corpus

ROW = {"title": "Beaver dams", "abstract": "Beaver dams slow rivers.", "language": "en"}


def commands(corpus: Path) -> Iterator[tuple[object, ...]]:
    make_corpus(corpus, {"kind": "files", "path": "../pages"})
    (row := corpus.parent / "row.jsonl").write_text(json.dumps(ROW), "utf-8")
    yield "crawl", corpus
    yield "build", corpus, "--workers", 2
    yield "overlap", corpus, corpus, "--split-a", "train", "--split-b", "test"
    yield "inspect", corpus, "1866/20854"
    yield "export", corpus, "--format", "jsonl", "--out", corpus / "exported"
    yield "predict", "tfidf", row, "--out", corpus / "predicted.jsonl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    other = parser.parse_args().python
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        unpack(folder / "pages", PAGES)
        for ours, theirs in zip(commands(folder / "a"), commands(folder / "b"), strict=True):
            here, there = measure(*ours, python=sys.executable), measure(*theirs, python=other)
            print(f"{ours[0]}: {there.seconds / here.seconds:.1f} times as fast")
            print(f"  this version: {here}\n  the other: {there}", flush=True)


if __name__ == "__main__":
    main()
