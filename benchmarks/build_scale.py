"""Cold builds and updates of ten times the documents: python -m benchmarks.build_scale

The documents are Papyrus's, and then copies of them whose abstracts have their words shuffled.
So all texts are distinct, and keep their length, language and vocabulary. With --recurring, each
gets the subjects of records drawn at random, so that many subjects are on the verge of a habit.
"""

import argparse
import random
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from itertools import islice
from pathlib import Path

from benchmarks.measuring import measure
from harness.items import CAPTURED_AT
from harness.papyrus_pages import saved_pages
from harness.stores import make_corpus
from kpcorpus.builders.parsers.item_pages import parse_item_page
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.schema import Dataset
from kpcorpus.records import Capture, Record, Subject


def papyrus_records() -> Iterator[Record]:
    for number, page in saved_pages():
        record = parse_item_page(Capture(str(number), page, CAPTURED_AT))
        if isinstance(record, Record) and record.descriptions and record.subjects:
            yield record


def shuffled_page(record: Record, number: int) -> str:
    tags = [("citation_title", record.titles[0].value)]
    tags += [("DC.identifier", f"http://hdl.handle.net/1866/{number}")]
    tags += [("DC.subject", subject.value) for subject in record.subjects]
    for description in record.descriptions:
        words = description.value.split()
        random.Random(number).shuffle(words)
        tags.append(("DCTERMS.abstract", " ".join(words)))
    head = "".join(f'<meta name="{name}" content="{escape(value)}">' for name, value in tags)
    return f'<html><head><meta charset="utf-8">{head}</head></html>'


def with_drawn_subjects(records: list[Record], number: int) -> Record:
    chance = random.Random(number)
    drawn = (chance.choice(chance.choice(records).subjects) for _ in range(4))
    last = Subject(f"Unit {int(chance.paretovariate(0.3))}")
    return replace(records[number % len(records)], subjects=(*drawn, last))


def crawled(folder: Path, records: list[Record], numbers: range, recurring: bool = False) -> Path:
    (folder / "pages").mkdir(exist_ok=True)
    for number in numbers:
        record = (
            with_drawn_subjects(records, number) if recurring else records[number % len(records)]
        )
        page = shuffled_page(record, number)
        (folder / "pages" / f"{number}.html").write_text(page, "utf-8")
    crawl(make_corpus(folder, {"kind": "files", "path": "pages"}))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=16_000, help="in the smaller corpus")
    parser.add_argument("--recurring", action="store_true", help="draw the subjects at random")
    options = parser.parse_args()
    count = options.records
    records = list(islice(papyrus_records(), count))
    costs = []
    for size in (count, 10 * count):
        with tempfile.TemporaryDirectory() as folder:
            corpus = crawled(Path(folder), records, range(size), options.recurring)
            costs.append(measure("build", corpus, "--workers", 2))
            documents = Dataset.open(corpus).stats.documents
            print(f"{size:,} records, {documents:,} documents: {costs[-1]}")
            for label, new in (("1% new records", size // 100), ("a crawl with nothing new", 0)):
                crawled(corpus, records, range(size, size + new), options.recurring)
                update = measure("build", corpus, "--workers", 2)
                print(
                    f"  after {label}: {update}; {update.seconds / costs[-1].seconds:.1%} of cold"
                )
            for part in ("raw", ".cache", "dataset"):
                used = sum(path.stat().st_size for path in (corpus / part).rglob("*"))
                print(f"  {part}: {used / 1e6:,.0f} MB")
    with tempfile.TemporaryDirectory() as folder:
        corpus = crawled(Path(folder), records, range(size, size + size // 100), options.recurring)
        measure("build", corpus)  # which learns the habits, as an update need not
        for made in (".cache", "dataset"):
            shutil.rmtree(corpus / made)
        alone = measure("build", corpus, "--workers", 1)
        print(f"the 1% as a corpus of their own: {alone}; {alone.seconds / costs[-1].seconds:.1%}")
    small, large = costs
    print(f"time: {large.seconds / small.seconds:.1f} times")
    print(f"largest process: {large.largest_process_mb / small.largest_process_mb:.2f} times")
    print(f"all processes: {large.all_processes_mb / small.all_processes_mb:.2f} times")


if __name__ == "__main__":
    main()
