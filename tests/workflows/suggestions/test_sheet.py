"""The sheet of suggestions, as it comes back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.dspace import accept_all
from harness.exports import table
from kpcorpus.errors import UsageError
from kpcorpus.workflows.suggestions.sheet import Suggestions, read_accepted, write_suggestions

HEADER = ["document", "language", "keyphrase", "accept"]


def read(tmp_path, *lines, header=HEADER):
    (tmp_path / "a.csv").write_text(table(header, lines, delimiter=";"), "utf-8")
    return [line.keyphrase for line in read_accepted(tmp_path / "a.csv")]


@pytest.mark.parametrize(
    ("yes", "no"), [("yes", "no"), ("X", ""), ("TRUE", "FALSE"), ("1", "0"), ("Sí ", "✗")]
)
def test_marks_as_people_write_them(yes, no, tmp_path):
    lines = [
        ["a:1", "es", " aguas  frías", yes],
        ["a:1", "es", "lodo", no],
        ["", "", "", "1 in all"],
    ]
    assert read(tmp_path, *lines) == ["aguas frías"]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        (["a:1", "en", "silt", "maybe"], "line 3: `accept` is 'maybe'"),
        (["a:1", "en", "silt", "x"], "line 3: `accept` is 'x'"),
        (["", "en", "silt", "yes"], "line 3: .* `document` is empty"),
        (["a:1", "English", "silt", "yes"], "line 3: the language"),
        (["a:1", "en", "#NAME?", "yes"], "line 3: .* spoilt"),
        (["a:1", "tr", "e?itim", "yes"], "spoilt"),
        (["a:1", "fr", "Ã©cologie", "yes"], "spoilt"),
    ],
)
def test_a_line_in_doubt_stops_the_reading(line, error, tmp_path):
    with pytest.raises(UsageError, match=error):
        read(tmp_path, ["a:1", "en", "peat", "yes"], line)


def test_a_sheet_must_accept_something(tmp_path):
    with pytest.raises(UsageError, match=r"Nothing in .* is accepted"):
        read(tmp_path, ["a:1", "en", "peat", ""])
    with pytest.raises(UsageError, match="lacks the column `accept`"):
        read(tmp_path, ["a:1", "en", "peat"], header=HEADER[:3])


@settings(max_examples=8)
@given(st.lists(st.text("aé河1=+-@',;\"", min_size=1, max_size=6), min_size=1, max_size=20))
def test_keyphrases_come_back_from_a_workbook_as_they_were(tmp_path_factory, keyphrases):
    keyphrases = [phrase for phrase in keyphrases if "'" not in phrase[:-1]] + ["1-2"]
    path = tmp_path_factory.mktemp("sheet") / "a.xlsx"
    one = Suggestions("a:1", None, "=T", "fr", keyphrases, [0.5] * len(keyphrases), "A text.")
    write_suggestions(path, [one])
    accept_all(path)
    assert [line.keyphrase for line in read_accepted(path)] == keyphrases
