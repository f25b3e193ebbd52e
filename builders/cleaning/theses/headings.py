"""The word "Abstract" before an abstract, and the copyright notice after it."""

import re

from kpcorpus.builders.cleaning.theses.patterns import ABSTRACTS

_WORD = rf"(?i:(?:{ABSTRACTS['heading_qualifiers']} )?{ABSTRACTS['headings']})(?![a-zà-ÿ])"
_QUALIFIER = rf"(?i: {ABSTRACTS['heading_qualifiers']}\b)| \(\w{{2,15}}\)"
_HEADING = re.compile(
    rf"[\W_]{{0,4}}{_WORD}(?: ?[/|] ?{_WORD})?(?:{_QUALIFIER})?"
    r"(?:(?P<marked> ?[:：.\]】*]+\s?| ?[–—]\s?| ?-\s|(?: \d)?\n|$)| ?)"
)
_TERM = re.compile(ABSTRACTS["terms_like_headings"], re.IGNORECASE)
_CLOSING = re.compile(rf"[.!?]\s?{ABSTRACTS['closings']}\Z", re.DOTALL)
_CLOSING_CHARACTERS = 220
_DIVIDER = re.compile(r"(?:[/|:*_=-]++\s)*+")  # left over from between two languages


def cut_heading(text: str) -> str:
    start = _after_divider(text, 0)
    while (heading := _HEADING.match(text, start)) and _stands_apart(heading):
        start = _after_divider(text, heading.end())
    return text[start:]


def cut_closing(text: str) -> str:
    closing = _CLOSING.search(text, max(len(text) - _CLOSING_CHARACTERS, 0))
    return text[: closing.start() + 1] if closing else text


def is_heading(line: str) -> bool:
    return _HEADING.fullmatch(line) is not None


def _after_divider(text: str, start: int) -> int:
    divider = _DIVIDER.match(text, start)
    return divider.end() if divider else start


def _stands_apart(heading: re.Match[str]) -> bool:
    """There is a heading in "Abstract The aim is…", and none in "Abstract algebra is…"."""
    if heading["marked"] is not None:
        return True
    following = heading.string[heading.end() : heading.end() + 2]
    # Where all is in capitals, as in "ABSTRACTION" or "SUMMARY OF", they mark nothing.
    is_all_capitals = heading[0].isupper() and following.isalpha() and following.isupper()
    opens_sentence = following[:1].isupper() and not is_all_capitals
    return opens_sentence and not _TERM.match(heading.string, heading.start())
