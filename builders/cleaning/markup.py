"""Removing HTML and JATS tags from a text, except those that the text is about.

Escaping does not tell the two apart, since repositories escape markup and prose alike.
"""

import re
from collections import defaultdict

from kpcorpus.text.characters import superscript

# Only known tags with well-formed attributes, so that "a<b and c>d" and "<T>" stay.
_BLOCKS = "p|br|div|h[1-6]|li|[uod]l|d[dt]|t[rdh]|table|tbody|thead|blockquote|pre|hr|title|sec"
_INLINES = (
    "a|b|i|u|em|strong|span|font|su[bp]|inf|small|big|tt|code|cite|img|italic|bold|underline|sc"
    "|scp|center|html|body|abstract|math|inline-formula|tex-math|ext-link|[a-z][a-z0-9]{0,7}:[a-z-]+"
)
_ATTRIBUTES = r"""(?:\s++[\w:-]++\s*+=\s*+(?:"[^"<>]*+"|'[^'<>]*+'|[^\s<>]++))*+"""
_TAG = re.compile(
    rf"</?(?P<name>(?P<block>(?:jats:|o:)?(?:{_BLOCKS}))|{_INLINES}){_ATTRIBUTES}\s*+/?>"
    r"|<(?:style|script)\b[^<>]*+>[^<]*+</(?:style|script)>|<![-\[][^<>]*+>",
    re.IGNORECASE,
)
_NEEDS_NO_END_TAG = {"p", "br", "hr", "li", "dd", "dt", "tr", "td", "th"}
_EXPONENT = re.compile(r"<(?:jats:)?sup>([-−+0-9]+)</(?:jats:)?sup>", re.IGNORECASE)

_UNSPACED_TAG = "标签|標籤|タグ|要素|태그"
_BEFORE_WORD = re.compile(r"(?<![^\s(\[\"'`‘’“«/,;-])")
_AFTER_WORD = re.compile(r"s?(?![^\s)\]\"'`’”»/,;:.!?-])")
_SENTENCE_START = re.compile(r"(?:^|[.!?\n][\"”»)]?)\s*\Z")
_TAG_NOUN = re.compile(r"[ -](?:tags?|[eé]l[eé]ment\w{0,2})\b", re.IGNORECASE)
_TALK_OF_TAGS = re.compile(
    r"(?<![\w<.:/])(?:tags?|balises?|etiquetas?|тег\w*|x?html5?|xml|markup|line breaks?)(?![\w>=])"
    rf"|> [eé]l[eé]ment|[eé]l[eé]ment\w{{0,2}} <|{_UNSPACED_TAG}",
    re.IGNORECASE,
)
_NEARBY = 60  # characters


def remove_markup(text: str) -> str:
    """Remove a text's tags. Pairs go first, so that a lone tag is judged by the words around it."""
    if "<" not in text or _is_one_tag(text):
        return text
    text = _EXPONENT.sub(lambda exponent: superscript(exponent[1]), text)
    text = _without(text, _paired(text))
    tags = list(_TAG.finditer(text))
    if _is_one_tag(text.strip()) and _name(tags[0]) not in _NEEDS_NO_END_TAG:
        return text
    in_use = {_name(tag) for tag in tags if not _stands_as_word(tag)} | _NEEDS_NO_END_TAG
    names_tags = any(_is_bare(tag) and _name(tag) not in in_use for tag in tags)
    return _without(text, {tag.start() for tag in tags if not _is_mention(tag, names_tags)})


def _without(text: str, starts: set[int]) -> str:
    return _TAG.sub(
        lambda tag: "\n" * bool(tag["block"]) if tag.start() in starts else tag[0], text
    )


def _paired(text: str) -> set[int]:
    """Find where paired tags start. In "<p>The <p> element</p>" they are the outer two."""
    starts: set[int] = set()
    unclosed: defaultdict[tuple[str, bool], list[re.Match[str]]] = defaultdict(list)
    for tag in _TAG.finditer(text):
        if not tag[0].startswith("</"):
            unclosed[_name(tag), _stands_as_word(tag)].append(tag)
        elif openings := unclosed[_name(tag), False] or unclosed[_name(tag), True]:
            pair = openings.pop(), tag
            if not (all(map(_stands_as_word, pair)) and _are_discussed(*pair)):
                starts.update(one.start() for one in pair)
    return starts


def _is_mention(tag: re.Match[str], text_names_tags: bool) -> bool:
    """True if a lone tag is one that the text speaks of, and so is no markup."""
    return _stands_as_word(tag) and (
        (text_names_tags and _is_bare(tag)) or _are_discussed(tag, tag)
    )


def _is_one_tag(text: str) -> bool:
    """True if a text is just one bare tag, as a keyphrase can be."""
    tag = _TAG.fullmatch(text)
    return tag is not None and _is_bare(tag)


def _is_bare(tag: re.Match[str]) -> bool:
    return tag[0] == f"<{tag['name']}>"


def _stands_as_word(tag: re.Match[str]) -> bool:
    """True if a tag is used as a word, as in "the <b> element" and not in "<b>bold"."""
    text, (start, end) = tag.string, tag.span()
    if re.match(_UNSPACED_TAG, text[end : end + 2]):
        return True
    if not _BEFORE_WORD.match(text, start) or not _AFTER_WORD.match(text, end):
        return False
    following = text[end : end + 3].lstrip(" ")[:1]
    goes_on = following.islower() or following in (",", ";", ":", "-", "`", "”", '"')
    return goes_on or not _SENTENCE_START.search(text, max(start - 4, 0), start)


def _are_discussed(first: re.Match[str], last: re.Match[str]) -> bool:
    text, start, end = first.string, first.start(), last.end()
    before = _TALK_OF_TAGS.search(text, max(start - _NEARBY, 0), start + 1)
    after = _TALK_OF_TAGS.search(text, end, end + _NEARBY)
    return bool(before or after or _TAG_NOUN.match(text, first.end()))


def _name(tag: re.Match[str]) -> str:
    return (tag["name"] or "").lower()
