"""What a list leaves on its items: a label, bullets, quotation marks, commas and a full stop."""

import re

from kpcorpus.builders.cleaning.theses.patterns import ABSTRACTS, SUBJECTS

_OPENING = re.compile(rf"(?:(?i:{ABSTRACTS['keyword_labels']}) ?[:：]|[-–—*.] |[,;:•·\s])*+")
_CLOSING = " ,;:，；、。•·–—"
_ABBREVIATION = re.compile(
    rf"(?:\b{SUBJECTS['abbreviations']}|(?:\.|, |\. )[^\W\d]|[a-z]{{3}} L)\.$"
)
_QUOTED = re.compile(r"""["“«„‘'] ?([^"“”«»„‘]++(?<![’'])|[^"“”«»„‘’']++)["”“»’']""")


def trim(phrase: str) -> str:
    opening = _OPENING.match(phrase)
    phrase = phrase[opening.end() if opening else 0 :].rstrip(_CLOSING)
    if phrase.endswith(".") and not _ABBREVIATION.search(phrase[-12:]):
        phrase = phrase.rstrip(_CLOSING + ".")
    quoted = _QUOTED.fullmatch(phrase)
    return quoted[1].strip() if quoted else phrase
