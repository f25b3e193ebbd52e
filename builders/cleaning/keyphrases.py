"""From a record's subjects to its keyphrases, and each of them once in its row."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

from kpcorpus.builders.cleaning.classifications import bare_jel_codes, find_codes
from kpcorpus.builders.cleaning.documents import Change, Phrase
from kpcorpus.builders.cleaning.packed_lists import split_list, trim
from kpcorpus.builders.cleaning.patterns import SUBJECTS
from kpcorpus.builders.cleaning.plain_text import cut_language_prefix, plain_text
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Subject

_MAX_CHARACTERS = 200
_MAX_ROUNDS = 8  # lists within lists

_PLACEHOLDER = re.compile(rf"(?i:{SUBJECTS['placeholders']})|[\W_]*")
# Nine subjects in ten are only words, and need no other pattern.
_WORDS_ONLY = re.compile(
    rf"(?!(?i:{SUBJECTS['placeholders']})$)[^\W\d_]{{1,24}}+(?:[ '’-][^\W\d_]{{1,24}}+){{0,7}}+"
)


def clean_keyphrases(
    subjects: Sequence[Subject], context: str, separator: str | None, changes: list[Change]
) -> list[Phrase]:
    """`context` is the record's own text, in which a look-alike of a code may be found."""
    phrases = list(_plain_subjects(subjects, changes))
    words_only = {phrase for phrase in phrases if _WORDS_ONLY.fullmatch(phrase.text)}
    clean = {phrase for phrase in words_only if not separator or separator not in phrase.text}
    for _ in range(_MAX_ROUNDS):
        if clean.issuperset(phrases) or len(phrases) > MAX_SUBJECTS:
            break
        before = phrases
        # Codes go before lists are split, since their captions hold commas and semicolons too.
        phrases = list(_without_codes(phrases, clean, context, changes))
        phrases = list(_unpacked(phrases, clean, separator, changes))
        if phrases == before:
            break
    return phrases


def _plain_subjects(subjects: Sequence[Subject], changes: list[Change]) -> Iterator[Phrase]:
    for subject in subjects:
        if subject.role == "classification":
            changes.append(Change("keyphrase", "controlled_heading", subject.value))
        else:
            text = plain_text("keyphrase", subject.value, changes).replace("\n", " ")
            yield Phrase(text, subject.language)


def _without_codes(
    phrases: list[Phrase], clean: set[Phrase], context: str, changes: list[Change]
) -> Iterator[Phrase]:
    jel_codes = bare_jel_codes((phrase.text for phrase in phrases if phrase not in clean), context)
    for phrase in phrases:
        if phrase in clean:
            yield phrase
        elif _PLACEHOLDER.fullmatch(phrase.text):
            changes.append(Change("keyphrase", "placeholder", phrase.text))
        elif phrase.text in jel_codes:
            changes.append(Change("keyphrase", "jel_code", phrase.text))
        else:
            text, prefix = cut_language_prefix("keyphrase", phrase.text, changes)
            if text := _before_codes(text, context, changes):
                yield Phrase(text, prefix or phrase.tag)


def _before_codes(text: str, context: str, changes: list[Change]) -> str:
    if (found := find_codes(text, context)) is None:
        return text
    rule, start = found
    if keyword := text[:start].rstrip(" ([,;"):
        changes.append(Change("keyphrase", "glued_codes", text, (keyword, text[start:])))
    changes.append(Change("keyphrase", rule, text[start:]))
    return keyword


def _unpacked(
    phrases: list[Phrase], clean: set[Phrase], separator: str | None, changes: list[Change]
) -> Iterator[Phrase]:
    spellings, tags = {spelling(text) for text, _ in phrases}, {tag for _, tag in phrases}
    per_language = math.ceil(len(spellings) / max(len(tags), 1))
    for phrase in phrases:
        if phrase in clean:
            yield phrase
        else:
            items = _items(phrase.text, separator, per_language, changes)
            yield from (Phrase(item, phrase.tag) for item in items)


def _items(text: str, separator: str | None, subjects: int, changes: list[Change]) -> list[str]:
    if separator is None:
        parts = split_list(text, subjects)
    else:
        parts = text.split(separator) if separator else [text]
    items = list(filter(None, map(trim, parts)))
    if not items:
        changes.append(Change("keyphrase", "placeholder", text))
    elif items != [text]:
        rule = "packed_list" if len(items) > 1 else "list_punctuation"
        changes.append(Change("keyphrase", rule, text, tuple(items)))
    elif len(text) > _MAX_CHARACTERS:
        changes.append(Change("keyphrase", "too_long", text))
        return []
    return items


def spelling(phrase: str) -> str:
    """What repeats have in common. Accents are already in one encoding."""
    return phrase.casefold().replace("’", "'")


def distinct(phrases: Iterable[Phrase]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for phrase in phrases:
        first.setdefault(spelling(phrase.text), phrase.text)
    return tuple(first.values())


def merge_repeats(
    phrases: Sequence[Phrase],
    languages: Sequence[Sequence[str]],
    row_languages: Iterable[str],
    changes: list[Change],
) -> dict[str, list[str]]:
    """Each row's keyphrases, once each. A phrase that adds to no row is counted as removed."""
    rows: dict[str, dict[str, str]] = {language: {} for language in row_languages}
    for phrase, its_languages in zip(phrases, languages, strict=True):
        key = spelling(phrase.text)
        its_rows = [rows[language] for language in its_languages if language in rows]
        if all(key in row for row in its_rows):
            rule = "repeat" if its_rows else "language_without_abstract"
            changes.append(Change("keyphrase", rule, phrase.text))
        for row in its_rows:
            row.setdefault(key, phrase.text)
    return {language: list(row.values()) for language, row in rows.items()}
