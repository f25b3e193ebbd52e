"""The saved news pages of the real data, and judging what is read from them."""

import json
import re
import tarfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from kpcorpus.builders.parsers.news import parse_article
from kpcorpus.records import Capture, Record

Labels = dict[str, Any]
KNOWN_SITES = ("nytimes", "japantimes")
SHINGLE_WORDS = 4


@cache
def files_in(path: Path) -> dict[str, bytes]:
    with tarfile.open(path) as archive:
        return {item.name: file.read() for item in archive if (file := archive.extractfile(item))}


def saved_pages(data: Path, *groups: str) -> Iterator[tuple[Labels, Capture]]:
    """The pages as a `files` source gives them: with neither address nor headers."""
    bodies = files_in(data / "news" / "pages.tar.xz")
    for line in (data / "news" / "pages.jsonl").read_text("utf-8").split("\n"):
        if line and (labels := json.loads(line))["group"] in groups:
            now = datetime.now(UTC)
            yield labels, Capture(labels["file"], bodies[labels["file"]], now)


def body_of(record: Record) -> str:
    return " ".join(word for text in record.descriptions for word in text.value.split())


def faults(labels: Labels, record: Record) -> list[str]:
    """Which of title, body and keyphrases differ from the labels."""
    body = body_of(record)
    keyphrases = [[subject.value, *subject.variants] for subject in record.subjects]
    checks = {
        "title": [title.value for title in record.titles] == [labels["expected_title"]],
        "body start": body.startswith(labels["body_starts"]),
        "body end": body.endswith(labels["body_ends"]),
        "clutter": not any(clutter in body for clutter in labels["must_not_contain"]),
        "keyphrases": keyphrases
        in (labels["expected_keyphrases"], labels.get("acceptable_keyphrases")),
    }
    return [name for name, is_right in checks.items() if not is_right]


def body_f1(found: str, gold: str) -> float:
    ours, theirs = _shingles(found), _shingles(gold)
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    starts = range(max(1, len(words) - SHINGLE_WORDS + 1))
    return Counter(tuple(words[start : start + SHINGLE_WORDS]) for start in starts)


def parsed(capture: Capture) -> Record:
    record = parse_article(capture)
    return record if isinstance(record, Record) else Record()
