"""Asking an endpoint one question, until the answer is a whole OAI-PMH reply."""

from dataclasses import dataclass, replace
from urllib.parse import quote, urlencode, urlsplit

from kpcorpus.crawlers.http.failures import HostDownError, RefusedError, UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.hosts import is_transient
from kpcorpus.crawlers.verdicts import has_wall_marker
from kpcorpus.oai.framing import is_xml_records
from kpcorpus.oai.replies import Reply, read_reply
from kpcorpus.records import Capture, Reason

_ARGUMENTS = {"verb", "metadataPrefix", "set", "from", "until", "identifier", "resumptionToken"}
_PROTOCOL_ERRORS = {
    "badArgument",
    "badResumptionToken",
    "badVerb",
    "cannotDisseminateFormat",
    "idDoesNotExist",
    "noRecordsMatch",
    "noSetHierarchy",
}


class BotWallError(RefusedError):
    """The site wants a browser. We say so, and never try to pass for one."""

    def __init__(self, url: str) -> None:
        super().__init__(
            f"{base_url(url)} is behind a bot wall, which kpcorpus does not work around. "
            "Ask the repository's managers to let your harvester in."
        )


class BadReplyError(UnavailableError):
    """One request has failed at every attempt, while others may work."""

    def __init__(self, cause: str, *, status: int | None = None, too_large: bool = False) -> None:
        super().__init__(cause)
        self.status = status
        self.too_large = too_large


@dataclass(frozen=True)
class Page:
    capture: Capture
    reply: Reply

    @property
    def error_code(self) -> str | None:
        return self.reply.error.code if self.reply.error else None


@dataclass(frozen=True)
class Endpoint:
    url: str
    web: Fetcher

    async def ask(self, verb: str, arguments: dict[str, str]) -> Page:
        """Get the answer to a verb, or one of the protocol's errors, whatever the HTTP status."""
        url = request_url(self.url, {"verb": verb, **arguments})
        reply = Reply()

        def is_worth_retrying(capture: Capture) -> bool:
            nonlocal reply
            reply = read_reply(capture.body)
            if _is_answer(reply, verb, capture) or is_bot_wall(capture.body):
                return False
            return is_transient(capture) or 200 <= capture.status < 300

        try:
            capture = await self.web.fetch(url, retry_if=is_worth_retrying)
        except HostDownError:
            raise
        except UnavailableError as error:
            raise BadReplyError(str(error)) from None
        except RefusedError as error:
            if error.reason is Reason.TOO_LARGE:
                raise BadReplyError(str(error).rstrip("."), too_large=True) from None
            raise
        if _is_answer(reply, verb, capture):
            return Page(replace(capture, harvested=True), reply)
        if is_bot_wall(capture.body):
            raise BotWallError(self.url)
        raise BadReplyError(_what_is_wrong(reply, verb, capture), status=capture.status)


def _is_answer(reply: Reply, verb: str, capture: Capture) -> bool:
    if reply.damage:
        return False
    if reply.error:
        return reply.error.code in _PROTOCOL_ERRORS
    # A server that fails halfway through a page may still close its tags.
    return reply.verb == verb and not is_transient(capture)


def _what_is_wrong(reply: Reply, verb: str, capture: Capture) -> str:
    if capture.status >= 300:
        return f"HTTP {capture.status}"
    if reply.error:
        return f"the error {reply.error}"
    return reply.damage.detail if reply.damage else f"the reply holds no {verb}"


def base_url(url: str) -> str:
    """Cut from an endpoint's address the request that was pasted with it. Other arguments stay."""
    parts = urlsplit(url)
    kept = (pair for pair in parts.query.split("&") if pair.partition("=")[0] not in _ARGUMENTS)
    return parts._replace(query="&".join(kept), fragment="").geturl()


def request_url(endpoint: str, arguments: dict[str, str]) -> str:
    base = base_url(endpoint)
    return f"{base}{'&' if '?' in base else '?'}{urlencode(arguments, quote_via=quote)}"


def is_bot_wall(body: bytes) -> bool:
    return not is_xml_records(body) and has_wall_marker(body)
