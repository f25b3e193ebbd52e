"""The New York Times' keyword tags, whose format has changed four times."""

import re
from collections.abc import Mapping

from kpcorpus.builders.parsers.news.page import Page, plain_text, unescaped
from kpcorpus.records import Subject

_INDEX_TAGS = ("des", "per", "org", "geo")  # these keep their commas, and separate with ";"
_COMMA = re.compile(r",(?![^()]{0,200}\))")  # but not that of "Capitol (Jan, 2021)"
_BARE_COMMA = re.compile(_COMMA.pattern + "(?! )")
_LOST_COMMA = re.compile(r"(?<=\S)  (?=\S)")  # "Obama  Barack"
_INTERNAL_LABEL = re.compile(r"(?>\S*([a-z][A-Z]|_))\S*+")  # "GoogleMaps"


def subjects_of(page: Page) -> list[Subject]:
    """From `news_keywords`, else `keywords`, else the index tags."""
    terms = map(str.strip, plain_text(";".join(page.metas(*_INDEX_TAGS))).split(";"))
    index = {plain_text(term.replace(",", " ")): term for term in terms if term}
    keywords = _entries(_tag(page, "keywords"), _COMMA)
    if index:
        keywords = [word for word in keywords if not _is_internal(word.strip(), index)]
    entries = _news_entries(page, len(keywords)) or keywords or list(index.values())
    return [_subject(entry, index) for entry in entries]


def _news_entries(page: Page, keyword_count: int) -> list[str]:
    """In 2014 and 2015 ";" separated keyphrases. Before and since, it joins variants."""
    tag = _tag(page, "news_keywords")
    if ";" in tag and not _BARE_COMMA.search(tag) and keyword_count > 1:
        return _entries(tag, re.compile(";"))
    return _entries(tag, _COMMA)


def _tag(page: Page, name: str) -> str:
    return unescaped(next(iter(page.metas(name)), ""))


def _entries(tag: str, separator: re.Pattern[str]) -> list[str]:
    entries = separator.split(tag)
    return [entry for entry in entries if plain_text(entry.replace(";", " ")) not in ("", "null")]


def _is_internal(keyword: str, index: Mapping[str, str]) -> bool:
    return keyword not in index and _INTERNAL_LABEL.fullmatch(keyword) is not None


def _subject(entry: str, index: Mapping[str, str]) -> Subject:
    first, *others = (form.strip() for form in entry.split(";") if plain_text(form))
    listed = plain_text(first)
    value = index.get(listed) or plain_text(_LOST_COMMA.sub(", ", first))
    return Subject(
        value,
        role="keyword",
        variants=tuple(plain_text(form) for form in others if form != "null"),
        without_commas=listed if listed != value else None,
    )
