"""Loss needs evidence: what must happen before a source's record is taken for gone.

Missing from a list is no evidence, so the source is asked for the record. Its "not found" is
evidence, unless it says so of a mass of records at once, as one does that is being indexed again.
A mass that goes missing after an edit of the settings is held until the user accepts it.
"""

import hashlib
import math
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from itertools import takewhile

import msgspec

from kpcorpus.config.sources import Source, WebSource
from kpcorpus.credentials import redacted
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import CAPTURED, MAX_FAILURES, Entry
from kpcorpus.store.recorder import Recorder

_log = get_logger(__name__)

HOLD = timedelta(days=7)
_HANDFUL = 5
_HELD, _SETTINGS, _EDIT = "held", "settings", "edit"  # bookmarks


class _Hold(msgspec.Struct):
    since: datetime
    crawls: int = 0

    @property
    def is_over(self) -> bool:
        return self.crawls >= MAX_FAILURES - 1 and datetime.now(UTC) - self.since >= HOLD


class _Edit(msgspec.Struct):
    """A change of what the source lists, until all of its earlier records are accounted for."""

    settings: str
    crawl: int  # the first one after it
    latest: int  # the first one after it was last amended or undone

    def has_left_behind(self, entry: Entry) -> bool:
        """Whether the entry came with a form of the edit that has since been given up."""
        return self.crawl <= (entry.first_crawl or 0) < self.latest and (
            entry.last_crawl < self.latest
        )


