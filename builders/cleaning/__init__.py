"""From records' raw fields to candidate rows, in the way that the recipe chooses."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from kpcorpus.builders.cleaning.copyrights import rights_of
from kpcorpus.builders.cleaning.documents import Change, Cleaned
from kpcorpus.builders.cleaning.habits.traits import Habits
from kpcorpus.builders.cleaning.news import clean_as_kptimes, clean_news
from kpcorpus.builders.cleaning.papyrus import clean_as_papyrus
from kpcorpus.builders.cleaning.theses import clean_thesis
from kpcorpus.config.recipes import Recipe
from kpcorpus.records import Record

CLEANERS: dict[str, Callable[[Record, str | None, Habits], Cleaned]] = {
    "theses": clean_thesis,
    "papyrus-2022": clean_as_papyrus,
    "news": clean_news,
    "kptimes-2019": clean_as_kptimes,
}


def clean(
    records: Sequence[Record], recipe: Recipe, separator: str | None, habits: Habits
) -> list[Cleaned | Exception]:
    """Clean records of one source or publisher, given its `separator` and all of its habits.

    Each record gets its result or what it raised, and neither depends on the others. The caller
    drops a record that is left with no row or no keyphrase.
    """
    results: list[Cleaned | Exception] = []
    for record in records:
        try:
            results.append(_cleaned(record, recipe, separator, habits))
        except Exception as error:
            results.append(error)
    return results


def _cleaned(record: Record, recipe: Recipe, separator: str | None, habits: Habits) -> Cleaned:
    if record.database:  # its format says what is an abstract, and what is an author's keyword
        habits = habits.unlearned()
    cleaned = _without_ignored(CLEANERS[recipe.name](record, separator, habits), habits)
    rights, license = rights_of(record, () if recipe.follows_paper else cleaned.changes)
    return replace(cleaned, rights=rights, license=license) if rights or license else cleaned


def _without_ignored(cleaned: Cleaned, habits: Habits) -> Cleaned:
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
