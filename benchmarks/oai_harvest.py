"""Papyrus by OAI-PMH, against Sickle and against its pages: python -m benchmarks.oai_harvest

The saved pages that have an abstract and subjects are served on loopback as OAI-PMH records.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import lxml.html

from harness.items import drops
from harness.oai_records import DC
from harness.oai_server import Repository, Stored
from harness.papyrus_pages import PAGES, saved_pages
from harness.server import serve
from harness.stores import make_corpus
from kpcorpus.dataset.schema import SCHEMA, Dataset
from kpcorpus.workflows import run

SICKLE = """
import sys
from sickle import Sickle
with open(sys.argv[3], "w", encoding="utf-8") as file:
    for record in Sickle(sys.argv[1]).ListRecords(metadataPrefix=sys.argv[2]):
        file.write(record.raw)
"""
# The pages' tags that DSpace makes from a qualified field.
QUALIFIED = {
    "abstract": ("description", "abstract"),
    "alternative": ("title", "alternative"),
    "available": ("date", "available"),
    "dateAccepted": ("date", "accessioned"),
    "issued": ("date", "issued"),
}
Rows = dict[tuple[str, str], dict[str, Any]]


def as_metadata(page: bytes, prefix: str) -> str | None:
    if b"DCTERMS.abstract" not in page:
        return None
    head = lxml.html.fromstring(page[: page.rfind(b"</head>")].decode(errors="replace"))
    tags = head.xpath("//meta[starts-with(@name, 'DC')][@content]")
    if not {"DCTERMS.abstract", "DC.subject"} <= {tag.get("name") for tag in tags}:
        return None
    fields = []
    for tag in tags:
        name, text = tag.get("name").partition(".")[2], escape(tag.get("content"))
        element, qualifier = QUALIFIED.get(name, (name, ""))
        if element == "subject":  # the scheme DCTERMS.MESH comes from dc.subject.mesh
            qualifier = tag.get("scheme", "").removeprefix("DCTERMS.").lower()
        language = quoteattr(tag.get("xml:lang", ""))
        fields.append(
            f'<field mdschema="dc" element="{element}" qualifier="{qualifier}" lang={language}>'
            f"{text}</field>"
            if prefix == "dim"
            else f"<dc:{element}>{text}</dc:{element}>"
        )
    dim = '<dim xmlns="http://www.dspace.org/xmlns/dspace/dim">{}</dim>'
    return (dim if prefix == "dim" else DC).format("".join(fields))


def papyrus_repository(pages: Path, count: int, prefix: str) -> Repository:
    pages.mkdir()
    records = {}
    for number, page in saved_pages(count):
        # One page of the crawl shows another's item, which a repository would list once.
        if b"handle.net/1866/%d" % number in page and (metadata := as_metadata(page, prefix)):
            records[f"oai:papyrus.example.org:1866/{number}"] = Stored(metadata)
            (pages / f"{number}.html").write_bytes(page)
    return Repository(records, page_size=100, formats=(prefix,))


def race(folder: Path, source: dict[str, str], rounds: int) -> Iterator[tuple[str, bool]]:
    """Whole processes, start-up included, in turns."""
    ours, theirs = [], []
    for number in range(rounds):
        corpus = make_corpus(folder / f"race-{number}", source)
        ours.append(_seconds("-m", "kpcorpus", "crawl", corpus))
        theirs.append(_seconds("-c", SICKLE, source["url"], source["format"], corpus / "sickle"))
    mine, sickle = statistics.median(ours), statistics.median(theirs)
    ratio = sickle / mine
    yield f"harvest {mine:.2f} s, Sickle {sickle:.2f} s: {ratio:.2f} times as fast", ratio >= 1


def against_pages(folder: Path, source: dict[str, str]) -> Iterator[tuple[str, bool]]:
    harvested = _rows(make_corpus(folder / "harvested", source))
    saved = {"name": "papyrus", "kind": "files", "path": "../pages"}
    from_pages = _rows(make_corpus(folder / "saved", saved))
    ours, theirs = (
        {row["document"]: row["split"] for row in rows.values()} for rows in (harvested, from_pages)
    )
    apart = len(dict(ours.items() ^ theirs.items()))
    yield f"{len(ours):,} documents, {apart} not in the same split as from the pages", not apart
    columns = ("title", "abstract", "keyphrases")
    differing = {
        row["document"]
        for key, row in harvested.items()
        if any(row[column] != from_pages.get(key, {}).get(column) for column in columns)
    }
    # oai_dc has no language tags, and does not tell abstracts from notes.
    yield (
        f"{len(differing):,} with other text or labels {sorted(differing)[:5]}",
        (not differing or source["format"] == "oai_dc"),
    )


def after_changes(
    folder: Path, source: dict[str, str], repository: Repository, held_back: dict[str, Stored]
) -> Iterator[tuple[str, bool]]:
    """Add the records held back, and edit and delete as many others."""
    corpus = make_corpus(folder / "scheduled", source)
    run(corpus)
    chosen = random.Random(0).sample(sorted(repository.records), 2 * len(held_back))
    repository.today = "2024-07-01"
    for name, stored in held_back.items():
        repository.put(name, stored.metadata)
    for edited, deleted in zip(chosen[::2], chosen[1::2], strict=True):
        repository.put(edited, repository.records[edited].metadata.replace(". ", "! "))
        repository.put(deleted, None)
    repository.sent.clear()
    updated, changed = _rows(corpus), {*held_back, *chosen}
    sent = repository.sent
    yield f"{len(changed)} records changed, {len(sent)} sent", sorted(sent) == sorted(changed)
    fresh = _rows(make_corpus(folder / "fresh", source))
    apart = sum(updated.get(key) != fresh.get(key) for key in updated.keys() | fresh)
    yield f"{apart} rows differ from a fresh build's", not apart


def _seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def _rows(corpus: Path) -> Rows:
    run(corpus)
    dataset = Dataset.open(corpus)
    columns = [name for name in SCHEMA.names if name != "captured_at"]
    return {
        (config, row["id"]): row | {"split": split}
        for config, splits in dataset.stats.configs.items()
        for split in splits
        for row in dataset.rows(config, split, columns)
    }


def checks(folder: Path, options: argparse.Namespace) -> Iterator[tuple[str, bool]]:
    repository = papyrus_repository(folder / "pages", options.pages, options.format)
    print(f"{len(repository.records):,} records as {options.format}")
    with serve(repository) as site:
        url = f"{site.url}/oai"
        source = {"name": "papyrus", "kind": "oai", "url": url, "format": options.format}
        yield from race(folder, source, options.rounds)
        if options.speed_only:
            return
        yield from against_pages(folder, source)
        # Of two duplicates the one seen first stays, so a late one would differ by design.
        twins = " ".join(f"{detail} " for _, detail in drops(folder / "harvested").values())
        names = [
            name for name in sorted(repository.records) if f"{name.split(':')[-1]} " not in twins
        ]
        later = random.Random(1).sample(names, max(len(names) // 300, 1))
        held_back = {name: repository.records.pop(name) for name in later}
        yield from after_changes(folder, source, repository, held_back)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=PAGES, help="use only the first so many")
    parser.add_argument("--format", choices=("dim", "oai_dc"), default="dim")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--speed-only", action="store_true")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for finding, passes in checks(Path(folder), parser.parse_args()):
            print(f"{finding}  {'ok' if passes else 'MISSED'}", flush=True)
            missed |= not passes
    sys.exit(missed)


if __name__ == "__main__":
    main()
