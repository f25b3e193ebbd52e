"""The names under which a site speaks of itself, in its titles and among its keywords."""

import re
from dataclasses import dataclass
from typing import Self

from kpcorpus.builders.parsers.news.metadata import strings_in
from kpcorpus.builders.parsers.news.page import Page

_SECOND_LEVELS = ("co", "com", "net", "or", "org")  # as in example.co.uk


@dataclass(frozen=True)
class SiteNames:
    """Each name is squeezed: "The Daily Post" and dailypost.com both give "dailypost"."""

    declared: frozenset[str]
    domain: str

    @classmethod
    def of(cls, page: Page) -> Self:
        declared = [
            *page.metas("og:site_name", "application-name"),
            *strings_in(page.linked_data.get("publisher")),
        ]
        labels = [label for label in page.host.split(".")[:-1] if label not in _SECOND_LEVELS]
        domain = _squeezed(labels[-1]) if labels else ""
        return cls(frozenset(filter(None, map(_squeezed, declared))), domain)

    def includes(self, text: str) -> bool:
        """Whether the text is one of the site's names."""
        return _squeezed(text) in (self.declared | {self.domain}) - {""}

    def declares(self, text: str) -> bool:
        """Whether it is a name for certain. A domain can be a plain word: weather.com."""
        return _squeezed(text) in self.declared

    def brands(self, text: str) -> bool:
        """Whether the text starts with one of the names, as "Daily Post Deals" does."""
        words = re.split(r"[\s-]+", text, maxsplit=4)
        return any(self.includes(" ".join(words[:count])) for count in range(1, len(words) + 1))


def _squeezed(name: str) -> str:
    return re.sub(r"^the\s*|\W", "", name.strip().casefold())
