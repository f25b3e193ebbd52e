"""The `theses` recipe: abstracts, keyphrases and titles from a repository's untidy fields."""

from kpcorpus.builders.cleaning.abstracts import clean_abstracts
from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Row
from kpcorpus.builders.cleaning.habits.traits import NO_HABITS, Habits, OwnText
from kpcorpus.builders.cleaning.keyphrase_languages import keyphrase_languages
from kpcorpus.builders.cleaning.keyphrases import (
    clean_keyphrases,
    distinct,
    merge_repeats,
    removed_headings,
)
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
    title_texts = [title.text for title in titles]
    abstracts, listed = clean_abstracts(record.descriptions, title_texts, habits, changes)
    own = OwnText(title_texts, list(abstracts.values()))

    if record.subjects and all(subject.is_single for subject in record.subjects):
        separator = separator or ""
    subjects = without_platform_headings(record, changes)
    phrases = clean_keyphrases(subjects, own, separator, habits, changes)
    if not phrases:  # a list in the abstract is the author's, and has none of the site's habits
        phrases = clean_keyphrases(listed, own, separator, habits.unlearned(), changes)
    if len(phrases) > MAX_SUBJECTS:
        return Cleaned((), (), drop=_TOO_MANY)

    rows = []
    if abstracts:
        languages = keyphrase_languages(phrases, abstracts)
        keyphrases = merge_repeats(phrases, languages, abstracts, changes)
        for code, (title, its_language) in titles_by_row(titles, abstracts).items():
            in_row = tuple(map(Keyphrase, keyphrases[code]))
            rows.append(Row(code, title, abstracts[code], in_row, its_language))
    headings = removed_headings(changes)
    categories = tuple(dict.fromkeys((*record.categories, *headings)))
    return Cleaned(tuple(rows), distinct(phrases), tuple(changes), headings, categories)
