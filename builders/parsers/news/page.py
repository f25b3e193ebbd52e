"""A news page, parsed once: its elements, its metadata and its canonical URL."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self, cast
from unicodedata import normalize
from urllib.parse import urldefrag, urljoin, urlsplit

from lxml import etree
from lxml.cssselect import CSSSelector
from lxml.html import HtmlElement

from kpcorpus.archived_pages import original_url, without_default_port
from kpcorpus.builders.parsers.html import html_tree, page_text
from kpcorpus.records import Capture, Drop, Reason

LINKED_DATA = './/script[@type="application/ld+json"]'
ARTICLE_TYPES = "Article|Posting"
UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]")  # a letter of a script without spaces

# What the Wayback Machine adds to a page that is saved from a browser.
_TOOLBAR_START = b"<!-- BEGIN WAYBACK TOOLBAR INSERT -->"
_TOOLBAR_END = b"<!-- END WAYBACK TOOLBAR INSERT -->"
# Browsers read on after a stray one, as an advertisement leaves it. lxml does not.
_END_OF_PAGE = re.compile(rb"</(?:body|html|BODY|HTML)>")
_ONE_ELEMENT_CLASS = etree.ElementDefaultClassLookup(HtmlElement)  # quicker than one for each tag
_PLAYED_URL = re.compile(rb'__wm\.wombat\("([^"]+)"')
_NO_WORD = re.compile(r"\W+")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TRAILING_COMMA = re.compile(r",\s*(?=[\]}])")


@dataclass(frozen=True)
class Page:
    """A parsed news page. All parsers share its tree, so none may change that in `accepts`."""

    source: bytes  # as UTF-8
    root: HtmlElement
    fetched_url: str | None
    listed_keywords: tuple[str, ...] = ()  # those that its feed or sitemap gave it

    @classmethod
    def of(cls, capture: Capture) -> Self | Drop:
        source = _END_OF_PAGE.sub(b"", _without_toolbar(page_text(capture).encode()))
        parser = etree.HTMLParser(
            encoding="utf-8", remove_comments=True, collect_ids=False, huge_tree=True
        )
        parser.set_element_class_lookup(_ONE_ELEMENT_CLASS)
        if isinstance(root := html_tree(source, parser), Drop):
            return root
        if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
            return Drop(Reason.UNREADABLE, "its elements are nested too deeply to be read whole")
        return cls(source, cast("HtmlElement", root), capture.url, capture.listed_keywords)

    def select(self, selector: str) -> list[HtmlElement]:
        """Find the elements that a CSS selector matches, in the page's order."""
        return css(selector)(self.root)

    def texts(self, selector: str) -> list[str]:
        return list(filter(None, map(text_in, self.select(selector))))

    def metas(self, *names: str) -> list[str]:
        """List the contents of all `<meta>` tags with these names, with their spaces kept."""
        return [content for name in names for content in self.all_metas.get(name, ())]

    def meta(self, *names: str) -> str | None:
        """Give the text of the first of these `<meta>` tags that has any."""
        return next(map(plain_text, self.metas(*names)), None)

    @property
    def title(self) -> str:
        return plain_text(self.root.findtext(".//title") or "")

    @cached_property
    def headings(self) -> list[str]:
        return list(filter(None, map(text_in, self.root.iter("h1"))))

    @property
    def language(self) -> str | None:
        return self.root.get("lang") or self.root.get("xml:lang")

    @cached_property
    def url(self) -> str | None:
        """Give the address that the page declares as its own."""
        urls = map(self.absolute, self._declared_urls())
        # Some sites name their front page as the canonical URL of every article.
        return next((url for url in urls if url and _has_path(url)), None)

    @cached_property
    def address(self) -> str:
        """Give the canonical URL, else the one that was fetched, else an empty string."""
        return self.url or self.absolute(self.fetched_url or "") or ""

    @cached_property
    def host(self) -> str:
        return urlsplit(self.address).hostname or ""

    def is_on(self, domain: str) -> bool:
        """True if the page's address is in this domain or a subdomain."""
        return f".{self.host}".endswith(f".{domain}")

    def links(self, relation: str) -> list[str]:
        return [address for kind, address in self._links if kind == relation]

    @cached_property
    def _links(self) -> list[tuple[str, str]]:
        return [(tag.get("rel", "").lower(), tag.get("href", "")) for tag in self.root.iter("link")]

    def absolute(self, link: str) -> str | None:
        """Resolve a link to a web address outside any archive, or to None if it is none."""
        try:
            url = urljoin(original_url(self.fetched_url or ""), original_url(link.strip()))
            parts = urlsplit(url)
        except ValueError:
            return None
        if not link.strip() or parts.scheme not in ("http", "https") or not parts.hostname:
            return None
        return without_default_port(urldefrag(url).url)

    @cached_property
    def linked_data(self) -> dict[str, Any]:
        """Give the page's JSON-LD description of its article."""
        return next(iter(self.linked_items(ARTICLE_TYPES)), {})

    @cached_property
    def own_articles(self) -> list[dict[str, Any]]:
        """List all JSON-LD descriptions of the page's article, since each plug-in may add one."""
        own = (None, self.linked_data.get("headline"))
        return [item for item in self.linked_items(ARTICLE_TYPES) if item.get("headline") in own]

    def linked_items(self, types: str = "") -> list[dict[str, Any]]:
        """List the things in the page's JSON-LD whose type has a match of the pattern `types`."""
        return [item for item in self._all_items if re.search(types, str(item.get("@type")))]

    @cached_property
    def outer_items(self) -> list[dict[str, Any]]:
        scripts = self.root.iterfind(LINKED_DATA)
        return [item for script in scripts for item in _json_items(script.text or "")]

    @cached_property
    def _all_items(self) -> list[dict[str, Any]]:
        entities = (item.get("mainEntity") for item in self.outer_items)
        return self.outer_items + [entity for entity in entities if isinstance(entity, dict)]

    def _declared_urls(self) -> Iterator[str]:
        yield from self.links("canonical")
        yield from self.metas("og:url")
        yield from (url.decode() for url in _PLAYED_URL.findall(self.source))

    @cached_property
    def all_metas(self) -> dict[str, list[str]]:
        contents = defaultdict(list)
        for tag in self.root.iter("meta"):
            if content := tag.get("content", "").strip():
                for name in {tag.get("name"), tag.get("property"), tag.get("itemprop")}:
                    if name:
                        contents[name.lower()].append(content)
        return contents


