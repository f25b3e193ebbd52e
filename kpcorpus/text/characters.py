"""What several readers need to know of accents, brackets, exponents and directions."""

import re
import unicodedata

ACCENT = re.compile("[\u0300-\u036f]")  # once a text is decomposed
IN_BRACKETS = r"\([^()]{0,200}\)|\[[^\[\]]{0,200}\]"  # where no separator counts
RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"  # for the module `regex`
_SUPERSCRIPTS = str.maketrans("-−+0123456789", "⁻⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹")


def unaccented(text: str) -> str:
    """Lower a text's case and remove its accents, to compare it with a list of words."""
    letters = ACCENT.sub("", unicodedata.normalize("NFKD", text.lower()))
    return unicodedata.normalize("NFC", letters).replace("ı", "i")


def caseless(text: str) -> str:
    """Fold a text's letter case and apostrophes, to compare spellings."""
    return text.casefold().replace("’", "'")


def superscript(exponent: str) -> str:
    return exponent.translate(_SUPERSCRIPTS)
