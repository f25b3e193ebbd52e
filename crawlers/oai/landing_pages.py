"""Landing pages, for repositories that keep the authors' keywords out of their records.

A page's bibliographic meta tags are stored with its record, in the protocol's place for what is
known `about` one. So a record is still one capture, and the rest of the page changes nothing.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, Self, cast
from urllib.parse import urlsplit

from lxml import etree
from w3lib.encoding import html_to_unicode

from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.hosts import FOUND, GONE
from kpcorpus.crawlers.oai.endpoint import Endpoint
from kpcorpus.oai.replies import LANDING_PAGE, Item
from kpcorpus.oai.strict_xml import Element, allowed
from kpcorpus.records import Capture, Drop, Reason

PAGES_SAMPLED = 8  # many depositors give no keywords

_BIBLIOGRAPHIC = re.compile(r"(eprints|dc|dcterms)\.|(bepress_)?citation_|keywords$", re.IGNORECASE)
_AUTHORS_KEYWORDS = ("eprints.keywords", "citation_keywords", "citation_keyword")
_ATTRIBUTES = ("name", "content", "scheme", "lang")
_PAGE_SUFFIXES = ("", ".html", ".htm", ".php")


@dataclass(frozen=True)
class LandingPage:
    address: str
    capture: Capture
    tags: list[dict[str, str]]

    @classmethod
    async def of(cls, item: Item, endpoint: Endpoint) -> Self:
        if (address := _address(item, endpoint.url)) is None:
            raise RefusedError("the record gives no address of its own")
        capture = await endpoint.web.fetch(address, found_at=endpoint.url)
        if capture.status in GONE:
            raise RefusedError(f"{address} answers HTTP {capture.status}", Reason.ERROR_PAGE)
        if capture.status not in FOUND:
            raise UnavailableError(f"{address} answers HTTP {capture.status}")
        if not (tags := _meta_tags(capture)):  # as a wall or a login page has none
            raise UnavailableError(f"{address} has no bibliographic meta tags")
        return cls(address, capture, tags)

    def stored_with(self, item: Item) -> Capture:
        record = deepcopy(cast("Element", item.element))
        record.tail = None
        page = etree.Element(LANDING_PAGE, url=allowed(self.address))
        page.extend(etree.Element("meta", tag) for tag in self.tags)
        # lxml would put an element with no namespace into its parent's.
        about = etree.fromstring(b'<about xmlns="">%b</about>' % etree.tostring(page))
        record.append(about)
        body = etree.tostring(record, encoding="utf-8")
        return Capture(item.locator, body, self.capture.captured_at, harvested=True)


def _address(item: Item, endpoint: str) -> str | None:
    """Find a record's landing page: one that ends as its identifier, or else on the same host."""
    addresses = [
        text
        for text in _texts(item, "identifier", "url", "relation", "field")
        if re.fullmatch(r"https?://[\w.:-]+/\S+", text)
    ]
    ending = "/" + re.split("[:/]", item.locator)[-1]
    own = [each for each in addresses if each.rstrip("/").endswith(ending)]
    pages = [
        each
        for each in addresses
        if _is_beside(each, endpoint)
        and PurePosixPath(urlsplit(each).path).suffix in _PAGE_SUFFIXES
    ]
    return min(own or pages, key=lambda each: not _is_beside(each, endpoint), default=None)


async def have_more_keywords(items: Iterable[Item], endpoint: Endpoint) -> bool:
    """Whether one of the first few pages has keywords that its record lacks."""
    url = endpoint.url
    local = (item for item in items if _is_beside(_address(item, url) or "", url))
    for item in islice(local, PAGES_SAMPLED):
        with suppress(RefusedError, UnavailableError):
            page = await LandingPage.of(item, endpoint)
            found = [
                tag["content"] for tag in page.tags if tag["name"].lower() in _AUTHORS_KEYWORDS
            ]
            recorded = _words(_texts(item, "subject", "topic", "type", "field", "subfield"))
            if found:
                return bool(_words(found) - recorded)
    return False


def _texts(item: Item, *names: str) -> list[str]:
    if isinstance(item.metadata, Drop):
        return []
    elements = item.metadata.iter(*(f"{{*}}{name}" for name in names))
    return [(element.text or "").strip() for element in elements]


def _words(texts: Iterable[str]) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts).casefold()))


def _is_beside(address: str, endpoint: str) -> bool:
    return urlsplit(address).hostname == urlsplit(endpoint).hostname


def _meta_tags(capture: Capture) -> list[dict[str, str]]:
    text = html_to_unicode(capture.header("Content-Type"), capture.body)[1]
    reader = _MetaTags()
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, target=cast("Any", reader))
    etree.fromstring(text.encode(errors="ignore") or b" ", parser)
    return reader.tags


class _MetaTags:
    """A target for lxml's parser that collects bibliographic meta tags, and builds no tree."""

    def __init__(self) -> None:
        self.tags: list[dict[str, str]] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        name = attributes.get("name", "").strip()
        if tag == "meta" and _BIBLIOGRAPHIC.match(name) and attributes.get("content", "").strip():
            found = {"lang": attributes.get("xml:lang"), **attributes, "name": name}
            self.tags.append(
                {key: allowed(value) for key in _ATTRIBUTES if (value := found.get(key))}
            )

    def close(self) -> None:
        """Do nothing: lxml requires this method of a parser's target."""
