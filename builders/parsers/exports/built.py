"""A document of a release as a record again, for a rebuild to take as it is."""

from collections.abc import Mapping
from typing import Any

from kpcorpus.dataset.schema import RECORD_COLUMNS
from kpcorpus.records import Record, Subject, Text


def built_record(row: Mapping[str, Any]) -> Record:
    """`row` has a list of each of its languages' titles and abstracts, and all their keyphrases."""
    titles = zip(row["title"], row["title_language"], strict=True)
    abstracts = zip(row["abstract"], row["language"], strict=True)
    keyphrases = zip(row["variants"], row["keyphrase_languages"], strict=True)
    return Record(
        titles=tuple(Text(title, language or None) for title, language in titles),
        descriptions=tuple(Text(text, language, "abstract") for text, language in abstracts),
        subjects=tuple(
            Subject(first, language, "keyword", tuple(others), is_single=True)
            for (first, *others), language in keyphrases
        ),
        identifier=row["document"],
        url=row["url"],
        is_built=True,
        **{name: row[name] for name in RECORD_COLUMNS if name in row},
    )
