"""Rows in memory give what the same rows give in a file."""

import pandas as pd
import pyarrow as pa
import pytest
from datasets import Dataset, DatasetDict

from harness.data_files import write_lines
from kpcorpus import UsageError
from kpcorpus.dataset.reader import list_splits, read_data, stream_data

ROWS = [
    {"id": 7, "title": "Dams", "abstract": "Silt.", "keyphrases": ["silt"], "date": "2020-01-02"},
    {"id": 9, "title": None, "abstract": "Ice.", "keyphrases": ["ice", "cold"], "date": None},
]
FORMS = {
    "list": lambda: ROWS,
    "generator": lambda: iter(ROWS),
    "examples": lambda: read_data(ROWS).examples,
    "arrow": lambda: pa.Table.from_pylist(ROWS),
    "pandas": lambda: pd.DataFrame(ROWS),
    "pandas by id": lambda: pd.DataFrame(ROWS).set_index("id"),
    "pandas with NA": lambda: pd.DataFrame(ROWS).convert_dtypes(),
    "pandas with dates": lambda: pd.DataFrame(ROWS).astype({"date": "datetime64[s]"}),
    "pandas with arrays": lambda: pa.Table.from_pylist(ROWS).to_pandas(),
    "dataset": lambda: Dataset.from_list(ROWS),
    "dataset of arrays": lambda: Dataset.from_list(ROWS).with_format("numpy"),
    "splits": lambda: DatasetDict(test=Dataset.from_list(ROWS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_files_rows(form, tmp_path):
    expected = read_data(write_lines(tmp_path / "rows.jsonl", ROWS)).examples
    assert read_data(FORMS[form]()).examples == expected


def test_texts_are_numbered_and_splits_are_named():
    rows = read_data(pd.Series(["Silt.", "Ice."]), labelled=False).examples
    assert [(row.id, row.abstract) for row in rows] == [("0", "Silt."), ("1", "Ice.")]
    assert (list_splits({"train": ROWS}), list_splits(ROWS)) == (("train",), ())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "the list has no rows"),
        (7, "cannot be read from the int"),
        (ROWS[0], "cannot be read from the dict"),
        ([["silt"]], "The list, row 0 is neither"),
        (pd.DataFrame({"text": ["Silt."]}), "The DataFrame, row 0: the column `abstract`"),
        ({"train": ROWS}, "Unknown split 'test'"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(UsageError, match=message):
        read_data(data)


def test_our_own_parquet_as_a_dataframe(built_corpus):
    [shard] = (built_corpus / "dataset/multilingual").glob("test-*")
    assert read_data(pd.read_parquet(shard)).examples == read_data(shard).examples


@pytest.mark.parametrize("form", [list, pd.DataFrame, pa.Table.from_pylist])
def test_a_column_names_the_splits_as_in_a_file(form):
    table = form(
        [row | {"Split": split} for row, split in zip(ROWS, ("train", "Test"), strict=True)]
    )
    assert list_splits(table) == ("train", "test")
    assert [row.id for row in read_data(table).examples] == ["9"]
    assert len(list(stream_data(table))) == 2
