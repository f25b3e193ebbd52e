"""Playing one capture: following jumps and redirects within the archive, and judging the end."""

from urllib.parse import urljoin

from kpcorpus.archived_pages import (
    Playback,
    is_login_address,
    is_login_page,
    start_of,
    without_default_port,
)
from kpcorpus.crawlers.wayback.archive import Archive, is_capture
from kpcorpus.crawlers.web.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.web.pace import http_date
from kpcorpus.limits import MAX_REDIRECTS
from kpcorpus.records import Capture, Reason

_HEADERS_KEPT = ("content-type", "memento-datetime")  # the others are mostly the archive's


class BadCaptureError(RefusedError):
    """This capture is not the page, but one from another day may be."""

    def __init__(self, message: str) -> None:
        super().__init__(message, Reason.ERROR_PAGE)


async def play(archive: Archive, wanted: Playback) -> Capture:
    """The page as it was captured nearest the time, with the time that it really is from."""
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
        elif redirected:
            raise BadCaptureError(f"it redirects to {playback.url}, which the archive lacks")
        elif reply.status == 404:
            raise RefusedError("it was never archived")
        else:
            raise RefusedError(
                f"the archive gives a notice of its own (HTTP {reply.status}), "
                "as it does for an excluded page"
            )
    raise BadCaptureError(f"its redirects go round in circles, to {location}")


def _next(archive: Archive, current: Playback, location: str, *, from_site: bool) -> Playback:
    """Where a redirect leads. A site's own may be relative, or name the live site."""
    if target := archive.playback_in(location):
        return Playback(target.url, start_of(target.time))
    try:
        url = urljoin(current.url, location)
    except ValueError:
        url = ""
    if not from_site or not url.startswith(("http://", "https://")):
        raise BadCaptureError(f"it redirects out of the archive, to {location}")
    return Playback(url, current.time)


def _page(reply: Capture, url: str, wanted: Playback) -> Capture:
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
    return Capture(wanted.url, reply.body, captured_at, without_default_port(url), headers=headers)


def _is_front_page(url: str) -> bool:
    return not url.partition("://")[2].partition("/")[2].strip("/")
