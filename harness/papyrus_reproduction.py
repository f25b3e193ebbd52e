"""Building the Papyrus dataset from the paper's pages, and comparing the two."""

import csv
import lzma
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.papyrus_pages import DATA, PAGES, unpack
from harness.server import serve
from harness.stores import make_corpus
from kpcorpus.dataset.schema import SCHEMA, SPLITS, Dataset
from kpcorpus.dataset.stats import Stats
from kpcorpus.workflows import run

# From Piedboeuf and Langlais (2022). Rows in each split, then averages over train.
AVERAGES = ("words", "keyphrases", "words_per_keyphrase")
PERCENTAGES = ("present_percent", "broken_present_percent")
PAPER = {
    "fr": ((10_299, 1_488, 2_981), (323, 7.0, 1.9), (65.0, 72.2)),
    "en": ((10_508, 1_539, 3_046), (290, 7.4, 1.7), (60.8, 67.6)),
    "multilingual": ((20_963, 3_040, 6_061), (307, 7.2, 1.8), (62.8, 69.8)),
    "joined": ((11_290, 1_638, 3_261), (573, 13.4, 1.9), (62.8, 70.4)),
}
ERROR_PAGES, INCOMPLETE_PAGES = 657, 9_602
INCONSISTENT_IN_PAPER = "joined words_per_keyphrase"
DEV_FILES = {"fr": "papyrus_f-dev.tsv.xz", "en": "papyrus_e-dev.tsv.xz"}


@dataclass(frozen=True)
class Check:
    name: str
    ours: float
    expected: float
    tolerance: float

    @property
    def passes(self) -> bool:
        return abs(self.ours - self.expected) <= self.tolerance


def reproduce(folder: Path, count: int = PAGES, data: Path = DATA) -> list[Check]:
    pages = unpack(folder / "pages", count, data)
    with serve(lambda request: _page(pages, request.path)) as site:
        url = site.url + "/handle/1866/{id}?show=full"
        crawled = _built(folder / "crawled", kind="pages", url=url, ids=[1, count], concurrency=8)
    saved = _built(folder / "saved", kind="files", path="../pages")
    return [
        *(against_table(crawled.stats) if count == PAGES else ()),
        *against_dev_files(crawled, count, data),
        Check("rows that differ through `files`", _differing_rows(crawled, saved), 0, 0),
    ]


def against_table(stats: Stats) -> Iterator[Check]:
    yield Check("error pages", stats.dropped["error_page"], ERROR_PAGES, 0)
    incomplete = stats.dropped["no_text"] + stats.dropped["no_keyphrases"]
    yield Check("pages without text or keyphrases", incomplete, INCOMPLETE_PAGES, 0)
    for config, (counts, averages, percentages) in PAPER.items():
        found = stats.configs[config]
        for split, rows in zip(SPLITS, counts, strict=True):
            yield Check(f"{config} {split} rows", found[split].rows, rows, 0.003 * rows)
        for name, value in zip(AVERAGES, averages, strict=True):
            yield Check(f"{config} {name}", getattr(found["train"], name), value, 0.02 * value)
        for name, value in zip(PERCENTAGES, percentages, strict=True):
            yield Check(f"{config} {name}", getattr(found["train"], name), value, 1.5)


def against_dev_files(dataset: Dataset, count: int, data: Path) -> Iterator[Check]:
    for config, name in DEV_FILES.items():
        ours = {
            int(row["document"].rpartition("/")[2]): row["keyphrases"]
            for row in dataset.rows(config, "validation")
        }
        with lzma.open(data / "papyrus" / name, "rt", encoding="utf-8", newline="") as file:
            published = {
                number: line["label"].split(" , ")
                for line in csv.DictReader(file, delimiter="\t")
                if (number := int(float(line["index"]))) <= count
            }
        yield Check(f"{config} validation documents apart", len(ours.keys() ^ published), 0, 5)
        first, second = _pairs(ours), _pairs(published)
        f1 = 2 * len(first & second) / (len(first) + len(second))
        yield Check(f"{config} validation keyphrase F1", f1, 1, 0.03)


def _page(pages: Path, path: str) -> bytes | None:
    file = pages / f"{path.rpartition('/')[2]}.html"
    return file.read_bytes() if file.exists() else None


def _built(folder: Path, **source: object) -> Dataset:
    make_corpus(
        folder, {"name": "papyrus"} | source, recipe="papyrus-2022", contact="a@example.org"
    )
    run(folder)
    return Dataset.open(folder)


def _pairs(keyphrases: dict[int, list[str]]) -> set[tuple[int, str]]:
    """The published files are lower-cased and have no accents, so only letters and digits count."""
    return {
        (number, "".join(filter(str.isalnum, unicodedata.normalize("NFKD", phrase.lower()))))
        for number, phrases in keyphrases.items()
        for phrase in phrases
    }


def _differing_rows(first: Dataset, second: Dataset) -> int:
    columns = [name for name in SCHEMA.names if name not in ("url", "captured_at")]
    return sum(
        one != other
        for config, splits in (first.stats.configs | second.stats.configs).items()
        for split in splits
        for one, other in zip(
            first.rows(config, split, columns), second.rows(config, split, columns), strict=True
        )
    )
