"""The verdict on one reply to a request for a page: good, gone or failed.

The hard case is a wall: a challenge, a login or a consent page that comes with status 200. Walls'
wording differs by vendor and language, so they are known mostly by their shape. A wall describes
no work, leads almost nowhere, has nothing to read, and wants something done.
"""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from importlib.resources import files
from typing import Any, cast
from urllib.parse import parse_qsl, unquote, urlsplit

from lxml import etree

from kpcorpus.archived_pages import is_login_address, is_login_page, original_url
from kpcorpus.crawlers.http.failures import UnavailableError, WallError
from kpcorpus.crawlers.http.hosts import FOUND, GONE, is_transient
from kpcorpus.records import Capture

_PHRASES = tomllib.loads(files(__package__).joinpath("walls.toml").read_text("utf-8"))
_FEW_LINKS = 10  # a site's own pages have menus
_LITTLE_TEXT = 1_500  # characters
_SOME_DATA = 2_000  # characters of JSON, in which a page that is drawn by scripts has its content
_TEXT_PER_CONSENT_WORD = 500  # characters, at most, in a text that is about consent
_NOTICE_BYTES = 100  # at the most, in plain text or JSON
# A notice has at least so many words, if they are the same in each page, and if they vary a little.
_SAME_WORDS, _LIKE_WORDS = 3, 8
_SEARCH_FIELDS = ("q", "s", "query", "search")
_TYPED_FIELDS = ("", "text", "search", "email")
_UNSEEN = ("script", "style", "template", "svg")

_HTML = re.compile(
    rb"(?:\xef\xbb\xbf|\s|<\?.*?>|<!--.*?-->)*+<(?:!doctype html|html|head|body|title|meta|link"
    rb"|script|noscript|style|form|iframe|div|center|h1|p)[\s>/]",
    re.IGNORECASE | re.DOTALL,
)
# What a site says of a work alone. Some give every page a `DC.title`, or the `og:type` article.
# Each pattern opens with plain text, which makes the search of a lower-cased page quick.
_SCHOLARLY = (rb"citation_title", rb"eprints\.title", rb"dc(terms)?\.(subject|abstract)")
_JOURNALISTIC = (
    rb"""news_keywords["']?\s*(content|/?>)""",
    rb"""article:(tag|published_time)["'\s]""",
    rb'"@type"\s*:\s*\[?\s*"(\w*article|blogposting)"',
)
_WALL_ADDRESS = re.compile(r"(?i)[/.](?:[\w-]*consent|cookie-?wall|gdpr|captcha|challenge)\b")
_LABELS = re.compile(r"keyword|\btags?$|^dc(terms)?\.title")


@dataclass(frozen=True)
class Good:
    page: "Webpage | None"  # None if the site says that the stored capture is still current


@dataclass(frozen=True)
class Gone:
    page: "Webpage"  # a 404, or a notice that says as much
    is_loss: bool  # whether it would replace a good capture


@dataclass(frozen=True)
class Failed:
    error: UnavailableError


Verdict = Good | Gone | Failed


def verdict_on(
    page: "Webpage", stored: Capture | None, *, is_listed: bool, keeps_failing: bool
) -> Verdict:
    """Judge a reply by itself, and against the capture that it would replace."""
    reply = page.capture
    had_page = stored is not None and stored.status not in GONE
    if page.is_not_found:
        return Gone(page, is_loss=had_page)
    if reply.status not in FOUND:
        kind = UnavailableError if is_transient(reply) else WallError
        return Failed(kind(f"HTTP {reply.status}"))
    if page.wall:
        return Failed(WallError(f"the reply is {page.wall}"))
    if not (stored and had_page) or reply.body == stored.body:
        return Good(page)
    former = Webpage(stored)
    if not page.is_poorer_than(former):
        return Good(page)
    if (is_listed and page.says_gone(former)) or (keeps_failing and page.is_sites_notice(former)):
        return Gone(page, is_loss=True)
    return Failed(WallError("the reply lacks the page's content, as a wall or a notice does"))


class Content(IntEnum):
    """How surely a page has content. A notice can be plain text, and can even have keywords."""

    NONE = 0
    SHORT_DATA = 1
    KEYWORDS = 2
    WORK = 3  # the tags of a scholarly work or an article, or a longer file that is no HTML


