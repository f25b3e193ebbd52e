"""Judging a build of 30 repositories by the labels of a random sample of their records."""

import json
import re
import tarfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import tomlkit

from harness.items import rows
from kpcorpus.builders import build
from kpcorpus.builders.parsers import parse
from kpcorpus.crawlers import crawl
from kpcorpus.records import Capture, Record

MIN_RIGHT, MIN_F1 = 0.9, 0.95


@dataclass
class Score:
    records: int = 0
    keyphrases: Counter[str] = field(default_factory=Counter)  # right, wrong and missing
    faults: dict[str, list[str]] = field(default_factory=dict)  # by identifier

    @property
    def right(self) -> int:
        return self.records - len(self.faults)

    @property
    def f1(self) -> float:
        right = 2 * self.keyphrases["right"]
        return right / max(right + self.keyphrases["wrong"] + self.keyphrases["missing"], 1)

    def add(self, label, found) -> None:
        """`found` has the record's rows, by language. Optional keyphrases count for nothing."""
        faults = []
        for language in sorted({*label["rows"], *found}):
            expected = label["rows"].get(language, {"keyphrases": [], "optional": []})
            given = set(map(_folded, found[language]["keyphrases"] if language in found else ()))
            needed = set(map(_folded, expected["keyphrases"]))
            wrong = given - needed - set(map(_folded, expected["optional"]))
            self.keyphrases.update(
                right=len(given & needed), wrong=len(wrong), missing=len(needed - given)
            )
            faults += [f"{language} has {text!r}" for text in sorted(wrong)]
            faults += [f"{language} lacks {text!r}" for text in sorted(needed - given)]
            if language in found and language in label["rows"]:
                abstract = _folded(found[language]["abstract"])
                if not abstract.startswith(_folded(expected["starts"])):
                    faults.append(f"{language} starts with {abstract[:50]!r}")
                if not abstract.endswith(_folded(expected["ends"])):
                    faults.append(f"{language} ends with {abstract[-50:]!r}")
        self.records += 1
        if faults:
            self.faults[label["identifier"]] = faults


def _folded(text):
    """Letter case and punctuation are not judged."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def read_labels(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def unpack(corpus: Path, data: Path) -> None:
    with tarfile.open(data / "oai" / "repositories.tar.xz", "r|xz") as tar:
        tar.extractall(corpus / "saved", filter="data")


def crawl_repositories(corpus: Path, data: Path) -> None:
    unpack(corpus, data)
    configure(corpus)
    crawl(corpus)


def configure(corpus: Path, **of_each_source) -> None:
    sources = [
        {"name": folder.name, "kind": "files", "path": f"saved/{folder.name}", **of_each_source}
        for folder in sorted((corpus / "saved").iterdir())
    ]
    limits = {"min_keyphrases": 1, "max_keyphrases": 1000}
    (corpus / "corpus.toml").write_text(tomlkit.dumps({"source": sources, "build": limits}))


@cache
def records_by_source(corpus: Path) -> dict[str, dict[str, Record]]:
    """And by identifier."""
    found = defaultdict(dict)
    for path in sorted(corpus.glob("saved/*/*")):
        capture = Capture(path.name, path.read_bytes(), datetime.now(UTC))
        records = (
            record for _, record in parse(capture, "scholarly") if isinstance(record, Record)
        )
        found[path.parent.name] |= {record.identifier: record for record in records}
    return found


def judge(corpus: Path, *samples) -> list[Score]:
    """Build the corpus, and score it on each list of labels."""
    build(corpus, workers=1, allow_shrink=True)
    by_document = defaultdict(dict)
    for row in rows(corpus):
        by_document[row["document"]][row["language"]] = row
    records, scores = records_by_source(corpus), []
    for labels in samples:
        scores.append(score := Score())
        for label in labels:
            record = records[label["source"]][label["identifier"]]
            score.add(label, by_document[f"{label['source']}:{record.handle or record.identifier}"])
    return scores
