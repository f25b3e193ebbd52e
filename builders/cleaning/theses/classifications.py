"""Classification codes and controlled headings among the subjects."""

import re
from collections.abc import Sequence

from kpcorpus.builders.cleaning.theses.patterns import CLASSIFICATIONS, SCHEMES, any_of

_CLASSIFICATIONS = {rule: re.compile(any_of(found)) for rule, found in CLASSIFICATIONS.items()}
_SCHEMES = {rule: re.compile(any_of(found)) for rule, found in SCHEMES.items()}
_JEL_CODES = re.compile(r"(?:[A-RYZ] ?\d{1,2}0?(?:[,; ]+|$))+")


def classification_rule(subject: str) -> str | None:
    return next((rule for rule, found in _CLASSIFICATIONS.items() if found.search(subject)), None)


def named_codes(subject: str) -> tuple[str, int] | None:
    """The rule and the place of codes that follow their scheme's name, as in "JEL: D82, G19"."""
    for rule, scheme in _SCHEMES.items():
        if codes := scheme.search(subject):
            return rule, codes.start()
    return None


def bare_jel_codes(phrases: Sequence[str], context: str) -> set[str]:
    """Codes such as "D63", which look like the names of proteins, brain areas and vitamins."""
    shaped = {phrase for phrase in phrases if _JEL_CODES.fullmatch(phrase)}
    return {phrase for phrase in shaped if phrase not in context} if len(shaped) > 1 else set()
