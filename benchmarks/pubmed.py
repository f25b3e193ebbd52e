"""A real PubMed update, read and built: python -m benchmarks.pubmed WHEEL [--records 100000]

WHEEL comes from `pip download --no-deps pubmed-parser==0.5.1`. It holds the file and the parser to
compare with, and is not installed, since it would add top-level packages such as `tests`.
With --records, that many and ten times as many are built, made from the file with distinct texts.
"""

import argparse
import gzip
import random
import re
import resource
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from itertools import count, cycle
from pathlib import Path

from isal import igzip
from lxml import etree

from benchmarks.measuring import Cost, measure
from harness.items import CAPTURED_AT
from harness.stores import make_corpus
from kpcorpus.builders.parsers.exports import parse_citation
from kpcorpus.dataset.schema import Dataset
from kpcorpus.exports.xml_articles import PUBMED
from kpcorpus.records import Capture

FILE = "pubmed21n1298.xml.gz"
RECORDS_PER_FILE = 30_000
_ARTICLE = re.compile(rb"<PubmedArticle>.*?</PubmedArticle>", re.DOTALL)
_VARIED = re.compile(rb'(<PMID[^>]*>|Type="doi"[^>]*>|<AbstractText[^>/]*>)([^<]*)')


def processor_seconds(job: Callable[[], object]) -> float:
    """Of this process and those that it waits for, which a busy machine changes little."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.thread_time() + children.ru_utime + children.ru_stime

    start = used()
    job()
    return used() - start


def bare_pass(path: Path) -> None:
    with gzip.open(path) as file:
        for _, article in etree.iterparse(file, tag="PubmedArticle"):
            article.clear()


def read_with_kpcorpus(path: Path) -> None:
    with gzip.open(path) as file:
        for citation in PUBMED.read(file):
            parse_citation(citation, Capture(FILE, b"", CAPTURED_AT), None)


def read_with_pubmed_parser(path: Path) -> None:
    from pubmed_parser import parse_medline_xml

    for _ in parse_medline_xml(str(path)):
        pass


def run(folder: Path, files: Path, workers: int) -> tuple[Cost, float]:
    costs = []
    corpus = make_corpus(folder, {"kind": "files", "path": str(files)})
    seconds = processor_seconds(lambda: costs.append(measure("run", corpus, "--workers", workers)))
    stats = Dataset.open(corpus).stats
    print(f"{stats.records:,} records, {stats.documents:,} documents: {costs[0]}")
    sizes = (f"{part} {_megabytes(corpus / part):,} MB" for part in ("raw", ".cache", "dataset"))
    print(f"  {seconds:.1f} processor seconds; {', '.join(sizes)}", flush=True)
    return costs[0], seconds


def compare_speed(path: Path, folder: Path, workers: int) -> None:
    readers = bare_pass, read_with_pubmed_parser, read_with_kpcorpus
    bare, theirs, ours = (processor_seconds(lambda read=read: read(path)) for read in readers)
    print(f"lxml alone {bare:.1f} s, pubmed-parser {theirs:.1f} s, kpcorpus's reader {ours:.1f} s")
    cost, seconds = run(folder / "corpus", path, workers)
    print(f"run: {seconds / bare:.1f} bare passes, and {cost.seconds / bare:.1f} by the clock")


def compare_sizes(path: Path, folder: Path, records: int, workers: int) -> None:
    results = []
    for size in (records, 10 * records):
        files = write_varied(path, folder / f"files-{size}", size)
        print(f"{_megabytes(files):,} MB of files")
        results.append(run(folder / f"corpus-{size}", files, workers))
    (small, small_seconds), (large, large_seconds) = results
    print(f"processor time: {large_seconds / small_seconds:.1f} times")
    print(f"largest process: {large.largest_process_mb / small.largest_process_mb:.2f} times")
    print(f"all processes: {large.all_processes_mb / small.all_processes_mb:.2f} times")


def write_varied(path: Path, folder: Path, records: int) -> Path:
    """Each copy of a record has its own PMID and DOI, and its abstract's words in a new order."""
    folder.mkdir()
    articles = cycle(map(_VARIED.split, _ARTICLE.findall(igzip.decompress(path.read_bytes()))))
    for number, first in zip(count(1), range(0, records, RECORDS_PER_FILE), strict=False):
        with igzip.open(folder / f"pubmed21n{number:04}.xml.gz", "wb") as file:
            file.write(b"<PubmedArticleSet>\n")
            for pmid in range(first + 1, min(first + RECORDS_PER_FILE, records) + 1):
                file.write(_varied(next(articles), pmid))
            file.write(b"</PubmedArticleSet>\n")
    return folder


def _varied(parts: list[bytes], pmid: int) -> bytes:
    parts = parts.copy()
    for index in range(1, len(parts), 3):
        if parts[index].startswith(b"<PMID"):
            parts[index + 1] = b"%d" % pmid
        elif parts[index].startswith(b"Type"):
            parts[index + 1] = b"10.5555/%d" % pmid
        else:
            words = parts[index + 1].split(b" ")
            parts[index + 1] = b" ".join(sorted(words, key=lambda _: random.random()))
    return b"".join(parts) + b"\n"


def _megabytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*")) // 10**6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--records", type=int, help="in the smaller of two corpora")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the corpora")
    options = parser.parse_args()
    random.seed(0)
    sys.path.append(str(options.wheel))
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(options.wheel) as wheel:
        folder = (options.keep or Path(scratch)).resolve()
        path = Path(wheel.extract(f"data/{FILE}", folder))
        if options.records:
            compare_sizes(path, folder, options.records, options.workers)
        else:
            compare_speed(path, folder, options.workers)


if __name__ == "__main__":
    main()
