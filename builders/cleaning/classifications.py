"""Classification codes and controlled headings among the subjects."""

import re
from collections.abc import Iterable
from functools import lru_cache

from kpcorpus.builders.cleaning.disciplines import mentions_field, names_discipline
from kpcorpus.builders.cleaning.patterns import CAPTIONED, CLASSIFICATIONS, SCHEMES, SUBJECTS

_CLASSIFICATIONS = {rule: re.compile(pattern) for rule, pattern in CLASSIFICATIONS.items()}
_CAPTIONED = [(rule, re.compile(form)) for rule, forms in CAPTIONED.items() for form in forms]
_CHECK_TAG = re.compile(rf"{SUBJECTS['check_tags']}(?![a-z])")
_SCHEMES = {rule: re.compile(pattern) for rule, pattern in SCHEMES.items()}
_JEL_CODES = re.compile(rf"(?:{SUBJECTS['jel_code']}(?:[,; ]++|$))++")
_LABORATORY_WORD = re.compile(SUBJECTS["laboratory_words"])
_TEX_DASH = re.compile(r"(\w{1,30})--(\w{1,30})")


def find_codes(subject: str, context: str) -> tuple[str, int] | None:
    """Find classification codes in a subject: the rule that knows them, and where they start."""
    if rule := _classification(subject):
        return None if _is_used_in(context, subject) else (rule, 0)
    for rule, pattern in _CAPTIONED:
        if (found := pattern.match(subject)) and subject not in context:
            is_discipline = mentions_field if found.lastgroup == "caption" else names_discipline
            if is_discipline(found[1]):
                return rule, 0
    for rule, pattern in _SCHEMES.items():
        if codes := pattern.search(subject):
            return rule, codes.start()
    return None


@lru_cache(maxsize=2**12)  # a source repeats its classes
def _classification(subject: str) -> str | None:
    return next((rule for rule, form in _CLASSIFICATIONS.items() if form.search(subject)), None)


def bare_jel_codes(phrases: Iterable[str], context: str) -> set[str]:
    """Find JEL codes such as "D63". A name of that shape would also be in the title or abstract."""
    shaped = {phrase for phrase in phrases if _JEL_CODES.fullmatch(phrase)}
    if not shaped or _LABORATORY_WORD.search(context.lower()):
        return set()
    is_one_short_name = len(shaped) == 1 and len(min(shaped)) == 2  # such as "L2" or "R0"
    return set() if is_one_short_name or any(code in context for code in shaped) else shaped


def is_medline_indexing(subjects: Iterable[str]) -> bool:
    """True if the subjects are MeSH headings, as check tags such as "Humans" show."""
    tags = set(_CHECK_TAG.findall(" ".join(subjects)))
    return len(tags) >= (2 if tags & {"Humans", "Animals"} else 4)


def _is_used_in(context: str, subject: str) -> bool:
    """True if the author's text has the subject, or the names in it, as of "Navier--Stokes"."""
    if names := "--" in subject and _TEX_DASH.search(subject):
        return any(f"{names[1]}{dash}{names[2]}" in context for dash in ("-", "--", "–"))
    return subject in context
