"""Copyright lines, which publishers and databases put after an abstract or before it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from kpcorpus.builders.cleaning.documents import KEYWORD_LIST_RULE, Change
from kpcorpus.records import Record
from kpcorpus.text.licenses import RESERVED, counted_as, license_id

COPYRIGHT_RULE = "copyright"
# The rules that take a part of a text. Others rewrite it, or leave all of it out.
_CUTS = {COPYRIGHT_RULE, KEYWORD_LIST_RULE, "closing_notice", "front_matter", "learned_opening",
         "learned_closing"}  # fmt: skip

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

_SENTENCE_END = re.compile(r"(?<=[^\W\dA-Z]{3}[.!?]) (?=[^a-z])|\n")
# "The data are under CC0" and "Figure 2 © Pond Press" do not speak of the text.
_OTHER_WORK = re.compile(r"(?i)\b(?:data(?:sets?)?|code|software|fig(?:ure)?s?|images?|photos?)\b")


def rights_of(record: Record, changes: Iterable[Change]) -> tuple[str | None, str | None]:
    """Give a record's `rights` and `license`, with the notices that were cut from its texts."""
    own = record.rights or ""
    cut = (notice for edit in changes if edit.field == "abstract" for notice in _notices(edit))
    notices = [notice for notice in dict.fromkeys(cut) if notice not in own]
    if not notices:
        return record.rights, record.license
    is_settled = record.license or counted_as(None, own) == RESERVED
    license = record.license if is_settled else license_id(notices)
    return "; ".join(filter(None, (own, *notices))), license


def _notices(edit: Change) -> Iterator[str]:
    """List the copyright lines, and other sentences that state rights, which an edit has cut."""
    is_cut = edit.rule in _CUTS if edit.after else edit.rule != "second_abstract"
    if not is_cut:
        return
    for piece in filter(str.strip, _cut_pieces(edit)):
        if edit.rule == COPYRIGHT_RULE:
            yield " ".join(piece.split())
        elif _states_rights(piece):
            stated = filter(_states_rights, _SENTENCE_END.split(piece.strip()))
            if notice := " ".join(one for one in stated if _is_of_text(one)):
                yield notice


def _cut_pieces(edit: Change) -> Iterator[str]:
    position = 0
    for line in edit.after[0].split("\n") if edit.after else ():
        start = edit.before.find(line, position)
        yield edit.before[position:start]
        position = start + len(line)
    yield edit.before[position:]


@lru_cache(maxsize=1024)  # a source repeats its notes
def _states_rights(text: str) -> bool:
    names_license = license_id([text]) not in (None, "cc")  # which is any mention of the Commons
    return names_license or counted_as(None, text) == RESERVED or bool(_OPENING.search(text))


def _is_of_text(sentence: str) -> bool:
    return counted_as(None, sentence) == RESERVED or not _OTHER_WORK.search(sentence)


def cut_copyright(text: str) -> str:
    return _without_closing(_without_opening(text))


def _without_opening(text: str) -> str:
    """Cut an opening copyright line, which Scopus may run into the abstract."""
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
    """Find the abstract's start, between a holder's name at `start` and plain prose at `end`."""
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
