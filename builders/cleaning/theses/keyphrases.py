"""From a record's subjects to its keyphrases, with the repeats still among them."""

import math
import re
from collections.abc import Iterator, Sequence

from kpcorpus.builders.cleaning.theses.classifications import bare_jel_codes, find_codes
from kpcorpus.builders.cleaning.theses.fields import Phrase, cut_language_prefix, plain_text
from kpcorpus.builders.cleaning.theses.packed_lists import split_list
from kpcorpus.builders.cleaning.theses.patterns import SUBJECTS
from kpcorpus.builders.cleaning.theses.punctuation import trim
from kpcorpus.builders.cleaning.theses.repeats import spelling
from kpcorpus.builders.documents import Change
from kpcorpus.records import Subject

# Nine subjects in ten are like this, and need no other pattern.
_WORDS_ONLY = re.compile(r"[^\W\d_]++(?:[ '’-][^\W\d_]++)*+")
_PLACEHOLDER = re.compile(SUBJECTS["placeholders"], re.IGNORECASE)
_MAX_CHARACTERS = 200
_MAX_ROUNDS = 8  # lists within lists


def clean_keyphrases(
    subjects: Sequence[Subject],
    context: str,
    separator: str | None,
    changes: list[Change],
) -> list[Phrase]:
    """`context` is the record's own text, in which a look-alike of a code may be found."""
    phrases = list(_plain_subjects(subjects, changes))
    for _ in range(_MAX_ROUNDS):
        edits = len(changes)
        phrases = list(_keywords_among(phrases, context, changes))
        phrases = list(_unpacked(phrases, separator, changes))
        if len(changes) == edits:
            break
    return phrases


def _plain_subjects(subjects: Sequence[Subject], changes: list[Change]) -> Iterator[Phrase]:
    for subject in subjects:
        if subject.role == "classification":
            changes.append(Change("keyphrase", "controlled_heading", subject.value))
        else:
            text = plain_text("keyphrase", subject.value, changes).replace("\n", " ")
            yield Phrase(text, subject.language)


def _keywords_among(phrases: list[Phrase], context: str, changes: list[Change]) -> Iterator[Phrase]:
    """Codes go before lists are split, since their captions hold commas and semicolons too."""
    jel_codes = bare_jel_codes((phrase.text for phrase in phrases), context)
    for phrase in phrases:
        if _PLACEHOLDER.fullmatch(phrase.text) or not any(map(str.isalnum, phrase.text)):
            changes.append(Change("keyphrase", "placeholder", phrase.text))
        elif _WORDS_ONLY.fullmatch(phrase.text):
            yield phrase
        elif phrase.text in jel_codes:
            changes.append(Change("keyphrase", "jel_code", phrase.text))
        else:
            text, prefix = cut_language_prefix("keyphrase", phrase.text, changes)
            if text := _without_codes(text, context, changes):
                yield Phrase(text, prefix or phrase.tag)


def _without_codes(text: str, context: str, changes: list[Change]) -> str:
    if (found := find_codes(text, context)) is None:
        return text
    rule, start = found
    if keyword := text[:start].rstrip(" ([,;"):
        changes.append(Change("keyphrase", "glued_codes", text, (keyword, text[start:])))
    changes.append(Change("keyphrase", rule, text[start:]))
    return keyword


def _unpacked(
    phrases: list[Phrase], separator: str | None, changes: list[Change]
) -> Iterator[Phrase]:
    distinct = len({spelling(phrase.text) for phrase in phrases})
    per_tag = math.ceil(distinct / max(len({phrase.tag for phrase in phrases}), 1))
    for phrase in phrases:
        items = _items(phrase.text, separator, per_tag)
        if len(items) > 1:
            changes.append(Change("keyphrase", "packed_list", phrase.text, tuple(items)))
            yield from (Phrase(item, phrase.tag) for item in items)
        elif items and items[0] != phrase.text:
            changes.append(Change("keyphrase", "list_punctuation", phrase.text, tuple(items)))
            yield Phrase(items[0], phrase.tag)
        elif not items or len(phrase.text) > _MAX_CHARACTERS:
            changes.append(Change("keyphrase", "too_long" if items else "placeholder", phrase.text))
        else:
            yield phrase


def _items(text: str, separator: str | None, subjects: int) -> list[str]:
    if separator:
        parts = text.split(separator)
    elif _WORDS_ONLY.fullmatch(text):
        return [text]
    else:
        parts = split_list(text, subjects) if separator is None else [text]
    return list(filter(None, map(trim, parts)))
