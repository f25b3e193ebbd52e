"""Small inputs of kinds that went wrong, each as a `files` source. Every text is made up.

A line of cases.jsonl has a file's fault and exactly the rows that it should give.
"""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from harness.stores import make_corpus
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.reader import list_splits, read_data

HERE = Path(__file__).parent
ALL = map(json.loads, (HERE / "cases.jsonl").read_text("utf-8").splitlines())
CASES = {case["file"]: case for case in ALL}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """By file. Each is a source of its own, in one corpus for each recipe."""
    files = {f"case{number}": file for number, file in enumerate(CASES)}
    found = defaultdict(list)
    for recipe in {case["recipe"] for case in CASES.values()}:
        sources = (
            {"name": name, "kind": "files", "path": str(HERE / "files" / file)}
            for name, file in files.items()
            if CASES[file]["recipe"] == recipe
        )
        folder = tmp_path_factory.mktemp(recipe)
        make_corpus(folder, *sources, recipe=recipe, build={"min_keyphrases": 1})
        crawl(folder)
        build(folder, workers=1)
        for split in list_splits(folder):
            for row in read_data(folder, split=split).examples:
                found[files[row.document.partition(":")[0]]].append(row)
    return found


def fits(row, expected):
    return (
        list(row.keyphrases) == expected["keyphrases"]
        and row.abstract.startswith(expected.get("starts", ""))
        and row.abstract.endswith(expected.get("ends", ""))
        and expected.get("contains", "") in " ".join(row.abstract.split())
        and row.title == expected.get("title", row.title)
    )


@pytest.mark.parametrize("file", CASES)
def test_a_file_gives_exactly_its_rows(rows, file):
    case, others = CASES[file], list(rows[file])
    for expected in case["rows"]:
        row = next((row for row in others if fits(row, expected)), None)
        assert row, (case["fault"], expected, others)
        others.remove(row)
    if unwanted := case.get("other_rows_without"):
        others = [row for row in others if set(unwanted) & set(row.keyphrases)]
    assert not others, case["fault"]
