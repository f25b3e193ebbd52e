"""Finding a repository's endpoint from any of its pages."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from typing import Any
from urllib.parse import urljoin, urlsplit

from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.oai.endpoint import BotWallError, base_url, is_bot_wall, request_url
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.oai.replies import read_reply
from kpcorpus.records import Capture

_log = get_logger(__name__)

_PLATFORMS = tomllib.loads(files(__package__).joinpath("platforms.toml").read_text("utf-8"))
_MAX_DEPTH = 4  # of the folder that a platform is installed in
_MAX_APIS = 3
_DSPACE_API = re.compile(r"(https?://[\w.:-]+(?:/[\w.-]+){0,3}?/server)(?![\w.-])")


class NoEndpointError(KpcorpusError):
    """No endpoint is found, and the page is like no repository's. It may be a news site's."""


async def find_endpoint(url: str, web: Fetcher) -> str:
    """Give `url` if it is an OAI-PMH endpoint, or else the first usual path that is one."""
    page = await _identify(url, web)
    if _is_endpoint(page):
        return base_url(url)
    recognised = platforms_of(page)
    if is_bot_wall(page.body) and page.status >= 400:
        raise BotWallError(url)
    # An open home page may have a captcha too, in its contact form.
    is_walled = is_bot_wall(page.body) and not recognised
    obstacle: KpcorpusError | None = BotWallError(url) if is_walled else None
    candidates = [*await _dspace_candidates(page, web), *_candidates(page.url or url, recognised)]
    for platform, candidate in dict.fromkeys(candidates):
        try:
            reply = await _identify(candidate, web, found_at=url)
        except (RefusedError, UnavailableError) as error:
            _log.info("%s is passed over: %s", candidate, error)
            if platform in recognised or isinstance(error, UnavailableError):
                obstacle = obstacle or error
            continue
        if _is_endpoint(reply):
            _log.info("The endpoint is %s, a usual path of %s", candidate, platform)
            return candidate
        if is_bot_wall(reply.body) and not is_bot_wall(page.body):
            raise BotWallError(candidate)
    if not recognised and isinstance(obstacle, UnavailableError | BotWallError):
        raise NoEndpointError(str(obstacle))
    raise obstacle or (KpcorpusError if recognised else NoEndpointError)(
        f"{url} is not an OAI-PMH endpoint (HTTP {page.status}), and there is none at the usual "
        f"paths of {', '.join(_PLATFORMS)}.\nAsk the repository for its OAI-PMH base URL, or "
        "crawl its pages with a `sitemap`."
    )


def platforms_of(page: Capture) -> list[str]:
    """List the platforms whose marks a page has. "Reprints" and "adspace" are no such marks."""
    html = page.body.decode(errors="replace").lower()
    return [
        name
        for name, platform in _PLATFORMS.items()
        if any(
            re.search(rf"(?!(?<=[a-z])[a-z]){re.escape(mark)}", html)
            for mark in platform["markers"]
        )
    ]


async def _identify(url: str, web: Fetcher, found_at: str | None = None) -> Capture:
    return await web.fetch(request_url(url, {"verb": "Identify"}), found_at=found_at)


async def _dspace_candidates(page: Capture, web: Fetcher) -> list[tuple[str, str]]:
    """List endpoints beside the API of DSpace 7 or later, which may be on another host.

    The page's scripts get its address from a settings file, and the page may name it too.
    """
    text = page.body.decode(errors="replace").replace("\\/", "/").replace("\\u002F", "/")
    if not re.search("<ds-app|dspace-angular", text):
        return []
    base = re.search(r"""<base\s+href=["']?([\w./-]*)""", text)
    settings = urljoin(page.url or page.locator, f"{base[1] if base else '/'}assets/config.json")
    apis = [found[1] for found in _DSPACE_API.finditer(text)]
    with suppress(KpcorpusError, ValueError, LookupError, TypeError, RecursionError):
        rest = json.loads((await web.fetch(settings, found_at=page.url)).body)["rest"]
        apis.insert(0, _address_of_api(rest))
    distinct = list(dict.fromkeys(api.rstrip("/") for api in apis))
    return [("DSpace", f"{api}/oai/request") for api in distinct[:_MAX_APIS]]


def _address_of_api(rest: dict[str, Any]) -> str:
    if "baseUrl" in rest:
        return str(rest["baseUrl"])
    scheme, usual_port = ("https", 443) if rest["ssl"] else ("http", 80)
    port = "" if rest["port"] == usual_port else f":{rest['port']}"
    return f"{scheme}://{rest['host']}{port}{rest['nameSpace']}"


def _is_endpoint(capture: Capture) -> bool:
    return read_reply(capture.body).verb == "Identify"


def _candidates(page_url: str, recognised: list[str]) -> list[tuple[str, str]]:
    """List usual endpoints: in each folder above the page for a known platform, else in two."""
    folders = list(_folders(page_url))
    guesses = [(name, folder) for folder in folders for name in recognised]
    guesses += [(name, folder) for folder in (folders[0], folders[-1]) for name in _PLATFORMS]
    return [
        (name, f"{folder}/{path}") for name, folder in guesses for path in _PLATFORMS[name]["paths"]
    ]


def _folders(url: str) -> Iterator[str]:
    """List a URL's folders, deepest first, so that a journal's endpoint precedes its site's."""
    parts = urlsplit(url)
    names = [name for name in parts.path.split("/") if name][:_MAX_DEPTH]
    for depth in range(len(names), -1, -1):
        yield "/".join([f"{parts.scheme}://{parts.netloc}", *names[:depth]])
