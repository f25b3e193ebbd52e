"""What stands around an abstract: its heading, a closing address, and lists of its keywords."""

import re

from kpcorpus.builders.cleaning.packed_lists import split_known_list
from kpcorpus.builders.cleaning.patterns import ABSTRACTS, KEYWORD_LABELS

_WORD = rf"(?i:(?:{ABSTRACTS['heading_qualifiers']} )?{ABSTRACTS['headings']})(?![a-zà-ÿ])"
_QUALIFIER = rf"(?i: {ABSTRACTS['heading_qualifiers']}\b)| \(\w{{2,15}}\)"
_HEADING = re.compile(
    rf"[\W_]{{0,4}}{_WORD}(?: ?[/|] ?{_WORD})?(?:{_QUALIFIER})?"
    r"(?:(?P<marked> ?[:：.\]】*]+\s?| ?[–—]\s?| ?-\s|(?: \d)?\n|$)| ?)"
)
_TERM = re.compile(ABSTRACTS["terms_like_headings"], re.IGNORECASE)
_CLOSING = re.compile(rf"[.!?)”\n]\s?{ABSTRACTS['closings']}\Z", re.DOTALL)
_NOTICE_CHARACTERS = 420
_WORD_ALONE = re.compile(
    rf"(?!(?i:{ABSTRACTS['sections']})\b)[^\W\d]{{2,16}}\n(?=[^\Wa-zà-ÿа-я].{{40}})"
)
_DIVIDER = re.compile(r"(?:[/|:*_=-]++\s)*+")  # left over from between two languages

_ANY_CASE = f"(?i:{ABSTRACTS['keyword_labels']})"
_CAPITALISED = "|".join(f"{label[0].upper()}(?i:{label[1:]})" for label in KEYWORD_LABELS)
# In the middle of a sentence, "…with these keywords: …" describes a search and stays.
_LABEL = re.compile(
    rf"(?:{_CAPITALISED}|\n{_ANY_CASE}|\. ?{_ANY_CASE})(?: {_ANY_CASE})?"
    r"(?:(?P<marked> ?[:：;.\]】–—-]+\s?|\n|$)| )"
)
_STRETCH = re.compile(r".+?(?:\n|(?<=[\w)]{3}\.) |。|$)")  # a line or a sentence
_SEPARATOR = re.compile(r"[,;，；、·•|]| [-–—/] ")
_MAX_LABEL_CHARACTERS, _CLOSING_CHARACTERS, _MAX_LIST_CHARACTERS = 30, 400, 1500
_USUAL_ITEM_WORDS, _LONG_ITEM_WORDS = 4, 12  # on average


def cut_heading(text: str) -> str:
    unknown = _WORD_ALONE.match(text)  # on its line, as a heading in any language is
    start = _after_divider(text, unknown.end() if unknown else 0)
    while (heading := _HEADING.match(text, start)) and _stands_apart(heading):
        start = _after_divider(text, heading.end())
    return text[start:]


def cut_closing(text: str) -> str:
    closing = _CLOSING.search(text, max(len(text) - _NOTICE_CHARACTERS, 0))
    return text[: closing.start() + 1].rstrip() if closing else text


def _after_divider(text: str, start: int) -> int:
    divider = _DIVIDER.match(text, start)
    return divider.end() if divider else start


def _stands_apart(heading: re.Match[str]) -> bool:
    """True if a word is a heading, as in "Abstract The aim is…" and not "Abstract algebra is…"."""
    if heading["marked"] is not None:
        return True
    following = heading.string[heading.end() : heading.end() + 2]
    # Where all is in capitals, as in "ABSTRACTION" or "SUMMARY OF", they mark nothing.
    is_all_capitals = heading[0].isupper() and following.isalpha() and following.isupper()
    opens_sentence = following[:1].isupper() and not is_all_capitals
    return opens_sentence and not _TERM.match(heading.string, heading.start())


def cut_keyword_lists(text: str) -> tuple[str, list[str]]:
    """Cut the lists of keywords out of a text, and give what is left and the keywords."""
    labels = list(_LABEL.finditer(text)) if _may_hold_list(text) else []
    kept: list[str] = []
    found: list[str] = []
    position = 0
    for label, following in zip(labels, [*labels[1:], None], strict=False):
        limit = min(
            _start(following) if following else len(text), label.end() + _MAX_LIST_CHARACTERS
        )
        keywords = _list_in(text[label.end() : limit], marked=label["marked"] is not None)
        if keywords or label.end() >= len(text):
            before = text[position : _start(label)]
            kept.append(before.rstrip(" \n([【*"))
            closing = " \n.)" if before.endswith("(") else " \n"
            found += split_known_list(keywords.rstrip(closing))
            position = label.end() + len(keywords)
    if not kept:
        return text, []
    return "\n".join(filter(None, [*kept, text[position:].strip()])), found


def _may_hold_list(text: str) -> bool:
    """Look for a list's label only before colons and near the end, which saves most of the time."""
    places = [part[-_MAX_LABEL_CHARACTERS:] for part in text.split(":")[:-1]]
    return "：" in text or bool(_LABEL.search(":".join([*places, text[-_CLOSING_CHARACTERS:]])))


def _start(label: re.Match[str]) -> int:
    return label.start() + label[0].startswith(".")


def _list_in(text: str, marked: bool) -> str:
    """Give the list of keywords that opens a text. It may be wrapped, and prose may follow it."""
    end, previous = 0, ""
    for stretch in _STRETCH.finditer(text):
        current = stretch[0].strip()
        if not (_goes_on(previous, current) if end else _opens_list(current, marked)):
            break
        end, previous = stretch.end(), current
    return text[:end]


def _opens_list(stretch: str, marked: bool) -> bool:
    if marked:
        return _words_per_item(stretch) <= _LONG_ITEM_WORDS
    return _words_per_item(stretch) <= _USUAL_ITEM_WORDS and len(_SEPARATOR.findall(stretch)) >= 2


def _goes_on(previous: str, stretch: str) -> bool:
    is_closed = previous.endswith(".") and not stretch[:1].islower()
    if _HEADING.fullmatch(stretch) or (is_closed and _SEPARATOR.search(previous)):
        return False
    is_wrapped = not is_closed and stretch[:1].islower()
    return _words_per_item(stretch) <= (_LONG_ITEM_WORDS if is_wrapped else _USUAL_ITEM_WORDS)


def _words_per_item(stretch: str) -> float:
    return len(stretch.split()) / max(len(list(filter(None, _SEPARATOR.split(stretch)))), 1)
