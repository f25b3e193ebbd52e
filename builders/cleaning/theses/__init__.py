"""The `theses` recipe: abstracts, keyphrases and titles from a repository's untidy fields."""

from kpcorpus.builders.cleaning.theses.abstracts import clean_abstracts
from kpcorpus.builders.cleaning.theses.keyphrase_languages import keyphrase_languages
from kpcorpus.builders.cleaning.theses.keyphrases import clean_keyphrases
from kpcorpus.builders.cleaning.theses.platforms import platform_headings
from kpcorpus.builders.cleaning.theses.repeats import distinct, merge_repeats
from kpcorpus.builders.cleaning.theses.titles import titles_by_language
from kpcorpus.builders.documents import Change, Cleaned, Keyphrase, Row
from kpcorpus.records import Record

_MAX_CONTEXT_CHARACTERS = 20_000  # in which each subject may be sought


def clean_thesis(record: Record, separator: str | None = None) -> Cleaned:
    """A row for each language that has an abstract. Every step adds its edits to `changes`."""
    changes: list[Change] = []
    abstracts, keyword_lists = clean_abstracts(record.descriptions, changes)
    titles = titles_by_language(record.titles, list(abstracts), changes)
    context = " ".join([*titles.values(), *abstracts.values()])[:_MAX_CONTEXT_CHARACTERS]
    headings = platform_headings(record)
    phrases = clean_keyphrases(record.subjects, headings, context, separator, changes)
    if not phrases:
        phrases = clean_keyphrases(keyword_lists, (), context, None, changes)
    keyphrases = tuple(distinct(phrase.text for phrase in phrases))
    if not abstracts:
        return Cleaned((), keyphrases, tuple(changes))

    languages = keyphrase_languages(phrases, abstracts)
    by_language = merge_repeats(phrases, languages, list(abstracts), changes)
    rows = tuple(
        Row(language, titles[language], abstract, tuple(map(Keyphrase, by_language[language])))
        for language, abstract in abstracts.items()
    )
    return Cleaned(rows, keyphrases, tuple(changes))
