"""The recipes for news: one row in the body's language, with the editors' keyphrases."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Row
from kpcorpus.builders.cleaning.languages import language_of
from kpcorpus.builders.cleaning.plain_text import plain_text
from kpcorpus.records import Record, Subject, Text


def clean_news(record: Record, separator: str | None) -> Cleaned:
    """Plain text, names with their commas, and each keyphrase once."""
    changes: list[Change] = []
    title = plain_text("title", _first(record.titles), changes)
    body = plain_text("abstract", _first(record.descriptions), changes)
    keyphrases: dict[str, Keyphrase] = {}
    for subject in _unpacked(record.subjects, separator):
        forms = (
            plain_text("keyphrase", form, changes) for form in (subject.value, *subject.variants)
        )
        text, *variants = _distinct(forms) or [""]
        if not text:
            changes.append(Change("keyphrase", "empty", subject.value))
        elif text.casefold() in keyphrases:
            changes.append(Change("keyphrase", "repeated", text))
        else:
            keyphrases[text.casefold()] = Keyphrase(text, tuple(variants))
    return _cleaned(title, body, keyphrases.values(), changes)


def clean_as_kptimes(record: Record, separator: str | None) -> Cleaned:
    """As in the KPTimes paper: a body of one line, and names as listed, as in "Romney Mitt"."""
    keyphrases = (
        Keyphrase(subject.without_commas or subject.value, subject.variants)
        for subject in _unpacked(record.subjects, separator)
    )
    body = " ".join(_first(record.descriptions).split())
    return _cleaned(_first(record.titles), body, keyphrases, ())


def _cleaned(
    title: str, body: str, keyphrases: Iterable[Keyphrase], changes: Iterable[Change]
) -> Cleaned:
    kept = tuple(keyphrases)
    rows = (Row(language_of(body), title, body, kept),) if any(map(str.isalpha, body)) else ()
    return Cleaned(rows, tuple(keyphrase.text for keyphrase in kept), tuple(changes))


def _first(texts: tuple[Text, ...]) -> str:
    return texts[0].value if texts else ""


def _unpacked(subjects: Iterable[Subject], separator: str | None) -> Iterator[Subject]:
    """The parsers split on the usual marks, so only a source's own separator is left."""
    for subject in subjects:
        if separator and separator in subject.value:
            pieces = filter(None, map(str.strip, subject.value.split(separator)))
            yield from (replace(subject, value=piece, without_commas=None) for piece in pieces)
        else:
            yield subject


def _distinct(forms: Iterable[str]) -> list[str]:
    first_spellings: dict[str, str] = {}
    for form in forms:
        if any(map(str.isalnum, form)):
            first_spellings.setdefault(form.casefold(), form)
    return list(first_spellings.values())