@dataclass
class Webpage:
    """A capture with what can be told from it. It is parsed once, and only if need be."""

    capture: Capture
    may_redirect: bool = False  # whether any address may rightly have answered for its locator

    @property
    def is_not_found(self) -> bool:
        return self.capture.status in GONE

    @cached_property
    def content(self) -> Content:
        if self.is_not_found or not self.capture.body:
            return Content.NONE
        is_long_data = not self._is_html and len(self.capture.body) > _NOTICE_BYTES
        if is_long_data or self._describes_a_work:
            return Content.WORK
        if not self._is_html:
            return Content.SHORT_DATA
        return Content.KEYWORDS if self._outline.is_labelled else Content.NONE

    @cached_property
    def wall(self) -> str | None:
        """What kind of wall the page is, if it is one."""
        if self.evident_wall or not self._may_be_a_wall:
            return self.evident_wall
        page = self._outline
        if not page.is_bare or page.has_much_to_read:
            return None
        if page.forms or page.asks_password:
            return "a login page" if page.asks_password else "a consent page or a challenge"
        if page.is_slight and (page.tags & {"script", "iframe"} or "refresh" in page.metas):
            return "a challenge for browsers"
        return "a notice at another address" if page.is_slight and self._path_left else None

    @cached_property
    def evident_wall(self) -> str | None:
        """What kind of wall the page is by its words or its address, whatever its shape."""
        if not self._may_be_a_wall:
            return None
        page, path, url = self._outline, self._path_left, self.capture.url or ""
        is_led_to_login = path and (page.asks_password or is_login_address(url))
        if is_led_to_login or is_login_page(self.capture.body):
            return "a login page"
        is_empty = len(page.links) < _FEW_LINKS and not (page.is_labelled or page.has_much_to_read)
        if is_empty and self._has_marker:
            return "a wall against bots"
        asks = (page.forms or page.is_slight) and not ("article" in page.tags or page.is_labelled)
        if path and asks and _WALL_ADDRESS.search(url) and not _WALL_ADDRESS.search(path):
            return "a consent page or a challenge"
        arguments = parse_qsl(urlsplit(url).query) if path else ()
        if any(unquote(path) in unquote(way_back) for _, way_back in arguments):
            return "a login or consent page"
        return None

    @property
    def is_suspect(self) -> bool:
        """Whether the page is a wall, or as bare as an error page such as "Access denied"."""
        is_bare = self._may_be_a_wall and self._outline.is_bare and self._outline.is_slight
        return is_bare or self.wall is not None

    def is_like(self, other: "Webpage") -> bool:
        """Whether two pages without content may be the same notice."""
        words, others = self._words, other._words
        if words == others:
            return self.is_not_found or not self.capture.body or len(words) >= _SAME_WORDS
        most = max(len(words), len(others))
        return most >= _LIKE_WORDS and len(words & others) > 0.8 * most

    def is_poorer_than(self, former: "Webpage") -> bool:
        """Whether the page lacks the very content of the one that it would replace."""
        if self._is_scholarly:
            return False
        if not former._is_html:
            is_blank = not self.capture.body.strip()
            return bool(former.capture.body.strip()) and (self._is_html or is_blank)
        new, old = self._outline, former._outline
        if former._is_scholarly:  # an item keeps a title, whatever else it loses
            return not new.metas & {"dc.title", "dcterms.title"} or new.asks_password
        is_shrunk = len(old.text) > _LITTLE_TEXT / 5 and len(new.text) < len(old.text) / 2
        asks = bool(new.forms or new.asks_password or self._has_marker)
        if self._describes_a_work:  # a paywall may keep an article's tags, and its first lines
            return former._describes_a_work and is_shrunk and asks
        if former._describes_a_work or (old.is_labelled and not new.is_labelled):
            return new.share_of(old) < 0.9  # with its text, it has only been redesigned
        return is_shrunk and (asks or not new.is_labelled) and new.share_of(old) < 0.3

    def says_gone(self, former: "Webpage") -> bool:
        """Whether a poorer page says what a 404 would, in words that the former did not have."""
        new, old = self._outline.text.lower(), former._outline.text.lower()
        says_so = any(phrase in new and phrase not in old for phrase in _PHRASES["gone"])
        return says_so and self._is_notice(former)

    def is_sites_notice(self, former: "Webpage") -> bool:
        """Whether a poorer page is the site's own, as a withdrawal in any language would be."""
        has_menus = len(self._outline.links & former._outline.links) >= _FEW_LINKS
        return self.capture.url == former.capture.url and has_menus and self._is_notice(former)

    def _is_notice(self, former: "Webpage") -> bool:
        """True if a page is a notice: unlike a wall, it asks no more than the former page did."""
        new, old = self._outline, former._outline
        asks = (new.asks_password and not old.asks_password) or new.forms > old.forms
        is_marked = self._has_marker and not former._has_marker
        return not (asks or is_marked or self._describes_a_work)

    @property
    def _may_be_a_wall(self) -> bool:
        return self._is_html and not self._describes_a_work

    @property
    def _words(self) -> frozenset[str]:
        return frozenset() if self.is_not_found else self._outline.words

    @property
    def _has_marker(self) -> bool:
        return has_wall_marker(self.capture.body)

    @property
    def _path_left(self) -> str:
        """The path that was asked for, if a redirect has led away from it."""
        url, asked = self.capture.url, urlsplit(original_url(self.capture.locator)).path.rstrip("/")
        has_left = url and not self.may_redirect and asked != urlsplit(url).path.rstrip("/")
        return asked if has_left else ""

    @cached_property
    def _outline(self) -> "_Outline":
        return _Outline(self.capture.body if self._is_html else b"")

    @cached_property
    def _is_html(self) -> bool:
        return _HTML.match(self.capture.body) is not None

    @cached_property
    def _is_scholarly(self) -> bool:
        return _has_any(self.capture.body, _SCHOLARLY)

    @cached_property
    def _describes_a_work(self) -> bool:
        return self._is_scholarly or _has_any(self.capture.body, _JOURNALISTIC)


