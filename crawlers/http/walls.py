"""Walls: challenges, login and consent pages, which come with status 200 in place of a page.

Their wording differs by vendor and language, so they are known mostly by their shape. A wall
describes no work, leads almost nowhere, has nothing to read, and wants something done.
"""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, cast
from urllib.parse import parse_qsl, unquote, urlsplit

from lxml import etree

from kpcorpus.archived_pages import is_login_address, is_login_page, original_url
from kpcorpus.crawlers.http.failures import WallError
from kpcorpus.records import Capture

_PHRASES = tomllib.loads(files(__package__).joinpath("walls.toml").read_text("utf-8"))
_FEW_LINKS = 10  # a site's own pages have menus
_LITTLE_TEXT = 1_500  # characters
_SOME_DATA = 2_000  # characters of JSON, in which a page that is drawn by scripts has its content
_TEXT_PER_CONSENT_WORD = 500  # characters, at most, in a text that is about consent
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


@dataclass
class _Form:
    is_posted: bool
    is_typed_in: bool = False
    is_search: bool = False


class Outline:
    """What an HTML page shows and asks for. It is the target of lxml's parser: there is no tree."""

    def __init__(self, page: Capture) -> None:
        self.links: set[str] = set()
        self.tags: set[str] = set()
        self.metas: set[str] = set()
        self.asks_password = False
        self.data_characters = 0
        self._pieces: list[str] = []
        self._unseen: tuple[str, str] | None = None  # the open element that is not shown; its type
        self._forms: list[_Form] = []
        if is_html(page):
            parser = etree.HTMLParser(huge_tree=True, target=cast("Any", self))
            etree.fromstring(page.body, parser)
        self.text = " ".join(" ".join(self._pieces).split())
        self.words = frozenset(re.findall(r"\w+", self.text.lower()))

    @property
    def forms(self) -> int:
        """Other than search boxes. A button alone counts as one."""
        others = sum(not form.is_search for form in self._forms)
        return others if self._forms else "button" in self.tags

    @property
    def has_much_to_read(self) -> bool:
        """Whether it has a long text, other than one on cookies with a choice to make."""
        if len(self.text) <= _LITTLE_TEXT:
            return False
        offers_choice = self.forms > sum(f.is_typed_in and not f.is_search for f in self._forms)
        consent_words = sum(map(self.text.lower().count, _PHRASES["consent"]))
        return not offers_choice or consent_words * _TEXT_PER_CONSENT_WORD < len(self.text)

    @property
    def is_bare(self) -> bool:
        """Whether it has none of what a site puts around its content."""
        return len(self.links) < _FEW_LINKS and not self.is_labelled and "article" not in self.tags

    @property
    def is_slight(self) -> bool:
        return len(self.text) <= _LITTLE_TEXT and self.data_characters <= _SOME_DATA

    @property
    def is_labelled(self) -> bool:
        return any(map(_LABELS.search, self.metas))

    def share_of(self, other: "Outline") -> float:
        """How many of the other's words this page has, from 0 to 1."""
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
        """lxml requires it."""


def is_html(reply: Capture) -> bool:
    return _HTML.match(reply.body) is not None


def describes_a_work(reply: Capture) -> bool:
    return _has_any(reply, _SCHOLARLY + _JOURNALISTIC)


def _has_any(reply: Capture, patterns: tuple[bytes, ...]) -> bool:
    source = reply.body.lower()
    return any(re.search(pattern, source) for pattern in patterns)


def wall_in(reply: Capture, *, by_shape: bool = True) -> str | None:
    """What kind of wall the reply is, if it is one. Without `by_shape`, only an outspoken one."""
    if not is_html(reply) or describes_a_work(reply):
        return None
    page = Outline(reply)
    if wall := _outspoken_wall(reply, page):
        return wall
    if not by_shape or not page.is_bare or page.has_much_to_read:
        return None
    if page.forms or page.asks_password:
        return "a login page" if page.asks_password else "a consent page or a challenge"
    if page.is_slight and (page.tags & {"script", "iframe"} or "refresh" in page.metas):
        return "a challenge for browsers"
    return "a notice at another address" if page.is_slight and _path_led_away_from(reply) else None


