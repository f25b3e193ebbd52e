"""Faults of a table, met by each command that reads one. Every row here is made up."""

import json

import pytest

from harness.command import invoke
from harness.exports import paper
from harness.stores import entries, make_corpus
from kpcorpus import UsageError
from kpcorpus.crawlers.lists.url_lists import read_url_list
from kpcorpus.dataset.reader import list_splits, read_data, stream_data
from kpcorpus.dataset.sheet import read_sheet

OPEN_QUOTE = """id,abstract,keyphrases
a#en,"Dams hold silt, and ice,dams; silt
b#en,Weirs hold water,weirs
c#en,Locks lift boats,locks
d#en,A pipe of 12",pipes
"""
MESSAGE = "line 2 is broken by a stray or missing quote: it would take in the rows up to line 5"


def test_a_crawl_drops_only_the_row_with_an_open_quote(tmp_path):
    make_corpus(tmp_path, {"kind": "files", "path": "a.csv"})
    (tmp_path / "a.csv").write_text(OPEN_QUOTE)
    invoke("crawl", tmp_path)
    found = entries(tmp_path)
    assert [name for name in sorted(found) if found[name].captured] == [
        f"a.csv/{letter}#en" for letter in "bcd"
    ]
    assert [entry.error for entry in found.values() if entry.error] == [f"a.csv, {MESSAGE}"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OPEN_QUOTE, MESSAGE),
        ('id,abstract,keyphrases\na#en,Dams,"hierarchical mixtur', "line 2 is broken"),
        ("id,abstract,keyphrases\na#en,Dams hol", "line 2 has 2 columns"),
    ],
    ids=["open quote", "cut in quotes", "cut early"],
)
def test_data_and_sheets_are_refused_with_the_line(tmp_path, text, message):
    (path := tmp_path / "a.csv").write_text(text)
    for command in (["predict", "yake", path], ["evaluate", path, path]):
        with pytest.raises(UsageError, match=message):
            invoke(*command)
    with pytest.raises(UsageError, match=message):
        list(read_sheet(path))


def test_an_open_quote_in_a_list_of_urls_is_refused_with_the_line(tmp_path):
    lines = ["title,url", '"Dams,https://example.org/1', 'Pipe of 12",https://example.org/2']
    (path := tmp_path / "urls.csv").write_text("\n".join(lines))
    with pytest.raises(UsageError, match="line 2"):
        read_url_list(path)


def test_the_splits_within_one_file_stay_apart(tmp_path):
    splits = ["train", "Test", "dev", "train", ""]
    lines = (f'{n},"{paper(n).abstract}",dams,{split}\n' for n, split in enumerate(splits))
    (path := tmp_path / "all.csv").write_text("id,abstract,keywords,Split\n" + "".join(lines))
    assert {
        split: [row.id for row in read_data(path, split=split).examples]
        for split in list_splits(path)
    } == {"train": ["0", "3"], "test": ["1"], "validation": ["2"], "none": ["4"]}
    assert len(list(stream_data(path))) == 5

    (predictions := tmp_path / "mine.jsonl").write_text('{"id": "1", "keyphrases": ["dams"]}')
    assert (
        "|rows:1|"
        in json.loads(invoke("evaluate", path, predictions, "--json").stdout)["signature"]
    )


def test_a_file_of_one_split_is_read_whole(tmp_path):
    (path := tmp_path / "a.csv").write_text("abstract,keywords,split\nDams,a,train\nIce,b,train\n")
    assert (list_splits(path), len(read_data(path).examples)) == ((), 2)
