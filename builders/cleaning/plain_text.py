"""Plain text: no markup, no escapes, one encoding for each accent and ligature."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from html.entities import html5

import regex

from kpcorpus.builders.cleaning.documents import Change, Field
from kpcorpus.builders.cleaning.markup import remove_markup
from kpcorpus.dataset.languages import COMMON_LANGUAGES

_WHITE_SPACE = "white_space"
_MAX_ROUNDS = 6  # real text is escaped two or three times at most

# Most text has only these characters, on which no rule acts but that for spaces.
USUAL = re.compile(
    "[\t\n\r -%'-;=-~\xa0-\xac\xae-\xc1\xc6-\xcd\xd2-\u0131\u0134-\u017f\u0391-\u0481"
    "\u2002-\u200a\u2010-\u2027\u202f-\u205e\u2122\u2190-\u2328]*+"
)
_PLAIN_ASCII = bytes(byte for byte in range(0x20, 0x7F) if USUAL.fullmatch(chr(byte)))
_ODD_SPACE = re.compile(r"[^\S\n-\r\x1c-\x1e\x85\u2028\u2029]")  # that ends no line
_ANY = "surrogatepass"

# Only with the semicolon: `html.unescape` alone would turn "?a=1&section=2" into "?a=1§ion=2".
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|(?P<name>[A-Za-z][A-Za-z0-9]{1,31}));")

# Joiners stay, since Persian and Indic spelling needs them. Windows' quotes and dashes, read as
# Latin-1, end up among the control characters.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ud800-\udfff"
    "\ufeff\ufffe\uffff](?:(?<=\x1b)\\[[0-9;]{0,20}m)?"  # with the rest of a terminal's colour code
)
_WINDOWS_1252 = {chr(byte): bytes([byte]).decode("cp1252", "ignore") for byte in range(0x80, 0xA0)}
# What UTF-8 looks like where it was read as Windows-1252.
_MOJIBAKE = re.compile(f"[\xc2-\xef][\x80-\xbf{''.join(_WINDOWS_1252.values())}]")
# Word keeps a Greek letter of the Symbol font as the Latin letter on its key, plus 0xF000.
_GREEK_BY_KEY = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ"
_GREEK = {chr(0xF061 + key): letter for key, letter in enumerate(_GREEK_BY_KEY)}
_GREEK |= {chr(0xF041 + key): letter.upper() for key, letter in enumerate(_GREEK_BY_KEY)}
_LIGATURES = {one: unicodedata.normalize("NFKC", one) for one in "ﬀﬁﬂﬃﬄﬅﬆĲĳ"}
_PILE_OF_MARKS = regex.compile(r"(\p{M}{30})\p{M}+")  # which take quadratic time to put in order
_ACCENTED_DOTLESS_I = re.compile("\u0131(?=[\u0300-\u0308])")  # how TeX writes î and ï

_CODES = "|".join(sorted(COMMON_LANGUAGES))
# Before a short phrase, "(de)" is part of a word.
_LANGUAGE_PREFIX = re.compile(
    rf"(?:\[({_CODES})\]\s|[\[(]({_CODES})[\])]:? ?(?=[^\Wa-zà-ÿ].{{60}}))+"
)


def normalise(text: str) -> str:
    """Make a text plain, with single spaces and single line breaks. `m²` and `p < 0.05` stay."""
    return plain_text("abstract", text, changes=[])


def plain_text(field: Field, text: str, changes: list[Change]) -> str:
    """Normalise a field, and add each edit to `changes`."""
    rest = _unlike_ascii(text)
    if USUAL.fullmatch(rest):
        return _tidy_spaces(text, rest)
    for rule, changed in _edits(text):
        if rule != _WHITE_SPACE:
            changes.append(Change(field, rule, text, (changed,)))
        text = changed
    return text


def cut_language_prefix(field: Field, text: str, changes: list[Change]) -> tuple[str, str | None]:
    """Split a text such as "[pt] Risco" into "Risco" and its language."""
    if prefix := _LANGUAGE_PREFIX.match(text):
        changes.append(Change(field, "language_prefix", text, (text[prefix.end() :],)))
        return text[prefix.end() :], prefix[1] or prefix[2]
    return text, None


def _edits(text: str) -> Iterator[tuple[str, str]]:
    """Give each rule that changes a text, with the text as the rule leaves it."""
    for _ in range(_MAX_ROUNDS):
        settled = True
        for rule, step in _STEPS:
            if (changed := step(text)) != text:
                yield rule, changed
                text, settled = changed, settled and rule == _WHITE_SPACE
        if settled:
            return
    # Nested on purpose: breaking it up ends the work, and leaves nothing for another pass.
    yield "markup", _tidy_spaces(text.replace("&", " & ").replace("<", " < "))


def _character(entity: re.Match[str]) -> str:
    if entity["name"]:
        return html5.get(f"{entity['name']};", entity[0])
    return html.unescape(entity[0])


def _replacing(characters: dict[str, str]) -> Callable[[str], str]:
    return partial(re.compile(f"[{''.join(characters)}]").sub, lambda found: characters[found[0]])


def _decode_again(text: str) -> str:
    if not _MOJIBAKE.search(text):
        return text
    from ftfy import fix_encoding

    return fix_encoding(text)


def _compose_accents(text: str) -> str:
    if "\u0131" in text:
        text = _ACCENTED_DOTLESS_I.sub("i", text)
    if unicodedata.is_normalized("NFC", text):
        return text
    return unicodedata.normalize("NFC", _PILE_OF_MARKS.sub(r"\1", text))


def _unlike_ascii(text: str) -> str:
    """Keep the few characters that any rule could act on, faster than a pattern finds them."""
    return text.encode(errors=_ANY).translate(None, _PLAIN_ASCII).decode(errors=_ANY)


def _tidy_spaces(text: str, rest: str | None = None) -> str:
    if (rest := _unlike_ascii(text) if rest is None else rest).isprintable() and "  " not in text:
        return text.strip()
    for space in set(_ODD_SPACE.findall(rest)):
        text = text.replace(space, " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return "\n".join(filter(None, map(str.strip, text.splitlines())))


_STEPS: tuple[tuple[str, Callable[[str], str]], ...] = (
    ("escapes", partial(_ENTITY.sub, _character)),
    ("mojibake", _decode_again),
    ("markup", remove_markup),
    ("control_characters", partial(_UNPRINTABLE.sub, lambda one: _WINDOWS_1252.get(one[0], ""))),
    ("symbol_font", _replacing(_GREEK)),
    ("ligatures", _replacing(_LIGATURES)),
    ("accents", _compose_accents),
    (_WHITE_SPACE, _tidy_spaces),
)