@cache
def css(selector: str) -> CSSSelector:
    return CSSSelector(selector, translator="html")


def text_in(element: HtmlElement) -> str:
    return " ".join((element.text_content() if len(element) else element.text or "").split())


def plain_text(value: str) -> str:
    return " ".join(unescaped(value).split())


def squeezed(text: str) -> str:
    """Reduce a text to its letters and digits, in no letter case."""
    return _NO_WORD.sub("", normalize("NFC", text.casefold()))


def unescaped(value: str) -> str:
    """Decode the entities that are left in a value, since sites often escape metadata twice."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), value)


def _without_toolbar(source: bytes) -> bytes:
    before, _, rest = source.partition(_TOOLBAR_START)
    _, end, after = rest.partition(_TOOLBAR_END)
    return before + after if end else source


def _has_path(url: str) -> bool:
    parts = urlsplit(url)
    return bool(parts.path.strip("/") or parts.query)


def _json_items(script: str) -> Iterator[dict[str, Any]]:
    try:
        data = json.loads(_TRAILING_COMMA.sub("", script), strict=False)
        if _SURROGATE.search(script):  # a text that is cut within an emoji keeps half of it
            data = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="ignore"))
    except (ValueError, RecursionError):
        return
    for item in data if isinstance(data, list) else [data]:
        graph = item.get("@graph", [item]) if isinstance(item, dict) else None
        if isinstance(graph, list):
            yield from (node for node in graph if isinstance(node, dict))
