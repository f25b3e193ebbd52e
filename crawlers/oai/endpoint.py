"""Asking an endpoint one question, until the answer is a whole OAI-PMH reply."""

from dataclasses import dataclass, replace

from kpcorpus.crawlers.oai.protocol import BotWallError, is_bot_wall, request_url
from kpcorpus.crawlers.web.failures import HostDownError, RefusedError, UnavailableError
from kpcorpus.crawlers.web.fetcher import Fetcher
from kpcorpus.crawlers.web.host import is_transient
from kpcorpus.oai.reply import Reply, read_reply
from kpcorpus.records import Capture, Reason

_PROTOCOL_ERRORS = {
    "badArgument",
    "badResumptionToken",
    "badVerb",
    "cannotDisseminateFormat",
    "idDoesNotExist",
    "noRecordsMatch",
    "noSetHierarchy",
}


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
        """The answer to the verb, or one of the protocol's errors, whatever the HTTP status."""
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
