"""RSS and Atom feeds: the addresses of the latest articles, each with its categories."""

import re
from io import BytesIO

_FEED = re.compile(rb"<(?:rss|(?:\w+:)?feed|rdf:RDF)[\s>]")
_ROOT = re.compile(rb"<!--.*?-->|(<[A-Za-z])", re.DOTALL)
_SNIFFED_BYTES = 4096
_CAMPAIGN = re.compile(r"(?<=[?&])utm_\w+=[^&]*(?:&|$)")


def is_feed(content: bytes) -> bool:
    start = content[:_SNIFFED_BYTES].replace(b"\0", b"")  # as in UTF-16
    root = next((found for found in _ROOT.finditer(start) if found[1]), None)
    return bool(root and _FEED.match(start, root.start()))


def read_feed(content: bytes) -> dict[str, list[str]]:
    """Feeds are often malformed, and half of one does no harm, so this reads what it can."""
    import feedparser

    # Given text or bytes, it would try them as an address or a file's name.
    feed = feedparser.parse(BytesIO(content), sanitize_html=False, resolve_relative_uris=False)
    return {
        _without_campaign(link): [
            name for tag in entry.get("tags", ()) if (name := tag.get("label") or tag.get("term"))
        ]
        for entry in feed.entries
        if (link := (entry.get("feedburner_origlink") or entry.get("link") or "").strip())
    }


def _without_campaign(link: str) -> str:
    """So that an article has one address, whichever list names it."""
    return _CAMPAIGN.sub("", link.partition("#")[0]).rstrip("?&")
