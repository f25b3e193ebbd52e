"""The docs' table of columns follows from the schema. Run this module to rewrite it."""

import re
from pathlib import Path

from kpcorpus.dataset.schema import columns_table

DOC = Path(__file__).parents[3] / "docs" / "dataset.md"


def up_to_date(doc):
    before, after = re.split(r"\| Column \| \|\n(?:\|.*\n)+", doc)
    return before + columns_table() + after


def test_the_docs_list_the_columns():
    doc = DOC.read_text("utf-8")
    assert doc == up_to_date(doc), "run: python -m tests.kpcorpus.dataset.test_schema"


if __name__ == "__main__":
    DOC.write_text(up_to_date(DOC.read_text("utf-8")), "utf-8")
