"""What a site with its own parser declares."""

from collections.abc import Callable
from dataclasses import dataclass

from kpcorpus.builders.parsers.news.page import Page
from kpcorpus.records import Record


@dataclass(frozen=True)
class Site:
    domain: str
    read: Callable[[Page], Record]
    signature: str | None = None  # a CSS selector, for its pages that have no canonical URL

    def serves(self, page: Page) -> bool:
        if f".{page.host}".endswith(f".{self.domain}"):
            return True
        return self.signature is not None and bool(page.select(self.signature))
