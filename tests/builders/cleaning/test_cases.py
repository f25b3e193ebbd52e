"""Made-up files after public bug reports, each with the rows that it should give."""

import json
from pathlib import Path

import pytest

from harness.habits import LearnedSource
from harness.items import CAPTURED_AT
from kpcorpus.builders.parsers import parse
from kpcorpus.records import Capture, Record

FOLDER = Path(__file__).with_name("cases")
CASES = list(map(json.loads, (FOLDER / "cases.jsonl").read_text("utf-8").splitlines()))


def records_in(path):
    return [
        one for _, one in parse(Capture(path.name, path.read_bytes(), CAPTURED_AT), "scholarly")
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_file_gives_exactly_its_rows(case):
    records = [one for one in records_in(FOLDER / case["file"]) if isinstance(one, Record)]
    results = map(LearnedSource(records).clean, records)
    rows = [row for result in results for row in result.rows if row.keyphrases]
    found = [[keyphrase.text for keyphrase in row.keyphrases] for row in rows]
    assert found == [row["keyphrases"] for row in case["rows"]]
    for row, expected in zip(rows, case["rows"], strict=True):
        assert row.abstract.startswith(expected.get("starts", ""))
        assert row.abstract.endswith(expected.get("ends", ""))
