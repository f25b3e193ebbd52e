"""The recipes for news: one row in the body's language, with the editors' keyphrases."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Phrase, Row
from kpcorpus.builders.cleaning.habits import labels
from kpcorpus.builders.cleaning.habits.margins import cut_margins, may_have_margins
from kpcorpus.builders.cleaning.habits.traits import Habits
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.builders.cleaning.plain_text import normalise, plain_text
from kpcorpus.builders.cleaning.titles import title_languages
from kpcorpus.dataset.languages import language_of
from kpcorpus.records import Record, Subject, Text


def clean_news(record: Record, separator: str | None, habits: Habits) -> Cleaned:
    """Clean an article: plain text, names with their commas, and each keyphrase once."""
    changes: list[Change] = []
    title = plain_text("title", _first(record.titles), changes)
    body = plain_text("abstract", _first(record.descriptions), changes)
    if may_have_margins(body):
        body = cut_margins(body, habits, changes)
    tags = [Phrase(normalise(subject.value), None) for subject in record.subjects]
    kept = {
        tag.text
        for tag in labels.apply(tags, OwnText([title], [body]), habits, changes, topics_of(record))
    }
    chosen = (subject for subject in record.subjects if normalise(subject.value) in kept)
    keyphrases: dict[str, Keyphrase] = {}
    for subject in _unpacked(chosen, separator):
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
    return _cleaned(record, title, body, keyphrases.values(), changes)


def topics_of(record: Record) -> set[str]:
    """Collect an article's tags, but for the names of its sections.

    Editors choose from a closed list, so a tag that recurs and is not in the text is still theirs.
    """
    sections = {category.casefold().replace("-", " ") for category in record.categories}
    tags = (normalise(subject.value) for subject in record.subjects)
    return {tag for tag in tags if tag.casefold() not in sections}


def clean_as_kptimes(record: Record, separator: str | None, habits: Habits) -> Cleaned:
    """Clean an article as KPTimes did: a body of one line, and names such as "Romney Mitt"."""
    keyphrases = (
        Keyphrase(subject.without_commas or subject.value, subject.variants)
        for subject in _unpacked(record.subjects, separator)
    )
    body = " ".join(_first(record.descriptions).split())
    return _cleaned(record, _first(record.titles), body, keyphrases, ())


def _cleaned(
    record: Record,
    title: str,
    body: str,
    keyphrases: Iterable[Keyphrase],
    changes: Iterable[Change],
) -> Cleaned:
    kept = tuple(keyphrases)
    rows = []
    if any(map(str.isalpha, body)):
        language = language_of(body)
        rows.append(Row(language, title, body, kept, *title_languages([title], [[language]])))
    texts = tuple(keyphrase.text for keyphrase in kept)
    return Cleaned(tuple(rows), texts, tuple(changes), categories=record.categories)


def _first(texts: tuple[Text, ...]) -> str:
    return texts[0].value if texts else ""


def _unpacked(subjects: Iterable[Subject], separator: str | None) -> Iterator[Subject]:
    """Split subjects at a source's own separator. The parsers have split at the usual marks."""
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
