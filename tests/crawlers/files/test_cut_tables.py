"""Tables that end within a cell. Every paper here is made up."""

import csv
import io

import pytest

from harness.exports import paper
from harness.stores import entries, make_corpus
from kpcorpus.crawlers import crawl

PAPERS = [
    {"title": one.title, "abstract": one.abstract, "doi": one.doi, "keywords": keywords}
    for one in map(paper, range(1, 6))
    for keywords in [f"silt {one.number}; hierarchical mixture"]
]
KEYWORDS_LAST = ("title", "abstract", "doi", "keywords")
DOI_LAST = ("title", "abstract", "keywords", "doi")


def table(papers, columns=KEYWORDS_LAST, **dialect):
    writer = csv.DictWriter(text := io.StringIO(), columns, lineterminator="\n", **dialect)
    writer.writeheader()
    writer.writerows(papers)
    return text.getvalue()


def crawled(folder, text):
    make_corpus(folder, {"kind": "files", "path": "a.csv"})
    (folder / "a.csv").write_text(text, "utf-8")
    return crawl(folder).sources[0]


def digests(folder):
    found = entries(folder).items()
    return {locator: entry.digest for locator, entry in found if entry.captured}


@pytest.mark.parametrize("rows", [2, 5], ids=["early", "in the last row"])
@pytest.mark.parametrize(
    ("way", "lost"),
    [
        ({}, 2),
        ({}, len("silt 1; hierarchical mixture\n")),
        ({}, 40),
        ({"columns": DOI_LAST}, 2),
        ({"quoting": csv.QUOTE_ALL}, 3),
        ({"quoting": csv.QUOTE_ALL, "delimiter": "\t"}, 3),
    ],
    ids=["last cell", "all of it", "earlier cell", "identifier", "quoted", "quoted, with tabs"],
)
def test_a_table_cut_within_a_cell_changes_no_record(tmp_path, way, lost, rows):
    crawled(tmp_path, table(PAPERS, **way))
    before = digests(tmp_path)
    for _ in range(2):
        problem = crawled(tmp_path, table(PAPERS[:rows], **way)[:-lost]).problem
        assert f"line {rows + 1} " in problem
        assert "earlier records are kept" in problem
        assert digests(tmp_path) == before


def test_a_shorter_table_that_ends_within_a_new_record_is_doubted_until_it_is_ended(tmp_path):
    crawled(tmp_path, table(PAPERS[:4]))
    assert "add a line end" in crawled(tmp_path, table(PAPERS[3:])[:-1]).problem
    assert crawled(tmp_path, table(PAPERS[3:])).problem is None
    assert sorted(digests(tmp_path)) == [f"a.csv/doi:{one['doi']}" for one in PAPERS[3:]]


def test_a_table_that_never_ends_its_last_line_is_whole(tmp_path):
    edited = PAPERS[3] | {"keywords": "ice; dams"}
    for papers in (PAPERS[:3], PAPERS[:4], PAPERS[2:4], [PAPERS[2], edited], PAPERS[:2]):
        assert crawled(tmp_path, table(papers)[:-1]).problem is None
        assert sorted(digests(tmp_path)) == [f"a.csv/doi:{one['doi']}" for one in papers]
