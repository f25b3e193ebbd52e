"""Judging the `theses` recipe on the hard OAI-PMH records of the real data."""

import json
import tarfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import tomlkit

from harness.papyrus_pages import DATA
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import Inspection, inspect_document

TARGET = 30


def judge(folder: Path, data: Path = DATA) -> dict[str, list[str]]:
    """What is wrong with each case, by its identifier."""
    lines = (data / "oai" / "cases.jsonl").read_text("utf-8").splitlines()
    by_host = defaultdict(list)
    for case in map(json.loads, lines):
        by_host[_host(case["file"])].append(case)
    unpack(data, folder)
    faults = {}
    for host, cases in by_host.items():
        corpus = folder / host
        source = {"name": "replies", "kind": "files", "path": "replies"}
        (corpus / "corpus.toml").write_text(tomlkit.dumps({"recipe": "theses", "source": [source]}))
        crawl(corpus)
        for case in cases:
            faults[case["identifier"]] = _faults(case, inspect_document(corpus, case["identifier"]))
    return faults


def _host(file: str) -> str:
    return Path(file).name.rsplit("-", 2)[0]


def unpack(data: Path, folder: Path, inside: str = "replies") -> None:
    with tarfile.open(data / "oai" / "replies.tar.xz", "r|xz") as tar:
        for member in tar:
            if file := tar.extractfile(member):
                path = folder / _host(member.name) / inside / Path(member.name).name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(file.read())


def _faults(case: dict[str, Any], found: Inspection) -> list[str]:
    starts = case["expected_abstract_starts"]
    languages = [row.language for row in found.rows]
    checks = {
        f"keyphrases {found.keyphrases}": list(found.keyphrases) == case["expected_keyphrases"],
        f"{len(found.abstracts)} abstracts, not {len(starts)}": len(found.abstracts) == len(starts),
        "an abstract's start": all(map(str.startswith, found.abstracts, starts)),
        "an abstract's end": all(
            map(str.endswith, found.abstracts, case.get("expected_abstract_ends", ()))
        ),
        f"languages {languages}": languages == case.get("expected_abstract_langs", languages),
    }
    return [fault for fault, is_right in checks.items() if not is_right]
