"""Several keyphrases packed into one subject, and the punctuation that a list leaves on them."""

import re

from kpcorpus.builders.cleaning.disciplines import is_title_case, mentions_field
from kpcorpus.builders.cleaning.patterns import ABSTRACTS, SUBJECTS
from kpcorpus.text.characters import IN_BRACKETS

_OPENING = re.compile(rf"(?:(?i:{ABSTRACTS['keyword_labels']}) ?[:：]|[-–—*.] |[,;:•·\s])*+")
_CLOSING = " ,;:，；、。•·–—"
_ABBREVIATION = re.compile(
    rf"(?:\b{SUBJECTS['abbreviations']}|(?:\.|, |\. )[^\W\d]|[a-z]{{3}} L)\.$"
)
_QUOTED = re.compile(r"""["“«„‘'] ?([^"“”«»„‘]++(?<![’'])|[^"“”«»„‘’']++)["”“»’']""")


def _separator(pattern: str, outside: str = IN_BRACKETS) -> re.Pattern[str]:
    return re.compile(f"{outside}|(?P<separator>{pattern})")


_SEMICOLON = _separator(r"[;；؛|]| [•·] ")
# Not the commas of "1,2-" and "N,N-".
_COMMA = _separator(r"(?<![\d'′]),(?![A-Z]['′]?-)|,(?=\s|[^\W\d]{3})|[，、،]")
_FULL_STOP = _separator(
    r"(?<=[\w)]{3})\. ", outside=rf"{IN_BRACKETS}|\b{SUBJECTS['abbreviations']}\."
)
_DASH = _separator(r" [-–—/] ")
_SLASHED = re.compile(r"[^/:,]{3,50}(?:/[^/:,A-ZÀ-Þ][^/:,]{2,50}|/[A-Z]{2,6}){2,30}")
_CONJUNCTION = re.compile(rf"(?:^| ){SUBJECTS['conjunctions']} ")
_LIFE_DATES = re.compile(r"\d{4} ?[-–]")
_FEW_SUBJECTS = 4


def split_list(subject: str, subjects: int) -> list[str]:
    """Split a subject if it is a list, which is likelier the fewer `subjects` its record has."""
    items = _split(_SEMICOLON, subject)
    # Amid plain keywords, two items around a bare semicolon are a genotype: "Cre;Pten".
    if len(items) > 2 or (len(items) == 2 and (subjects <= _FEW_SUBJECTS or "; " in subject)):
        return items
    if _is_comma_list(items := _split(_COMMA, subject), subject, subjects):
        return [*items[:-1], items[-1].removeprefix("and ").removeprefix("& ")]
    if len(items := _split(_FULL_STOP, subject)) >= 3:
        return items
    if subjects <= 2 and len(items := _split(_DASH, subject)) >= 3:
        return items
    # A path of classes has capitals, and "and/or" or "HIV/AIDS" two parts.
    items = subject.split("/") if subjects <= 2 and _SLASHED.fullmatch(subject) else []
    return items if len(items) > 3 or any(" " in item for item in items[1:-1]) else [subject]


def split_known_list(text: str) -> list[str]:
    """Split a text that is labelled as a list, at the surest separator that it has."""
    line = text.replace("\n", " ")
    ways = (_split(separator, line) for separator in (_SEMICOLON, _COMMA, _DASH, _FULL_STOP))
    return next((items for items in ways if len(items) > 1), text.splitlines())


def _is_comma_list(items: list[str], subject: str, subjects: int) -> bool:
    """True if commas separate items, and do not invert a name as in "Hugo, Victor, 1802-1885"."""
    if len(items) < 2 or len(items) > 5:
        return len(items) > 5
    if _LIFE_DATES.search(items[-1]) or _is_one_discipline(subject):
        return False
    if len(items) == 2:
        is_inverted = (
            " " not in items[0]
            and ", " in subject
            and subject[0].isupper()
            and items[1][0].isupper()
        )
        return subjects == 1 and not is_inverted
    if subjects > 1 and _CONJUNCTION.search(items[-1]) and len(subject.split()) <= len(items) + 3:
        return False
    return len(items) > 3 or subjects <= _FEW_SUBJECTS


def _is_one_discipline(subject: str) -> bool:
    """True if a subject is one discipline's name, as "Atomic, Molecular and Optical Physics" is."""
    return (
        bool(_CONJUNCTION.search(subject.rpartition(",")[2]))
        and is_title_case(subject)
        and mentions_field(subject)
    )


def _split(separator: re.Pattern[str], subject: str) -> list[str]:
    items, start = [], 0
    for match in separator.finditer(subject):
        if match["separator"]:
            items.append(subject[start : match.start()])
            start = match.end()
    return list(filter(None, map(str.strip, [*items, subject[start:]])))


def trim(phrase: str) -> str:
    opening = _OPENING.match(phrase)
    phrase = phrase[opening.end() if opening else 0 :].rstrip(_CLOSING)
    if phrase.endswith(".") and not _ABBREVIATION.search(phrase[-12:]):
        phrase = phrase.rstrip(_CLOSING + ".")
    quoted = _QUOTED.fullmatch(phrase)
    return quoted[1].strip() if quoted else phrase
