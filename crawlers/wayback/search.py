"""Finding a capture that is the whole article, where the nearest one is not."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from kpcorpus.archived_pages import Playback, start_of
from kpcorpus.crawlers.wayback.archive import Archive
from kpcorpus.crawlers.wayback.cdx import NoIndexError, index_rows
from kpcorpus.crawlers.wayback.playback import BadCaptureError, play
from kpcorpus.crawlers.wayback.timestamps import distance, timestamp
from kpcorpus.crawlers.web.failures import RefusedError
from kpcorpus.records import Capture

MAX_OTHER_CAPTURES = 6
_MAX_INDEX_REFUSALS = 3  # in a row, after which it is not asked again
_FIRST_YEAR = "1996"
# Until 2014 the New York Times cut long articles into pages, and also served them as one.
_PAGE_LINKS = re.compile(rb"""id=["']?pageLinks\b.{0,2000}?pagewanted=\d""", re.DOTALL)
_SINGLE_PAGE = "?pagewanted=all"


class CaptureSearch:
    """Asks playback by date, and the index only when that fails: it is twenty times slower."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._refusals_in_a_row = 0

    async def exactly(self, wanted: Playback) -> Capture:
        capture = await play(self._archive, wanted)
        if timestamp(capture.captured_at) != wanted.time:
            raise RefusedError(
                f"the archive lacks the capture of {wanted.time}, "
                f"and offers that of {timestamp(capture.captured_at)}"
            )
        return capture

    async def nearest(self, wanted: Playback) -> Capture:
        """If no capture is whole, one page of several is returned, for the build to count."""
        try:
            capture = await self._on_one_page(wanted)
        except BadCaptureError as error:
            if other := await self._another(wanted):
                return other
            raise BadCaptureError(f"{error}, and no other capture is better") from None
        return (_is_paged(capture) and await self._another(wanted)) or capture

    async def _on_one_page(self, wanted: Playback) -> Capture:
        capture = await play(self._archive, wanted)
        if _is_paged(capture):
            single_page = (capture.url or wanted.url).partition("?")[0] + _SINGLE_PAGE
            with suppress(RefusedError):
                return await play(self._archive, Playback(single_page, wanted.time))
        return capture

    async def _another(self, wanted: Playback) -> Capture | None:
        for candidate in await self._candidates(wanted):
            with suppress(RefusedError):
                capture = await play(self._archive, candidate)
                if not _is_paged(capture):
                    return capture
        return None

    async def _candidates(self, wanted: Playback) -> list[Playback]:
        """The nearest few, and then the first and the last, since a wall can stand for years."""
        indexed = await self._indexed(wanted.url)
        if indexed is None:
            ends = start_of(_FIRST_YEAR), timestamp(datetime.now(UTC))
            return [Playback(wanted.url, time) for time in ends]
        nearest = sorted(indexed, key=lambda playback: distance(playback.time, wanted.time))
        chosen = [*nearest[: MAX_OTHER_CAPTURES - 2], *indexed[:1], *indexed[-1:]]
        return list(dict.fromkeys(chosen))

    async def _indexed(self, url: str) -> list[Playback] | None:
        """A page's captures from first to last, or None where the index will not tell."""
        if self._refusals_in_a_row >= _MAX_INDEX_REFUSALS:
            return None
        try:
            rows = [row async for row in index_rows(self._archive, {"url": url})]
        except NoIndexError:
            self._refusals_in_a_row += 1
            return None
        self._refusals_in_a_row = 0
        captures = dict.fromkeys(row.playback for row in rows if row.may_be_a_page)
        return sorted(captures, key=lambda playback: playback.time)


def _is_paged(capture: Capture) -> bool:
    return b"pageLinks" in capture.body and _PAGE_LINKS.search(capture.body) is not None
