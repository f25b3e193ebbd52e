"""How well news pages are read: python -m benchmarks.news_quality [--keyphrases]

The expected titles, body ends and keyphrases of the known sites are model-labelled. The other
sites' bodies were labelled by the projects that `gold_source` names in news/pages.jsonl.
"""

import argparse
import json
import re
import tarfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.papyrus_pages import DATA
from kpcorpus.builders.parsers.news import parse_article
from kpcorpus.records import Capture, Record

Labels = dict[str, Any]
KNOWN_SITES = ("nytimes", "japantimes")
SHINGLE_WORDS = 4


def saved_pages(data: Path, *groups: str) -> Iterator[tuple[Labels, Capture]]:
    """The pages as a `files` source gives them: with neither address nor headers."""
    with tarfile.open(data / "news" / "pages.tar.xz") as archive:
        bodies = {
            member.name.removeprefix("pages/"): file.read()
            for member in archive
            if (file := archive.extractfile(member))
        }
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keyphrases", action="store_true", help="list those of the other sites")
    list_keyphrases = parser.parse_args().keyphrases

    known = {
        labels["file"]: faults(labels, parsed(capture))
        for labels, capture in saved_pages(DATA, *KNOWN_SITES)
    }
    for file, wrong in known.items():
        if wrong:
            print(f"{file}: wrong {', '.join(wrong)}")
    print(f"Known sites: {sum(not wrong for wrong in known.values())} of {len(known)} all right")

    scores = []
    for labels, capture in saved_pages(DATA, "other"):
        record = parsed(capture)
        scores.append(body_f1(body_of(record), labels["gold_body"]))
        if list_keyphrases:
            print(f"{labels['file']}: {' | '.join(subject.value for subject in record.subjects)}")
    print(f"Other sites: mean body F1 {mean(scores):.3f} on {len(scores)} pages")


if __name__ == "__main__":
    main()