def may_be_a_wall(reply: Capture) -> bool:
    """Also one that wants nothing done, such as "Access denied", and so may be an error page."""
    if not is_html(reply) or describes_a_work(reply):
        return False
    page = Outline(reply)
    return (page.is_bare and page.is_slight) or wall_in(reply) is not None


def require_no_wall(reply: Capture, *, by_shape: bool = True) -> None:
    if wall := wall_in(reply, by_shape=by_shape):
        raise WallError(f"the reply is {wall}")


def _outspoken_wall(reply: Capture, page: Outline) -> str | None:
    path = _path_led_away_from(reply)
    if is_login_page(reply.body):
        return "a login page"
    if path and (page.asks_password or is_login_address(reply.url or "")):
        return "a login page"
    is_empty = len(page.links) < _FEW_LINKS and not (page.is_labelled or page.has_much_to_read)
    if is_empty and has_marker(reply.body):
        return "a wall against bots"
    asks = (page.forms or page.is_slight) and "article" not in page.tags and not page.is_labelled
    if path and asks and _WALL_ADDRESS.search(reply.url or "") and not _WALL_ADDRESS.search(path):
        return "a consent page or a challenge"
    arguments = parse_qsl(urlsplit(reply.url or "").query) if path else ()
    if any(unquote(path) in unquote(way_back) for _, way_back in arguments):
        return "a login or consent page"
    return None


def _path_led_away_from(reply: Capture) -> str:
    """The path that was asked for, if a redirect has left it."""
    asked = urlsplit(original_url(reply.locator)).path.rstrip("/")
    return asked if reply.url and asked != urlsplit(reply.url).path.rstrip("/") else ""


def has_marker(body: bytes) -> bool:
    """Whether it has the words or the script of a well-known wall."""
    source = body.decode(errors="replace").lower()
    return any(marker in source for marker in _PHRASES["markers"])


def is_poorer(reply: Capture, stored: Capture) -> bool:
    """Whether a reply lacks the very content of the capture that it would replace."""
    if _has_any(reply, _SCHOLARLY):
        return False
    if not is_html(stored):
        return bool(stored.body.strip()) and (is_html(reply) or not reply.body.strip())
    new, old = Outline(reply), Outline(stored)
    if _has_any(stored, _SCHOLARLY):  # an item keeps a title, whatever else it loses
        return not new.metas & {"dc.title", "dcterms.title"} or new.asks_password
    is_shrunk = len(old.text) > _LITTLE_TEXT / 5 and len(new.text) < len(old.text) / 2
    asks = bool(new.forms or new.asks_password or has_marker(reply.body))
    if describes_a_work(reply):  # a wall may keep an article's tags, and its first lines
        return describes_a_work(stored) and is_shrunk and asks
    if describes_a_work(stored) or (old.is_labelled and not new.is_labelled):
        return new.share_of(old) < 0.9  # with its text, it has only been redesigned
    return is_shrunk and (asks or not new.is_labelled) and new.share_of(old) < 0.3


def says_it_is_gone(reply: Capture, stored: Capture) -> bool:
    """Whether a poorer reply says what a 404 would, in words that the page did not have."""
    new, old = Outline(reply).text.lower(), Outline(stored).text.lower()
    says_so = any(phrase in new and phrase not in old for phrase in _PHRASES["gone"])
    return says_so and _is_a_notice(reply, stored)


def is_sites_notice(reply: Capture, stored: Capture) -> bool:
    """Whether a poorer reply is the site's own page, as a withdrawal in any language would be."""
    has_menus = len(Outline(reply).links & Outline(stored).links) >= _FEW_LINKS
    return reply.url == stored.url and has_menus and _is_a_notice(reply, stored)


def _is_a_notice(reply: Capture, stored: Capture) -> bool:
    """Unlike a wall, it wants nothing done that the page itself did not."""
    new, old = Outline(reply), Outline(stored)
    asks = (new.asks_password and not old.asks_password) or new.forms > old.forms
    is_marked = has_marker(reply.body) and not has_marker(stored.body)
    return not (asks or is_marked or describes_a_work(reply))
