"""From a record's descriptions to one clean abstract for each language."""

from collections.abc import Iterator, Sequence

from kpcorpus.builders.cleaning.theses.fields import cut_language_prefix, plain_text
from kpcorpus.builders.cleaning.theses.headings import cut_heading
from kpcorpus.builders.cleaning.theses.keyword_lists import cut_keyword_lists
from kpcorpus.builders.cleaning.theses.notes import why_not_abstract
from kpcorpus.builders.cleaning.theses.translations import split_by_language
from kpcorpus.builders.documents import KEYWORD_LIST_RULE, Change
from kpcorpus.records import Subject, Text

_MAX_DEPTH = 4  # of cleaning what an edit has uncovered


def clean_abstracts(
    descriptions: Sequence[Text], changes: list[Change]
) -> tuple[dict[str, str], list[Subject]]:
    """The abstracts by language, in the source's order, and the keyword lists found in them."""
    keyword_lists: list[Subject] = []
    texts = [
        _trim(plain_text("abstract", description.value, changes), keyword_lists, changes)
        for description in descriptions
    ]
    abstracts: dict[str, str] = {}
    for text in _without_notes(descriptions, texts, changes):
        for language, abstract in _in_each_language(text, keyword_lists, changes):
            if language in abstracts:
                shorter, abstract = sorted([abstract, abstracts[language]], key=len)
                changes.append(Change("abstract", "second_abstract", shorter))
            abstracts[language] = abstract
    return abstracts, keyword_lists


def _trim(text: str, keyword_lists: list[Subject], changes: list[Change]) -> str:
    for _ in range(_MAX_DEPTH):
        before = text
        text, _prefix = cut_language_prefix("abstract", text, changes)
        text = _edited(text, "heading", cut_heading(text), changes)
        rest, lists = cut_keyword_lists(text)
        text = _edited(text, KEYWORD_LIST_RULE, rest, changes)
        keyword_lists.extend(map(Subject, lists))
        if text == before:
            break
    return text


def _edited(text: str, rule: str, after: str, changes: list[Change]) -> str:
    if after != text:
        changes.append(Change("abstract", rule, text, (after,) if after else ()))
    return after


def _without_notes(
    descriptions: Sequence[Text], texts: list[str], changes: list[Change]
) -> Iterator[str]:
    sizes = [len(text.encode()) for text in texts]
    longest, second = [*sorted(sizes, reverse=True), 0, 0][:2]
    for description, text, size in zip(descriptions, texts, sizes, strict=True):
        if not text:
            continue
        marked = description.role == "abstract"
        other = second if size == longest else longest
        rule = "note" if description.role == "note" else why_not_abstract(text, marked, other)
        if rule:
            changes.append(Change("abstract", rule, text))
        else:
            yield text


def _in_each_language(
    text: str, keyword_lists: list[Subject], changes: list[Change]
) -> Iterator[tuple[str, str]]:
    parts = split_by_language(text)
    if len(parts) > 1:
        changes.append(Change("abstract", "two_languages", text, tuple(dict(parts).values())))
        parts = [(language, _trim(part, keyword_lists, changes)) for language, part in parts]
    for language, part in parts:
        if part:
            yield language, part.replace("\n", " ")