def has_wall_marker(body: bytes) -> bool:
    """Whether a page has the words or the script of a well-known wall."""
    source = body.decode(errors="replace").lower()
    return any(marker in source for marker in _PHRASES["markers"])


def _has_any(body: bytes, patterns: tuple[bytes, ...]) -> bool:
    source = body.lower()
    return any(re.search(pattern, source) for pattern in patterns)


@dataclass
class _Form:
    is_posted: bool
    is_typed_in: bool = False
    is_search: bool = False


class _Outline:
    """What an HTML page shows and asks for. It is the target of lxml's parser: there is no tree."""

    def __init__(self, html: bytes) -> None:
        self.links: set[str] = set()
        self.tags: set[str] = set()
        self.metas: set[str] = set()
        self.asks_password = False
        self.data_characters = 0
        self._pieces: list[str] = []
        self._unseen: tuple[str, str] | None = None  # the open element that is not shown; its type
        self._forms: list[_Form] = []
        if html:
            etree.fromstring(html, etree.HTMLParser(huge_tree=True, target=cast("Any", self)))
        self.text = " ".join(" ".join(self._pieces).split())
        self.words = frozenset(re.findall(r"\w+", self.text.lower()))

    @property
    def forms(self) -> int:
        """The number of forms other than search boxes. A button alone counts as one."""
        others = sum(not form.is_search for form in self._forms)
        return others if self._forms else "button" in self.tags

    @property
    def has_much_to_read(self) -> bool:
        """Whether the page has a long text, other than one on cookies with a choice to make."""
        if len(self.text) <= _LITTLE_TEXT:
            return False
        offers_choice = self.forms > sum(f.is_typed_in and not f.is_search for f in self._forms)
        consent_words = sum(map(self.text.lower().count, _PHRASES["consent"]))
        return not offers_choice or consent_words * _TEXT_PER_CONSENT_WORD < len(self.text)

    @property
    def is_bare(self) -> bool:
        """Whether the page has none of the menus and tags that a site puts around its content."""
        return len(self.links) < _FEW_LINKS and not self.is_labelled and "article" not in self.tags

    @property
    def is_slight(self) -> bool:
        return len(self.text) <= _LITTLE_TEXT and self.data_characters <= _SOME_DATA

    @property
    def is_labelled(self) -> bool:
        """Whether the page has keywords, tags or a Dublin Core title."""
        return any(map(_LABELS.search, self.metas))

    def share_of(self, other: "_Outline") -> float:
        """Measure the share of another page's words that this one has."""
        return len(self.words & other.words) / max(len(other.words), 1)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.tags.add(tag)
        kind = attributes.get("type", "").lower()
        if tag in _UNSEEN and not self._unseen:
            self._unseen = tag, kind
        elif tag == "a" and (address := attributes.get("href", "#")).partition("#")[0]:
            self.links.add(address)
            if "tag" in attributes.get("rel", ""):
                self.metas.add("tag")
        elif tag == "meta":
            names = (attributes.get(name, "") for name in ("name", "property", "http-equiv"))
            self.metas.update(map(str.lower, names))
        elif tag == "form":
            self._forms.append(_Form(is_posted=attributes.get("method", "").lower() == "post"))
        elif tag == "input" and kind == "password":
            self.asks_password = True
        elif tag in ("input", "textarea") and kind in _TYPED_FIELDS and self._forms:
            form = self._forms[-1]
            is_named_so = kind == "search" or attributes.get("name") in _SEARCH_FIELDS
            form.is_typed_in = True
            form.is_search |= is_named_so or not form.is_posted

    def end(self, tag: str) -> None:
        if self._unseen and tag == self._unseen[0]:
            self._unseen = None

    def data(self, text: str) -> None:
        if not self._unseen:
            self._pieces.append(text)
        elif self._unseen[1] == "application/json":
            self.data_characters += len(text)

    def close(self) -> None:
        """Do nothing: lxml requires this method of a parser's target."""
