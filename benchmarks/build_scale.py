"""Cold builds and updates of ten times the documents: python -m benchmarks.build_scale

The documents are Papyrus's, and then copies of them whose abstracts have their words shuffled.
So all texts are distinct, and keep their length, language and vocabulary.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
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
from kpcorpus.records import Capture, Record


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


def crawled(folder: Path, records: list[Record], numbers: range) -> Path:
    (folder / "pages").mkdir(exist_ok=True)
    for number in numbers:
        page = shuffled_page(records[number % len(records)], number)
        (folder / "pages" / f"{number}.html").write_text(page, "utf-8")
    crawl(make_corpus(folder, {"kind": "files", "path": "pages"}))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=16_000, help="in the smaller corpus")
    count = parser.parse_args().records
    records = list(islice(papyrus_records(), count))
    costs = []
    for size in (count, 10 * count):
        with tempfile.TemporaryDirectory() as folder:
            corpus = crawled(Path(folder), records, range(size))
            costs.append(measure("build", corpus, "--workers", 2))
            documents = Dataset.open(corpus).stats.documents
            print(f"{size:,} records, {documents:,} documents: {costs[-1]}")
            for label, new in (("1% new records", size // 100), ("a crawl with nothing new", 0)):
                crawled(corpus, records, range(size, size + new))
                update = measure("build", corpus, "--workers", 2)
                print(
                    f"  after {label}: {update}; {update.seconds / costs[-1].seconds:.1%} of cold"
                )
            for part in ("raw", ".cache", "dataset"):
                used = sum(path.stat().st_size for path in (corpus / part).rglob("*"))
                print(f"  {part}: {used / 1e6:,.0f} MB")
    small, large = costs
    print(f"time: {large.seconds / small.seconds:.1f} times")
    print(f"largest process: {large.largest_process_mb / small.largest_process_mb:.2f} times")
    print(f"all processes: {large.all_processes_mb / small.all_processes_mb:.2f} times")


if __name__ == "__main__":
    main()
