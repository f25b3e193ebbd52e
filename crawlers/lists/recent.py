"""The articles of feeds and news sitemaps, which list each for a day or two and then no more."""

from itertools import islice

from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.lists.listings import RECENT, TOO_EARLY, UNLISTED, Page
from kpcorpus.crawlers.lists.sitemaps import Sitemap
from kpcorpus.records import Capture
from kpcorpus.sessions import without_session
from kpcorpus.store.ledger import Entry

_WAITING = "keywords"  # a bookmark, for the articles that may leave the list before they are got
_MOST_WAITING = 2_000


class RecentArticles:
    """Keeps the keywords that feeds and news sitemaps give, and knows which articles are done."""

    def __init__(self, context: CrawlContext) -> None:
        self._context = context
        self._recorder = context.recorder
        self._is_rolling = False
        saved = self._recorder.bookmark(_WAITING) or {}
        self._keywords: dict[str, list[str]] = {
            url: keywords for url, keywords in saved.items() if self._is_awaited(url)
        }

    def note(self, sitemap: Sitemap) -> None:
        if sitemap.recent is not None:
            self._is_rolling = True
            for page, keywords in sitemap.recent.items():
                known = self._recorder.entry(page := without_session(page))
                if keywords and not (known and known.captured and known.version != TOO_EARLY):
                    self._keywords.setdefault(page, keywords)

    def remember_keywords(self) -> None:
        if self._is_rolling:
            self._recorder.set_bookmark(
                _WAITING, dict(islice(self._keywords.items(), _MOST_WAITING))
            )

    def is_settled(self, page: Page, known: Entry | None) -> bool:
        """Whether a recent article is stored, and so is not asked for again, listed or not."""
        if not known or not known.captured or known.failures or self._context.full:
            return False
        has_left = page.version == UNLISTED and self._is_rolling
        is_recent = RECENT in (page.version, known.version) and known.version != TOO_EARLY
        return has_left or is_recent

    def with_keywords(self, reply: Capture, known: Entry | None) -> Capture:
        """Add to a page the keywords that a list gave it, now or when it was first stored."""
        stored = self._recorder.capture_of(known) if self._is_rolling else None
        keywords = self._keywords.get(reply.locator) or (stored and stored.listed_keywords)
        return reply.with_listed_keywords(keywords) if keywords else reply

    def _is_awaited(self, url: str) -> bool:
        known = self._recorder.entry(url)
        return known is not None and not known.captured and not known.deleted