class Losses:
    """What one crawl of one source is about to lose. A tombstone needs only `Recorder.delete`."""

    def __init__(self, source: Source, recorder: Recorder, *, allow_shrink: bool) -> None:
        self.problem: str | None = None  # says what is held
        self.successors = 0  # records, also of earlier crawls, that came in place of all the rest
        self.claims: dict[str, Callable[[], None]] = {}
        self._source = source
        self._recorder = recorder
        self._allow_shrink = allow_shrink
        self._settings = _own_settings(source)
        self._edit = self._pending_edit()
        self.settings_changed = self._edit is not None
        # What a wrong edit has brought in is no loss, so undoing the edit needs no flag.
        self._at_stake = CAPTURED + (f" AND first_crawl < {self._edit.crawl}" if self._edit else "")

    def unlisted(self, since_crawl: int) -> Iterator[Entry]:
        """What a list begun in `since_crawl` did not name, for as long as asking is of use."""
        return takewhile(lambda _: not self.are_held, self._recorder.unlisted(since_crawl))

    def claim(self, locator: str, apply: Callable[[], None] | None = None) -> None:
        """The source, when asked, says "not found". `apply` records that; by default, deletes."""
        apply = apply or partial(self._recorder.delete, locator)
        known = self._recorder.entry(locator)
        is_stray = known and self._edit and self._edit.has_left_behind(known)
        if known and known.captured and not is_stray and not self._allow_shrink:
            self.claims[locator] = apply
        else:
            apply()

    @property
    def are_held(self) -> bool:
        """Whether the claims so far are a mass that this crawl will not apply."""
        return self._is_mass(len(self.claims)) and not self._hold_is_over

    def settle(self) -> None:
        """Apply the claims, or hold them. A crawl that breaks off forgets them instead."""
        if not self.problem and self._may_lose(len(self.claims), "are not found"):
            for apply in self.claims.values():
                apply()

    def drop_unlisted(self, since_crawl: int, among: str | None = None) -> bool:
        """Delete what a list of the user's own does not name, and tell whether that was done.

        The list may be a folder that is half copied. `among` is an SQL condition on the entries.
        """
        unlisted = f"last_crawl < {since_crawl} AND ({among or 'TRUE'})"
        lost = self._recorder.count(f"{self._at_stake} AND {unlisted}")
        if self._is_mass(lost):  # a record that has only moved, or was a copy, is not lost
            listed = f"""SELECT digest FROM entries WHERE source = '{self._source.name}'
                         AND last_crawl >= {since_crawl} AND digest IS NOT NULL"""
            gone = f"{self._at_stake} AND {unlisted} AND digest NOT IN ({listed})"
            lost = self._recorder.count(gone)
        if not self._may_lose(lost, "are no longer there"):
            return False
        if among:
            while batch := self._recorder.select(unlisted, 10_000):
                for entry in batch:
                    self._recorder.delete(entry.locator)
        else:
            self._recorder.delete_unlisted(since_crawl)
        return True

    def _pending_edit(self) -> _Edit | None:
        recorder = self._recorder
        if recorder.bookmark(_SETTINGS) is None:
            recorder.set_bookmark(_SETTINGS, self._settings)
        saved = recorder.bookmark(_EDIT)
        edit = msgspec.convert(saved, _Edit) if saved else None
        if self._settings != (edit.settings if edit else recorder.bookmark(_SETTINGS)):
            is_amended = edit is not None and self._hold.crawls > 0
            first = edit.crawl if edit and is_amended else recorder.crawl
            edit = _Edit(self._settings, first, recorder.crawl)
            recorder.set_bookmark(_EDIT, msgspec.to_builtins(edit))
        return edit

    def accept_settings(self) -> None:
        """After a good crawl, end an edit if each earlier record is listed again or has gone."""
        edit = self._edit
        if edit and not self._recorder.select(f"{CAPTURED} AND last_crawl < {edit.crawl}", 1):
            self._recorder.set_bookmark(_SETTINGS, self._settings)
            self._recorder.set_bookmark(_EDIT, None)

    def _may_lose(self, lost: int, what: str) -> bool:
        """A mass goes once it has been held long enough, unless it is most of the source."""
        hold = self._hold
        if not self._is_mass(lost) or (self._hold_is_over and self._net(lost) <= self._had / 2):
            if hold.crawls:
                _log.info("%s: the hold ends, with %d records gone", self._source.name, lost)
                self._recorder.set_bookmark(_HELD, None)
            return True
        now = datetime.now(UTC)
        if hold.is_over or hold.since > now:
            hold = _Hold(now)
        hold.crawls += 1
        self._recorder.set_bookmark(_HELD, msgspec.to_builtins(hold))
        cause = (
            " since its settings were edited" if self._edit else ", which may be a passing fault"
        )
        self.problem = (
            f"At least {lost:,} of its {self._had:,} records {what}{cause}, "
            "so they are kept. If they are really gone, run once with --allow-shrink."
        )
        return False

    def _is_mass(self, lost: int) -> bool:
        """More than a fifth of 100 records or 2% of 10,000, half of 10, or all of a few."""
        if self._allow_shrink or (net := self._net(lost)) <= 1:
            return False
        return net > 2 * math.sqrt(self._had) or net >= min(max(self._had / 2, _HANDFUL), self._had)

    def _net(self, lost: int) -> int:
        """Records that get new names are lost and new at once."""
        return lost - self._arrivals

    @property
    def _arrivals(self) -> int:
        """After an edit, new records may be those of the wrong folder or site, and offset none."""
        return 0 if self._edit else max(self._recorder.outcomes["new"], self.successors)

    @property
    def _hold_is_over(self) -> bool:
        return self._hold.is_over and not self._edit

    @cached_property
    def _had(self) -> int:
        return self._recorder.count(self._at_stake) - self._arrivals

    @cached_property
    def _hold(self) -> _Hold:
        saved = self._recorder.bookmark(_HELD)
        return msgspec.convert(saved, _Hold) if saved else _Hold(datetime.now(UTC))


def _own_settings(source: Source) -> str:
    """A digest of the keys of the source's own kind, which say what it lists."""
    keys = source.model_dump_json(exclude=set(WebSource.model_fields), exclude_defaults=True)
    return hashlib.sha256(redacted(keys).encode()).hexdigest()
