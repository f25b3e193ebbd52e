"""A server that speaks OpenAI's chat API, as vLLM, llama.cpp and Ollama do."""

import os
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any

import httpx2
import msgspec
from yarl import URL

from kpcorpus.credentials import redacted
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress
from kpcorpus.train.models.llm.replies import Conversation, Reply

KEY_VARIABLE = "OPENAI_API_KEY"
PAUSES = (1, 2, 4, 8, 16)  # seconds before each further try

_AT_ONCE = 4
_TIMEOUT = httpx2.Timeout(600, connect=10)  # a server on a CPU queues its requests
_MAX_PAUSE = 120
_PASSING = (408, 429, 500, 502, 503, 504)
_ROUTE = "/chat/completions"

_log = get_logger(__name__)


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class Endpoint:
    def __init__(self, address: str, model: str, max_tokens: int) -> None:
        self._url = _completions_url(address)
        self._request = {"model": model, "max_tokens": max_tokens}
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
        self.identity: dict[str, Any] = {**self._request, "endpoint": redacted(self._url)}

    def answer(
        self, conversations: Sequence[Conversation], progress: Progress
    ) -> Iterator[tuple[Conversation, Reply]]:
        """After a failure nothing more is asked, and the replies under way are still given."""
        waiting = iter(conversations)
        outcomes: queue.SimpleQueue[tuple[Conversation, Reply | Exception]] = queue.SimpleQueue()
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        failure, under_way = None, 0
        with httpx2.Client(headers=headers, timeout=_TIMEOUT) as client:

            def ask(conversation: Conversation) -> None:
                try:
                    outcomes.put((conversation, self._reply(client, conversation)))
                except Exception as error:
                    outcomes.put((conversation, error))

            while True:
                for each in islice(waiting, 0 if failure else _AT_ONCE - under_way):
                    # A pool's threads would hold up Ctrl-C until the server had answered.
                    threading.Thread(target=ask, args=(each,), daemon=True).start()
                    under_way += 1
                if not under_way:
                    break
                conversation, outcome = outcomes.get()
                under_way -= 1
                if isinstance(outcome, Exception):
                    failure = failure or outcome
                else:
                    yield conversation, outcome
        if failure:
            raise failure

    def _reply(self, client: httpx2.Client, conversation: Conversation) -> Reply:
        response = self._post(client, {**self._request, "messages": conversation, "temperature": 0})
        if response.status_code != 200:
            hint = f" The key is read from {KEY_VARIABLE}." * (response.status_code in (401, 403))
            raise self._error(f"answered {response.status_code}: {self._quoted(response)}{hint}")
        try:
            choice = msgspec.json.decode(response.content, type=_Completion).choices[0]
        except (msgspec.DecodeError, UnicodeError):
            raise self._error(f"gave no chat completion, but: {self._quoted(response)}") from None
        return Reply(choice.message.content or "", choice.finish_reason == "length")

    def _post(self, client: httpx2.Client, request: dict[str, Any]) -> httpx2.Response:
        """Try again where the server is busy or the connection breaks."""
        pauses = list(PAUSES)
        while True:
            try:
                response = client.post(self._url, json=request)
            except httpx2.RequestError as error:
                if not pauses or isinstance(error, httpx2.ConnectError | httpx2.TimeoutException):
                    raise self._error(f"did not answer: {error or type(error).__name__}") from None
                cause, asked = type(error).__name__, ""
            else:
                if not pauses or response.status_code not in _PASSING:
                    return response
                cause, asked = str(response.status_code), response.headers.get("Retry-After", "")
            pause = max(pauses.pop(0), min(int(asked), _MAX_PAUSE) if asked.isdecimal() else 0)
            _log.info("%s from %s: trying again in %s s", cause, self.identity["endpoint"], pause)
            time.sleep(pause)

    def _quoted(self, response: httpx2.Response) -> str:
        """A server may repeat the key in its complaint."""
        text = response.text.replace(self._key, "***") if self._key else response.text
        return " ".join(text[:300].split())

    def _error(self, event: str) -> KpcorpusError:
        return KpcorpusError(
            f"{self._url} {event}\nThe replies so far are kept, so the same command resumes."
        )


def _completions_url(address: str) -> str:
    """From the server's address, its API's, or the whole one."""
    try:
        url = URL(address.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError("--endpoint must be an address such as http://localhost:8000/v1")
    base = url.path.rstrip("/").removesuffix(_ROUTE) if url.path != "/" else "/v1"
    return str(url.with_path(base + _ROUTE, keep_query=True))
