"""What several readers need to know of accents, brackets, exponents and directions."""

import re
import unicodedata

ACCENT = re.compile("[\u0300-\u036f]")  # once a text is decomposed
IN_BRACKETS = r"\([^()]{0,200}\)|\[[^\[\]]{0,200}\]"  # where no separator counts
RIGHT_TO_LEFT = r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]"  # for the module `regex`
_SUPERSCRIPTS = str.maketrans("-−+0123456789", "⁻⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹")


def unaccented(text: str) -> str:
    """In lower case and without accents, to be compared with a list of words."""
    letters = ACCENT.sub("", unicodedata.normalize("NFKD", text.lower()))
    return unicodedata.normalize("NFC", letters).replace("ı", "i")


def caseless(text: str) -> str:
    """What spellings have in common that differ only in letter case or the kind of apostrophe."""
    return text.casefold().replace("’", "'")


def superscript(exponent: str) -> str:
    return exponent.translate(_SUPERSCRIPTS)
