"""The word "Abstract" before an abstract."""

import re

from kpcorpus.builders.cleaning.theses.patterns import ABSTRACTS

_HEADING = re.compile(
    rf"[\W_]{{0,4}}(?i:{ABSTRACTS['headings']}(?: ?[/|] ?{ABSTRACTS['headings']})?)"
    r"(?:(?P<marked> ?[:：.\]】*]+\s?| ?[–—]\s?| ?-\s|(?: \d)?\n|$)| ?)"
)


def cut_heading(text: str) -> str:
    start = 0
    while (heading := _HEADING.match(text, start)) and _stands_apart(heading):
        start = heading.end()
    return text[start:]


def is_heading(line: str) -> bool:
    return _HEADING.fullmatch(line) is not None


def _stands_apart(heading: re.Match[str]) -> bool:
    """ "Abstract The aim…" has a heading, and "Abstract algebra is…" has none."""
    if heading["marked"] is not None:
        return True
    following = heading.string[heading.end() : heading.end() + 30].split(" ")[0]
    if heading[0].isupper() and heading[0].endswith(" "):
        return not following.isupper() or len(following) == 1
    # A long capitalised word may be half of a name, as in "Abstract Expressionism".
    is_opening = len(following) <= 7 or not following.isalpha() or not heading[0].endswith(" ")
    return following[:1].isupper() and is_opening and not heading[0].isupper()
