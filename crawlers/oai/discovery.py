"""Finding a repository's endpoint from any of its pages."""

import tomllib
from collections.abc import Iterator
from importlib.resources import files
from urllib.parse import urlsplit

from kpcorpus.crawlers.http.failures import RobotsError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.oai.endpoint import BotWallError, base_url, is_bot_wall, request_url
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.oai.replies import read_reply
from kpcorpus.records import Capture

log = get_logger(__name__)

_PLATFORMS = tomllib.loads(files(__package__).joinpath("platforms.toml").read_text("utf-8"))
_MAX_DEPTH = 4  # of the folder that a platform is installed in


class ForbiddenEndpointError(KpcorpusError):
    """robots.txt keeps us from the address that is most likely the endpoint."""

    def __init__(self, endpoint: str, refusal: RobotsError) -> None:
        super().__init__(str(refusal))
        self.endpoint = endpoint


async def find_endpoint(url: str, web: Fetcher) -> str:
    """`url` itself if it is an endpoint, or else the first of the usual paths that is one."""
    page = await _identify(url, web)
    if _is_endpoint(page):
        return base_url(url)
    html = page.body.decode(errors="replace").lower()
    recognised = [
        name for name, platform in _PLATFORMS.items() if any(map(html.count, platform["markers"]))
    ]
    if is_bot_wall(page.body) and page.status >= 400:
        raise BotWallError(url)
    # An open home page may have a captcha too, in its contact form.
    is_walled = is_bot_wall(page.body) and not recognised
    obstacle: KpcorpusError | None = BotWallError(url) if is_walled else None
    for platform, candidate in _candidates(page.url or url, recognised):
        try:
            reply = await _identify(candidate, web, found_at=url)
        except ForbiddenEndpointError as error:
            log.info("%s is passed over: robots.txt forbids it", candidate)
            obstacle = obstacle or (error if platform in recognised else None)
            continue
        if _is_endpoint(reply):
            log.info("The endpoint is %s, a usual path of %s", candidate, platform)
            return candidate
        if is_bot_wall(reply.body) and not is_bot_wall(page.body):
            raise BotWallError(candidate)
    raise obstacle or KpcorpusError(
        f"{url} is not an OAI-PMH endpoint (HTTP {page.status}), and there is none at the usual "
        f"paths of {', '.join(_PLATFORMS)}.\nAsk the repository for its OAI-PMH base URL, or "
        "crawl its pages with a `sitemap`."
    )


async def _identify(url: str, web: Fetcher, found_at: str | None = None) -> Capture:
    try:
        return await web.fetch(request_url(url, {"verb": "Identify"}), found_at=found_at)
    except RobotsError as error:
        raise ForbiddenEndpointError(base_url(url), error) from None


def _is_endpoint(capture: Capture) -> bool:
    return read_reply(capture.body).verb == "Identify"


def _candidates(page_url: str, recognised: list[str]) -> list[tuple[str, str]]:
    """Platforms and addresses: in every folder above the page if recognised, else in two."""
    folders = list(_folders(page_url))
    guesses = [(name, folder) for folder in folders for name in recognised]
    guesses += [(name, folder) for folder in (folders[0], folders[-1]) for name in _PLATFORMS]
    return list(
        dict.fromkeys(
            (name, f"{folder}/{path}")
            for name, folder in guesses
            for path in _PLATFORMS[name]["paths"]
        )
    )


def _folders(url: str) -> Iterator[str]:
    """The deepest first, so that a journal's own endpoint comes before its whole site's."""
    parts = urlsplit(url)
    names = [name for name in parts.path.split("/") if name][:_MAX_DEPTH]
    for depth in range(len(names), -1, -1):
        yield "/".join([f"{parts.scheme}://{parts.netloc}", *names[:depth]])
