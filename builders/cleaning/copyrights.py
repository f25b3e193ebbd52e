"""Copyright lines, which publishers and databases put after an abstract or before it."""

import re

_YEAR = r"(?:19|20)\d\d\b"
_SIGN = rf"(?:[©Ⓒⓒ]|\([Cc]\)(?= ?(?:{_YEAR}|[A-Z]\w+.{{0,80}}(?:{_YEAR}|rights reserved))))"
_CLAIM = (
    rf"(?:(?:Crown |Journal compilation |Text )?(?i:copyright)[ :]{{0,3}})?{_SIGN}"
    rf"|(?:Crown )?(?:Copyright|COPYRIGHT)[ :,]{{1,3}}(?={_YEAR}|(?:is )?held by"
    rf"|(?:by )?(?:[A-Z][\w.&()-]*,? |(?:of|and|the|for|&) ){{1,12}}{_YEAR}\W*(?:$|[A-Z]))"
)
_TERMS = (
    r"(?i:all rights reserved)|This article is protected by copyright"
    r"|This (?:is an [Oo]pen.[Aa]ccess (?:article|paper)|(?:article|work|paper) is "
    r"(?:licensed|distributed|published|made available) under)"
    r"|(?:Re-?use|Use) permitted under|No commercial re-?use|See rights and permissions"
    r"|For permissions?\b|Personal use (?:of this material )?is permitted|Licensee [A-Z]"
    r"|Published by [A-Z]|Published \d{4}\. This article is a U"
)
_CLOSING = re.compile(
    rf"(?<=[.!?。)\]\"”’]) ?(?:{_CLAIM}|{_TERMS}|\[(?:ABSTRACT FROM|PUBLICATION ABSTRACT))"
    rf"|\s(?:(?i:copyright) )?©,? ?{_YEAR}|\s?\((?i:psycinfo) Database Record"
    r"|\s?Copyright of .{3,200}? is the property of|\sThis article is protected by copyright"
)
_HINTS = ("©", "Ⓒ", "ⓒ", "(c)", "copyright", "rights reserved", "published ", "licens", "access ",
          "abstract", " under ", "psycinfo")  # fmt: skip
_CLOSING_CHARACTERS = 800
_PROSE = re.compile(r"\b(?:[Ww]e|[Oo]ur|[Rr]esults|were|has been|have been)\b")

_OPENING = re.compile(_CLAIM)
_OPENING_TERMS = re.compile(
    rf"(?=(?:{_TERMS}))(?!Published by|Licensee).{{0,600}}?\.(?=\s|[A-Z]|$)"
)
# A holder's name: capitalised words, numbers, and the few small words that join them.
_HOLDER = re.compile(
    r"(?:[^\w]|(?![a-zß-ÿ])\w++|(?<=[.(/-])\w++|(?:of|and|by|the|for|in|on|et|al|de[lrs]?|van|von|und"
    r"|für|behalf|part|an|to|as|its|published|under|exclusive|licen[cs]ee?|authors?|owner|held"
    r"|trading|rights|reserved|company|imprint|division|subsidiary|la|da|do)\b){1,400}"
)
_END_OF_HOLDER = re.compile(
    r"(?:\b(?:Ltd|Inc|LLC|GmbH|KGaA|B\.V|S\.A\.S|Authors|(?i:author\(s\))|reserved)(?![a-z])\.?"
    r"|(?:\w\w|\))\.|(?<=[a-z]{3})(?=[A-Z][a-z]*(?: [a-z]|:)))[ ]?(?=[A-Z0-9\"“‘(\[])"
)
_CAPITALISED = re.compile(r"(?<= )(?:(?P<opens>The|This|We|In|An?|Our|It)\b|[A-Z])")


def cut_copyright(text: str) -> str:
    return _without_closing(_without_opening(text))


def _without_opening(text: str) -> str:
    """Scopus often leaves no full stop, or no space, between the holder and the abstract."""
    text = _without_terms(text)
    while claim := _OPENING.match(text):
        holder = _HOLDER.match(text, claim.end())
        end = holder.end() if holder else claim.end()
        if end == len(text):
            return ""
        if (start := _first_sentence(text, claim.end(), end)) is None:
            break
        text = _without_terms(text[start:])
    return text


def _without_terms(text: str) -> str:
    while terms := _OPENING_TERMS.match(text):
        text = text[terms.end() :].lstrip()
    return text


def _first_sentence(text: str, start: int, end: int) -> int | None:
    """Between these, where the holder's name ends. `end` is at the first word of plain prose."""
    stops = [stop.end() for stop in _END_OF_HOLDER.finditer(text, start, end + 1)]
    capitals = list(_CAPITALISED.finditer(text, start, end))
    openers = [word for word in capitals if word["opens"]]
    starts = stops or [word.start() for word in openers or capitals]
    return starts[-1] if starts else None


def _without_closing(text: str) -> str:
    start = max(len(text) - _CLOSING_CHARACTERS, 1)
    ending = text[start:].lower()
    if any(hint in ending for hint in _HINTS):
        for notice in _CLOSING.finditer(text, start):
            is_item = notice[0].strip() == "(c)" and "(b)" in text
            is_certain = "©" in notice[0] or not _PROSE.search(text, notice.end())
            if is_certain and not is_item:
                return text[: notice.start()].rstrip()
    return text
