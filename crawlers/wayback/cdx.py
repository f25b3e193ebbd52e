"""The archive's index of captures."""

import json
import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass

from kpcorpus.archived_pages import Playback
from kpcorpus.crawlers.wayback.archive import Archive
from kpcorpus.crawlers.web.failures import RefusedError, UnavailableError
from kpcorpus.records import Capture

ROWS_A_REQUEST = 10_000
# The resume key is made from `urlkey`, so paging goes wrong without it.
_FIELDS = ("urlkey", "timestamp", "original", "mimetype", "statuscode")
_PAGE_TYPES = ("text/html", "application/xhtml", "warc/revisit", "unk", "-")
_TIMESTAMP = re.compile(r"[0-9]{4,14}")


class NoIndexError(RefusedError):
    """The archive has no CDX server, or keeps this query from us."""


@dataclass(frozen=True, slots=True)
class IndexRow:
    playback: Playback
    media_type: str
    status: str  # "-" for a revisit, which repeats an earlier capture

    @property
    def may_be_a_page(self) -> bool:
        return self.status in ("200", "-") and self.media_type.startswith(_PAGE_TYPES)


async def index_rows(archive: Archive, query: Mapping[str, str]) -> AsyncIterator[IndexRow]:
    """Every row that matches. Paging is by resume key, because `page=` misses captures."""
    query = {
        **query,
        "output": "json",
        "fl": ",".join(_FIELDS),
        "limit": str(ROWS_A_REQUEST),
        "showResumeKey": "true",
    }
    used_keys = set()
    while True:
        rows, key = _read(await archive.search(query))
        for row in rows:
            yield row
        if key is None:
            return
        if key in used_keys:
            raise UnavailableError("the archive's index repeats a page")
        used_keys.add(key)
        query["resumeKey"] = key


def _read(reply: Capture) -> tuple[list[IndexRow], str | None]:
    if reply.status != 200:
        raise NoIndexError(f"the archive's index answers HTTP {reply.status}")
    try:
        header, *lines = json.loads(reply.body.decode(errors="replace")) or [[]]
        key = str(lines.pop()[0]) if lines[-2:-1] == [[]] else None
        rows = [dict(zip(header, map(str, line), strict=True)) for line in lines if line]
        return [
            IndexRow(
                Playback(row["original"], row["timestamp"]), row["mimetype"], row["statuscode"]
            )
            for row in rows
            if _TIMESTAMP.fullmatch(row["timestamp"]) and "://" in row["original"]
        ], key
    except (ValueError, TypeError, LookupError, RecursionError):  # errors are HTML, always
        raise UnavailableError("the archive's index sent something other than its rows") from None
