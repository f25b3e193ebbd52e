"""Keyphrases that are listed more than once."""

from collections.abc import Iterable, Sequence

from kpcorpus.builders.cleaning.theses.fields import Phrase
from kpcorpus.builders.documents import Change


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
