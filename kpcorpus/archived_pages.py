"""What crawlers and parsers both know of web archives: their addresses, and login pages."""

import re
from dataclasses import dataclass

WAYBACK_MACHINE = "https://web.archive.org"

# The flag after the time picks a kind of playback, such as `id_`. Proxies and browsers often
# fold the "//" of the inner address into one slash.
_PLAYBACK = re.compile(
    r"(?:(?:https?:)?(?://)?(?P<host>[^/?#]+))?/web/(?P<time>\d{4,14})(?:[a-z]{2}_)?/"
    r"(?:(?P<scheme>https?)(?::|%3A)/{1,2})?(?P<rest>[^/].*)",
    re.IGNORECASE | re.DOTALL,
)
_DEFAULT_PORT = re.compile(r"^(http://[^/]+):80(?=/|$)")
_LOGIN_ADDRESS = re.compile(
    r"[^?#]*(//(login|signin)\.|/(g?log-?in|sign-?in)(\.\w{3,4})?/?([?#]|$))", re.IGNORECASE
)
# The whole title, but for the site's name: "Log In - The New York Times".
_LOGIN_TITLE = re.compile(
    rb"<title[^>]{0,200}>\s*(?:[^<]{1,40} [-|] )?(?:Please )?(?:Log|Sign)[ -]?In"
    rb"(?: Required| to Continue| or Register)?(?: (?:[-|]|\xe2\x80[\x93\x94]) [^<]{1,40})?\s*<",
    re.IGNORECASE,
)
_TITLE = re.compile(rb"<title\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Playback:
    """A page as an archive held it at a time, given as digits from YYYY to YYYYMMDDhhmmss."""

    url: str
    time: str

    def address(self, archive: str) -> str:
        """Give the address at which an archive plays the page as it was captured."""
        return f"{archive.rstrip('/')}/web/{self.time}id_/{self.url}"


def start_of(time: str) -> str:
    """Complete a time to 14 digits, since archives complete a short one in different ways."""
    return time + "00000101000000"[len(time) :]


def playback_in(address: str) -> Playback | None:
    """Read the page and the time that an archive's address names. None for any other address."""
    found = _PLAYBACK.fullmatch(address)
    if not found:
        return None
    # Other sites have paths such as /web/2019/story.html, but no address inside them.
    if not found["scheme"] and not (found["host"] or "").lower().endswith("archive.org"):
        return None
    return Playback(f"{(found['scheme'] or 'http').lower()}://{found['rest']}", found["time"])


def original_url(address: str) -> str:
    """Give a page's own address, also where an archive has rewritten it."""
    playback = playback_in(address)
    return playback.url if playback else address


def without_default_port(url: str) -> str:
    """Cut ":80" from a URL, since older captures are filed as http://example.org:80/."""
    return _DEFAULT_PORT.sub(r"\1", url)


def is_login_address(url: str) -> bool:
    return _LOGIN_ADDRESS.match(url) is not None


def is_login_page(body: bytes) -> bool:
    title = _TITLE.search(body)
    return title is not None and _LOGIN_TITLE.match(body, title.start()) is not None
