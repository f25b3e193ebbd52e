"""The `theses` recipe: abstracts, keyphrases and titles from a repository's untidy fields."""

from collections.abc import Mapping, Sequence

from kpcorpus.builders.cleaning.abstracts import clean_abstracts
from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Phrase, Row
from kpcorpus.builders.cleaning.evidence import SEARCHED_CHARACTERS, weigh
from kpcorpus.builders.cleaning.keyphrase_languages import keyphrase_languages
from kpcorpus.builders.cleaning.keyphrases import clean_keyphrases, distinct, merge_repeats
from kpcorpus.builders.cleaning.plain_text import cut_language_prefix, plain_text
from kpcorpus.builders.cleaning.platforms import without_platform_headings
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Drop, Reason, Record, Text

_TOO_MANY = Drop(Reason.TOO_LARGE, f"more than {MAX_SUBJECTS:,} keyphrases")


def clean_thesis(record: Record, separator: str | None = None) -> Cleaned:
    """A row for each language that has an abstract. Every step adds its edits to `changes`."""
    changes: list[Change] = []
    titles = _clean_titles(record.titles, changes)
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
        for code, title in _titles_by_language(titles, abstracts).items():
            rows.append(Row(code, title, abstracts[code], tuple(map(Keyphrase, keyphrases[code]))))
    return Cleaned(tuple(rows), distinct(phrases), tuple(changes), headings)


def _clean_titles(titles: Sequence[Text], changes: list[Change]) -> list[Phrase]:
    cleaned = []
    for title in titles:
        text = plain_text("title", title.value, changes).replace("\n", " ")
        text, prefix = cut_language_prefix("title", text, changes)
        if text:
            cleaned.append(Phrase(text, prefix or title.language))
    return cleaned


def _titles_by_language(titles: Sequence[Phrase], abstracts: Mapping[str, str]) -> dict[str, str]:
    """A title's language is weighed as a keyphrase's is, since tags are often wrong."""
    found: dict[str, str] = {}
    if len(titles) > 1:
        evidence = weigh(titles, abstracts)
        for title, scores in zip(titles, evidence.scores, strict=True):
            found.setdefault(evidence.languages[scores.index(max(scores))], title.text)
    return {code: found.get(code, titles[0].text if titles else "") for code in abstracts}
