"""Finding a capture that is the whole article, by playing the nearest and then others."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import urljoin

from kpcorpus.archived_pages import (
    Playback,
    is_login_address,
    is_login_page,
    start_of,
    without_default_port,
)
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError, WallError
from kpcorpus.crawlers.http.hosts import http_date
from kpcorpus.crawlers.verdicts import Webpage
from kpcorpus.crawlers.wayback.archive import (
    Archive,
    NoIndexError,
    distance,
    index_rows,
    is_capture,
    timestamp,
)
from kpcorpus.limits import MAX_REDIRECTS
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture, Reason

_log = get_logger(__name__)

MAX_OTHER_CAPTURES = 6
_HEADERS_KEPT = ("content-type", "memento-datetime")  # the others are mostly the archive's
_MAX_INDEX_REFUSALS = 3  # in a row, after which it is not asked again
_FIRST_YEAR = "1996"
# Until 2014 the New York Times cut long articles into pages, and also served them as one.
_PAGE_LINKS = re.compile(rb"""id=["']?pageLinks\b.{0,2000}?pagewanted=\d""", re.DOTALL)
_EXCLUDED = re.compile(rb"been excluded|Blocked Site|AccessControlException", re.IGNORECASE)
_SINGLE_PAGE = "?pagewanted=all"


class BadCaptureError(RefusedError):
    """This capture is not the page, but one from another day may be."""

    def __init__(self, message: str) -> None:
        super().__init__(message, Reason.ERROR_PAGE)


class WalledCaptureError(BadCaptureError):
    """The archive's own crawler was kept out that day, and may get in on a later one."""


class NotArchivedError(RefusedError):
    """The archive itself says that it has no capture of the page, or will give none."""


class CaptureSearch:
    """Asks playback by date, and the index only when that fails: it is twenty times slower."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._refusals_in_a_row = 0

    async def exactly(self, wanted: Playback) -> Webpage:
        page = await play(self._archive, wanted)
        if (offered := timestamp(page.capture.captured_at)) != wanted.time:
            raise RefusedError(
                f"the archive lacks the capture of {wanted.time}, and offers that of {offered}"
            )
        return page

    async def nearest(self, wanted: Playback) -> Webpage:
        """Find the nearest good capture. If all are suspect, give the nearest to the build."""
        try:
            page = await self._on_one_page(wanted)
        except BadCaptureError as error:
            _log.info("%s: trying other captures, since %s", wanted.url, error)
            if other := await self._another(wanted):
                return other
            failure = WallError if isinstance(error, WalledCaptureError) else BadCaptureError
            raise failure(f"{error}, and no other capture is better") from None
        return (_is_suspect(page) and await self._another(wanted)) or page

    async def _on_one_page(self, wanted: Playback) -> Webpage:
        page = await play(self._archive, wanted)
        if _is_paged(page.capture):
            single_page = (page.capture.url or wanted.url).partition("?")[0] + _SINGLE_PAGE
            with suppress(RefusedError):
                return await play(self._archive, Playback(single_page, wanted.time))
        return page

    async def _another(self, wanted: Playback) -> Webpage | None:
        for candidate in await self._candidates(wanted):
            with suppress(RefusedError):
                if not _is_suspect(page := await play(self._archive, candidate)):
                    return page
        return None

    async def _candidates(self, wanted: Playback) -> list[Playback]:
        """Choose a few near captures, and the first and last, as a wall can stand for years."""
        indexed = await self._indexed(wanted.url)
        if indexed is None:
            ends = start_of(_FIRST_YEAR), timestamp(datetime.now(UTC))
            return [Playback(wanted.url, time) for time in ends]
        nearest = sorted(indexed, key=lambda playback: distance(playback.time, wanted.time))
        chosen = [*nearest[: MAX_OTHER_CAPTURES - 2], *indexed[:1], *indexed[-1:]]
        return list(dict.fromkeys(chosen))

    async def _indexed(self, url: str) -> list[Playback] | None:
        """List a page's captures from first to last. None where the index will not tell."""
        if self._refusals_in_a_row >= _MAX_INDEX_REFUSALS:
            return None
        try:
            rows = [row async for row in index_rows(self._archive, {"url": url})]
        except NoIndexError as error:
            _log.info("%s: trying its first and last captures, since %s", url, error)
            self._refusals_in_a_row += 1
            return None
        self._refusals_in_a_row = 0
        captures = dict.fromkeys(row.playback for row in rows if row.may_be_a_page)
        return sorted(captures, key=lambda playback: playback.time)


def _is_suspect(page: Webpage) -> bool:
    return _is_paged(page.capture) or page.is_suspect


def _is_paged(capture: Capture) -> bool:
    return b"pageLinks" in capture.body and _PAGE_LINKS.search(capture.body) is not None


async def play(archive: Archive, wanted: Playback) -> Webpage:
    """Fetch the capture nearest a time, dated as it really is."""
    playback, redirected = wanted, False
    asked: set[Playback] = set()
    while playback not in asked and len(asked) <= MAX_REDIRECTS:
        asked.add(playback)
        reply = await archive.play(playback)
        if 300 <= reply.status < 400 and (location := reply.header("Location")):
            redirected = redirected or is_capture(reply)
            playback = _next(archive, playback, location, from_site=is_capture(reply))
        elif is_capture(reply):
            return _page(reply, playback.url, wanted)
        elif reply.status != 404 and not _EXCLUDED.search(reply.body):
            raise UnavailableError(
                f"the archive gives a notice of its own (HTTP {reply.status}), as in an outage"
            )
        elif redirected:
            raise BadCaptureError(f"it redirects to {playback.url}, which the archive lacks")
        elif reply.status == 404:
            raise NotArchivedError("it was never archived")
        else:
            raise NotArchivedError("the archive gives a notice that it is excluded")
    raise BadCaptureError(f"its redirects go round in circles, to {location}")


def _next(archive: Archive, current: Playback, location: str, *, from_site: bool) -> Playback:
    """Follow a redirect. A site's own may be relative, or may name the live site."""
    if target := archive.playback_in(location):
        return Playback(target.url, start_of(target.time))
    if not from_site:  # in an outage it sends everyone to one page, such as /sry
        raise UnavailableError(f"the archive redirects to {location}, as in an outage")
    try:
        url = urljoin(current.url, location)
    except ValueError:
        url = ""
    if not url.startswith(("http://", "https://")):
        raise BadCaptureError(f"it redirects out of the archive, to {location}")
    return Playback(url, current.time)


def _page(reply: Capture, url: str, wanted: Playback) -> Webpage:
    dated = reply.header("Memento-Datetime") or ""
    if (captured_at := http_date(dated)) is None:
        raise UnavailableError(f"the archive dates it {dated!r}, which is no time")
    if reply.status != 200:
        raise BadCaptureError(f"the site answered HTTP {reply.status} on {captured_at:%Y-%m-%d}")
    if is_login_address(url) or is_login_page(reply.body):
        raise BadCaptureError(f"the capture of {captured_at:%Y-%m-%d} is a login page")
    if _is_front_page(url) and not _is_front_page(wanted.url):
        raise BadCaptureError("it redirects to the site's front page")
    headers = tuple(header for header in reply.headers if header[0].lower() in _HEADERS_KEPT)
    url = without_default_port(url)
    page = Webpage(Capture(wanted.url, reply.body, captured_at, url, headers=headers))
    if page.wall:
        raise WalledCaptureError(f"the capture of {captured_at:%Y-%m-%d} is {page.wall}")
    return page


def _is_front_page(url: str) -> bool:
    return not url.partition("://")[2].partition("/")[2].strip("/")
