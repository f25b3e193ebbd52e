"""A title, authors and affiliations before an abstract, and lists that are no abstract at all."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kpcorpus.builders.cleaning.disciplines import LINKS
from kpcorpus.builders.cleaning.patterns import ABSTRACTS
from kpcorpus.text.emails import MASK

_MAX_CHARACTERS = 2_500
_MIN_LEFT_CHARACTERS = 150
_NAME_SHARE = 0.6  # of words that are names or numbers; German prose stays below
_MAX_TITLE_CHARACTERS, _MAX_HEADING_CHARACTERS = 400, 18

_HEADING = re.compile(
    rf"(?=[A-ZÀ-ÞА-Я])(?:(?P<heading>(?i:{ABSTRACTS['headings']}))(?: ?[:.\n–—]| (?=[A-ZÀ-Þ]))"
    rf"|(?i:{ABSTRACTS['sections']}(?: (?:and|&|y|e|et) \w{{3,12}})?) ?[:\n])"
)
_AFFILIATION = re.compile(ABSTRACTS["affiliations"])
_OPENER = re.compile(rf"(?:(?<=[\s.])|(?<=[a-z]{{3}}|[A-Z]{{3}})){ABSTRACTS['sentence_openers']} ")
_WORD = re.compile(r"\S+")
_SENTENCE_END = re.compile(r"[.?!](?<=[^\W\dA-ZÀ-Þ]{3}.)(?:\s|$)|。")
_AFTER_TITLE = re.compile(r"(?: ?[.:?!–—-]+\s|\n)+| ")
_PROSE_WORDS = 3  # in lower case, among the next few
_AHEAD = 6

_CONTENTS = re.compile(rf"\W{{0,3}}{ABSTRACTS['contents']} ?[:.\n-]", re.IGNORECASE)
_ENTRY = re.compile(
    r"\s--\s?|\.\s?-\s|\.{4,}"
    r"|(?:^|\s)(?:\d{1,2}(?:\.\d{1,2}){0,3}|[IVX]{1,5})(?:[.)]|\.-| -)? (?=[A-ZÀ-Þ¿])"
    r"|(?:Chapter|Cap[ií]tulo|Chapitre|Kapitel|Part) [\dIVX]{1,4}[:.]"
)
_BEFORE_CONTENTS = re.compile(r":(?:(?<=[^\W\d]{4}\.:)|(?<=\.\n:))(?=\w)")
_MAY_BE_ENTRY = re.compile(r"\.(?:[.-]| -)|-[.-]|1(?![\w,'’])|I(?![\w,'’])")
_MIN_ENTRIES, _MAX_ENTRY_CHARACTERS = 5, 90  # on average


class FrontMatter(NamedTuple):
    end: int
    is_sure: bool  # else only the letter case tells where the abstract starts


def find_front_matter(text: str) -> FrontMatter | None:
    if not _may_have_front_matter(text):
        return None
    if text[:_MAX_TITLE_CHARACTERS].isupper():
        return None  # an abstract in capitals, which is no list of names
    limit = min(_MAX_CHARACTERS, len(text) - _MIN_LEFT_CHARACTERS)
    heading = _HEADING.search(text, 0, max(limit, 0))
    if heading and heading.start():
        head = text[: heading.start()]
        is_title = len(head) <= _MAX_TITLE_CHARACTERS and not _SENTENCE_END.search(head)
        stands_apart = heading[0][-1] != " " or heading[0].isupper() or head[-1] in "\n."
        is_front = is_title or is_mostly_names(head) or MASK in head[:_MAX_TITLE_CHARACTERS]
        if heading["heading"] and stands_apart and is_front:
            return FrontMatter(heading.start(), is_sure=True)
        if not heading["heading"] and is_mostly_names(head) and _AFFILIATION.search(head):
            return FrontMatter(heading.start(), is_sure=True)
    return _before_prose(text, limit)


def after_title(text: str, titles: Iterable[str]) -> str:
    """Cut the title off a text that opens with it, unless a sentence goes on from the title."""
    for title in filter(None, (title.replace("\n", " ").rstrip(".?! ") for title in titles)):
        head, gap = text[: len(title)], _AFTER_TITLE.match(text, len(title))
        if gap and head.replace("\n", " ").casefold() == title.casefold():
            rest = text[gap.end() :]
            stands_apart = gap[0] != " " or head.isupper() or rest[1:2].islower()
            if stands_apart and not rest[:1].islower() and len(rest) >= _MIN_LEFT_CHARACTERS:
                return rest
    return text


def _may_have_front_matter(text: str) -> bool:
    """Tell quickly whether a text may have front matter. Most abstracts open with prose."""
    opening = text[:_MAX_TITLE_CHARACTERS]
    if MASK in opening:
        return True
    if "\n" in opening:
        return not _SENTENCE_END.search(opening.partition("\n")[0]) or is_mostly_names(opening)
    before_colons = (part[-_MAX_HEADING_CHARACTERS:] for part in opening.split(":")[:-1])
    has_heading = ":" in opening and _HEADING.search(f"{':'.join(before_colons)}:", 1)
    return bool(has_heading) or is_mostly_names(opening[:_MAX_ENTRY_CHARACTERS])


def is_mostly_names(text: str) -> bool:
    initials = [word[0] for word in text.split()]
    names = sum(map(str.isupper, initials)) + sum(map(str.isdigit, initials))
    return len(initials) > 5 and names > len(initials) * _NAME_SHARE


def _before_prose(text: str, limit: int) -> FrontMatter | None:
    """Find where front matter ends, between its last affiliation and a run of plain words."""
    if not _AFFILIATION.search(text, 0, max(min(limit, 2 * _MAX_TITLE_CHARACTERS), 0)):
        return None
    words = list(_WORD.finditer(text, 0, limit))
    plain = [word[0].rstrip(",.").isalpha() and word[0].islower() for word in words]
    onset = next(
        (
            index
            for index, word in enumerate(words)
            if plain[index]
            and word[0] not in LINKS
            and sum(plain[index : index + _AHEAD]) > _PROSE_WORDS
            and word[0] != "presented"  # of a thesis, on its title page
        ),
        None,
    )
    if not onset:
        return None
    affiliations = list(_AFFILIATION.finditer(text, 0, words[onset].start()))
    if not affiliations or (_OPENER.match(f" {text[:20]}", 1) and not text[:8].isupper()):
        return None
    start, end = affiliations[-1].end(), words[onset].start()
    line = text.rfind("\n", start, end) + 1
    opener = _OPENER.search(text, start, end)
    capitals = [
        word.start() for word in words[:onset] if word[0][0].isupper() and word.start() > start
    ]
    cut = line or (opener.start() if opener else max(capitals, default=0))
    head = text[:cut]
    if not is_mostly_names(head) or text[cut].islower() or head.split()[-1] in LINKS:
        return None
    return FrontMatter(cut, is_sure=bool(line) or (opener is not None and head.count(",") > 1))


def cut_contents(text: str) -> str:
    """Cut off a table of contents that is joined to an abstract, as in "…ends.:1 Introduction"."""
    joint = _BEFORE_CONTENTS.search(text, _MIN_LEFT_CHARACTERS)
    return text[: joint.start()].rstrip() if joint and _ENTRY.search(text[joint.end() :]) else text


def is_table_of_contents(text: str) -> bool:
    if _CONTENTS.match(text):
        return True
    lines = text.split("\n")
    entries = len(lines) if all(line[:1].isupper() or line[:1].isdigit() for line in lines) else 0
    opening = text[: 2 * _MAX_ENTRY_CHARACTERS]
    if _MAY_BE_ENTRY.search(opening) and _ENTRY.search(opening):
        entries = max(entries, len(_ENTRY.findall(text)))
    if entries < max(_MIN_ENTRIES, len(text) / _MAX_ENTRY_CHARACTERS):
        return False
    listed = _ENTRY.sub("\n", text)
    first, *others = map(len, listed.strip().split("\n"))
    # An abstract may introduce a list, or end in one.
    if lines[0].endswith((".", ":")) and sum(map(str.islower, lines[0].split())) > _AHEAD:
        return bool(_ENTRY.search(lines[0]))
    has_prose = first > _MAX_ENTRY_CHARACTERS or max(others, default=0) > 2 * _MAX_ENTRY_CHARACTERS
    return not has_prose and entries >= 4 * len(_SENTENCE_END.findall(listed.replace("\n", "|")))
