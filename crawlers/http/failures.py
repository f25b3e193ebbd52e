"""Why a request gave no reply to keep: one exception for each thing a spider can do about it."""

from kpcorpus.errors import KpcorpusError
from kpcorpus.records import Reason


class UnavailableError(KpcorpusError):
    """A request failed, but may work in another crawl. Uncaught, it makes the crawl incomplete."""


class WallError(UnavailableError):
    """The site answers, but keeps the page from us."""


class NoConnectionError(UnavailableError):
    """The request was never sent, so the fault is the host's and not the page's."""


class HostDownError(UnavailableError):
    """The host as a whole cannot be crawled now, so its other URLs are not tried."""

    def __init__(self, host: str, message: str) -> None:
        super().__init__(message)
        self.host = host


class RefusedError(KpcorpusError):
    """A request failed, and asking again would not help. Uncaught, it fails the crawl."""

    def __init__(self, message: str, reason: Reason = Reason.UNAVAILABLE) -> None:
        super().__init__(message)
        self.reason = reason


class RobotsError(RefusedError):
    """robots.txt forbids the URL, which the setting `obey_robots` can overrule."""

    def __init__(self, url: str, remedy: str) -> None:
        super().__init__(f"robots.txt forbids {url}. {remedy}")
        self.url = url


class PrivateAddressError(RefusedError):
    """Someone else's data leads into a private network, which `allow_local` can permit."""
