"""The `theses` recipe: abstracts, keyphrases and titles from a repository's untidy fields."""

from kpcorpus.builders.cleaning.abstracts import clean_abstracts
from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Row
from kpcorpus.builders.cleaning.evidence import SEARCHED_CHARACTERS
from kpcorpus.builders.cleaning.habits.traits import NO_HABITS, Habits
from kpcorpus.builders.cleaning.keyphrase_languages import keyphrase_languages
from kpcorpus.builders.cleaning.keyphrases import clean_keyphrases, distinct, merge_repeats
from kpcorpus.builders.cleaning.platforms import without_platform_headings
from kpcorpus.builders.cleaning.titles import clean_titles, titles_by_row
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Drop, Reason, Record

_TOO_MANY = Drop(Reason.TOO_LARGE, f"more than {MAX_SUBJECTS:,} keyphrases")


def clean_thesis(
    record: Record, separator: str | None = None, habits: Habits = NO_HABITS
) -> Cleaned:
    """A row for each language that has an abstract. Every step adds its edits to `changes`."""
    changes: list[Change] = []
    titles = clean_titles(record.titles, changes)
    abstracts, listed = clean_abstracts(record.descriptions, changes)
    context = " ".join([*(title.text for title in titles), *abstracts.values()])
    context = context[:SEARCHED_CHARACTERS]

    subjects, headings = without_platform_headings(record, changes)
    phrases = clean_keyphrases(subjects, context, separator, changes)
    if not phrases:
        phrases = clean_keyphrases(listed, context, separator, changes)
    if len(phrases) > MAX_SUBJECTS:
        return Cleaned((), (), drop=_TOO_MANY)

    rows = []
    if abstracts:
        languages = keyphrase_languages(phrases, abstracts)
        keyphrases = merge_repeats(phrases, languages, abstracts, changes)
        for code, (title, its_language) in titles_by_row(titles, abstracts).items():
            own = tuple(map(Keyphrase, keyphrases[code]))
            rows.append(Row(code, title, abstracts[code], own, its_language))
    return Cleaned(tuple(rows), distinct(phrases), tuple(changes), headings, record.categories)
