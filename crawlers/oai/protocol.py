"""The address of an OAI-PMH request, and the walls that may stand in front of it."""

import tomllib
from importlib.resources import files
from urllib.parse import quote, urlencode, urlsplit

from kpcorpus.crawlers.web.failures import RefusedError
from kpcorpus.oai.framing import is_xml_records

_ARGUMENTS = {"verb", "metadataPrefix", "set", "from", "until", "identifier", "resumptionToken"}
_WALL_MARKERS = tomllib.loads(files(__package__).joinpath("walls.toml").read_text("utf-8"))


class BotWallError(RefusedError):
    """The site wants a browser. We say so, and never try to pass for one."""

    def __init__(self, url: str) -> None:
        super().__init__(
            f"{base_url(url)} is behind a bot wall, which kpcorpus does not work around. "
            "Ask the repository's managers to let your harvester in."
        )


def base_url(url: str) -> str:
    """An endpoint without the request that was pasted with it. Its other arguments stay."""
    parts = urlsplit(url)
    kept = (pair for pair in parts.query.split("&") if pair.partition("=")[0] not in _ARGUMENTS)
    return parts._replace(query="&".join(kept), fragment="").geturl()


def request_url(endpoint: str, arguments: dict[str, str]) -> str:
    base = base_url(endpoint)
    return f"{base}{'&' if '?' in base else '?'}{urlencode(arguments, quote_via=quote)}"


def is_bot_wall(body: bytes) -> bool:
    if is_xml_records(body):
        return False
    page = body.decode(errors="replace").lower()
    return any(marker in page for marker in _WALL_MARKERS["markers"])
