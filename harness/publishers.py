"""The real pages of many publishers, and how far a dataset's rows agree with their labels."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import pyarrow.parquet as pq

from harness.news_pages import Labels, body_f1, files_in
from harness.small_corpus import crawl_and_build
from harness.stores import make_corpus
from harness.warcs import response

Row = Mapping[str, Any]


def labels_of_publishers(data: Path) -> list[Labels]:
    lines = (data / "news" / "publishers.jsonl").read_text("utf-8").split("\n")
    return [json.loads(line) for line in lines if line]


def pages_of_publishers(data: Path) -> dict[str, bytes]:
    return files_in(data / "news" / "publishers.tar.xz")


def built_rows(data: Path, folder: Path) -> dict[str, Row]:
    """The row that each file gives when it is crawled at its address, with any number of tags."""
    files = {labels["url"]: labels["file"] for labels in labels_of_publishers(data)}
    pages = pages_of_publishers(data)
    limits = {"min_keyphrases": 1, "max_keyphrases": 1000}
    make_corpus(folder, {"kind": "files", "path": "pages.warc.gz"}, recipe="news", build=limits)
    records = (response(url, pages[file]) for url, file in files.items())
    (folder / "pages.warc.gz").write_bytes(b"".join(records))
    shards = (crawl_and_build(folder).dataset / "multilingual").glob("*.parquet")
    return {files[row["url"]]: row for shard in shards for row in pq.read_table(shard).to_pylist()}


def is_held_out(labels: Labels) -> bool:
    """A third of the publishers, which were first measured without having been looked at."""
    publisher = re.sub(r"_\d{4}.*", "", labels["file"])
    return hashlib.sha256(publisher.encode()).digest()[0] % 3 == 0


def figures(pages: Sequence[Labels], rows: Mapping[str, Row]) -> dict[str, float]:
    """`rows` has the row of each file that gave one."""
    usable = [(page, rows.get(page["file"])) for page in pages if page["topics_usable"]]
    kept = [(page, rows[page["file"]]) for page in pages if page["file"] in rows]
    return {
        "pages with usable topics that become rows": mean(bool(row) for _, row in usable),
        "mean keyphrase F1 on those pages": mean(keyphrase_f1(*pair) for pair in usable),
        "rows with a value from not_keyphrases": mean(
            bool(_forms(row["keyphrases"]) & _forms(page["not_keyphrases"])) for page, row in kept
        ),
        "rows with the right title": mean(
            _form(row["title"]) == _form(page["title"]) for page, row in kept
        ),
        "rows with the right day": mean(
            row["date"] == page["date"][:10] for page, row in kept if page["date"]
        ),
        "body F1": mean(body_f1(row["abstract"], page["body"]) for page, row in kept),
    }


def keyphrase_f1(page: Labels, row: Row | None) -> float:
    gold = _forms(page["topics"]) - _forms(page["not_keyphrases"])
    found = _forms(row["keyphrases"] if row else ())
    return 2 * len(gold & found) / (len(gold) + len(found))


def _forms(texts: Sequence[str]) -> set[str]:
    return set(map(_form, texts))


def _form(text: str) -> str:
    """Letter case, spacing and punctuation aside."""
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", text).casefold())
