"""From a record's raw fields to candidate rows, in the way that the recipe chooses."""

from collections.abc import Callable
from dataclasses import replace

from kpcorpus.builders.cleaning.documents import Change, Cleaned
from kpcorpus.builders.cleaning.habits.traits import Habits
from kpcorpus.builders.cleaning.news import clean_as_kptimes, clean_news
from kpcorpus.builders.cleaning.papyrus import clean_as_papyrus
from kpcorpus.builders.cleaning.theses import clean_thesis
from kpcorpus.records import Record

# A cleaner takes the record and its source's `separator` and habits. The caller drops a record
# that is left with no row or no keyphrase.
CLEANERS: dict[str, Callable[[Record, str | None, Habits], Cleaned]] = {
    "theses": clean_thesis,
    "papyrus-2022": clean_as_papyrus,
    "news": clean_news,
    "kptimes-2019": clean_as_kptimes,
}


def without_ignored(cleaned: Cleaned, habits: Habits) -> Cleaned:
    """Remove the keyphrases that `ignore_patterns` match, whatever the recipe."""
    if not habits.ignore_patterns:
        return cleaned
    ignored = list(filter(habits.ignores, cleaned.keyphrases))
    rows = (
        replace(row, keyphrases=tuple(k for k in row.keyphrases if not habits.ignores(k.text)))
        for row in cleaned.rows
    )
    return replace(
        cleaned,
        rows=tuple(rows),
        keyphrases=tuple(text for text in cleaned.keyphrases if text not in ignored),
        changes=(*cleaned.changes, *(Change("keyphrase", "ignored", text) for text in ignored)),
    )
