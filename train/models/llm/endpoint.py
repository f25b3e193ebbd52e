"""A server that speaks OpenAI's chat API, as vLLM, llama.cpp and Ollama do."""

import os
import queue
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated, Any

import httpx2
import msgspec
from yarl import URL

from kpcorpus.credentials import redacted
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress
from kpcorpus.train.models.llm.replies import MAX_TOKENS, Conversation, Reply

KEY_VARIABLE = "OPENAI_API_KEY"
PAUSES = (1, 2, 4, 8, 16)  # seconds before each further try

_AT_ONCE = 4
_TIMEOUT = httpx2.Timeout(600, connect=10)  # a server on a CPU queues its requests
_MAX_PAUSE = 120
_TEMPORARY = (408, 429, 500, 502, 503, 504)
_REFUSED = (400, 422)
_ROUTE = "/chat/completions"
_REASONING_TOKENS = 8192  # by default, for a model whose reasoning cannot be turned off
_REPLIES_COMPARED = 3  # a busy server varies a little, also at temperature 0
_PADDING = "Please read on. "

_log = get_logger(__name__)


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    model: str | None = None
    usage: _Usage | None = None

    @property
    def tokens_read(self) -> int:
        return (self.usage and self.usage.prompt_tokens) or 0


class Endpoint:
    def __init__(self, address: str, model: str, max_tokens: int | None) -> None:
        self._url = _completions_url(address)
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
        self.identity: dict[str, Any] = {
            "model": model,
            "max_tokens": max_tokens,
            "endpoint": redacted(self._url),
        }
        self.parameters: dict[str, Any] = {}  # the first of `_dialects` that the server takes
        self._served: str | None = None
        self._most_tokens, self._tokens_per_byte = 0, 0.0  # among the prompts so far

    def still_gives(self, replies: Iterable[tuple[Conversation, Reply]]) -> bool:
        """Ask a few conversations again, since a server may swap its model unannounced."""
        with self._client() as client:
            for conversation, earlier in islice(replies, _REPLIES_COMPARED):
                reply = self._reply(client, conversation)
                if reply.model != earlier.model:
                    return False
                if reply == earlier or "temperature" not in self.parameters:
                    return True
        return False

    def answer(
        self, conversations: Sequence[Conversation], progress: Progress
    ) -> Iterator[tuple[Conversation, Reply]]:
        """Ask a few conversations at a time. After a failure, give those under way and stop."""
        waiting = iter(sorted(conversations, key=_size, reverse=True))  # too long a one fails early
        outcomes: queue.SimpleQueue[tuple[Conversation, Reply | Exception]] = queue.SimpleQueue()
        failure, under_way = None, 0
        with self._client() as client:

            def ask(conversation: Conversation) -> None:
                try:
                    outcomes.put((conversation, self._reply(client, conversation)))
                except Exception as error:
                    outcomes.put((conversation, error))

            while True:
                at_once = _AT_ONCE if self.parameters else 1
                for each in islice(waiting, 0 if failure else at_once - under_way):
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

    def _client(self) -> httpx2.Client:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        return httpx2.Client(headers=headers, timeout=_TIMEOUT)

    def _reply(self, client: httpx2.Client, conversation: Conversation) -> Reply:
        completion = self._complete(client, conversation)
        self._check_all_was_read(client, conversation, completion.tokens_read)
        choice, model = completion.choices[0], completion.model or ""
        if self._served not in (None, model):
            raise self._error(f"changed its model from {self._served!r} to {model!r}.")
        self._served = model
        return Reply(choice.message.content or "", choice.finish_reason == "length", model)

    def _check_all_was_read(self, client: httpx2.Client, turns: Conversation, tokens: int) -> None:
        """Refuse a server that silently drops the start of a long prompt, as Ollama does.

        Such a server counts no more tokens when words are put before the prompt.
        """
        self._most_tokens = max(self._most_tokens, tokens)
        self._tokens_per_byte = max(self._tokens_per_byte, tokens / _size(turns))
        if not tokens or round(_size(turns) * self._tokens_per_byte) < self._most_tokens:
            return  # a longer prompt has fitted
        padded = [turns[0] | {"content": _PADDING + turns[0]["content"]}, *turns[1:]]
        if self._complete(client, padded).tokens_read > tokens:
            return
        if self._complete(client, [turns[0] | {"content": _PADDING}]).tokens_read < tokens:
            raise self._error(
                f"read only {tokens:,} tokens of a prompt, and dropped its start. Choose fewer "
                "--shots, or give the server a longer context (Ollama: OLLAMA_CONTEXT_LENGTH)."
            )

    def _complete(self, client: httpx2.Client, conversation: Conversation) -> _Completion:
        request = {"model": self.identity["model"], "messages": conversation}
        known = [self.parameters] if self.parameters else _dialects(self.identity["max_tokens"])
        for parameters in known:
            if (response := self._post(client, request | parameters)).status_code not in _REFUSED:
                break
        if response.status_code != 200:
            hint = f" The key is read from {KEY_VARIABLE}." * (response.status_code in (401, 403))
            raise self._error(f"answered {response.status_code}: {self._quoted(response)}{hint}")
        self.parameters = parameters
        try:
            return msgspec.json.decode(response.content, type=_Completion)
        except (msgspec.DecodeError, UnicodeError):
            raise self._error(f"gave no chat completion, but: {self._quoted(response)}") from None

    def _post(self, client: httpx2.Client, request: dict[str, Any]) -> httpx2.Response:
        """Send a request, and again where the server is busy or the connection breaks."""
        pauses = list(PAUSES)
        while True:
            try:
                response = client.post(self._url, json=request)
            except httpx2.RequestError as error:
                if not pauses or isinstance(error, httpx2.ConnectError | httpx2.TimeoutException):
                    raise self._error(f"did not answer: {error or type(error).__name__}") from None
                cause, asked = type(error).__name__, ""
            else:
                if not pauses or response.status_code not in _TEMPORARY:
                    return response
                cause, asked = str(response.status_code), response.headers.get("Retry-After", "")
            pause = max(pauses.pop(0), min(int(asked), _MAX_PAUSE) if asked.isdecimal() else 0)
            _log.info("%s from %s: trying again in %s s", cause, self.identity["endpoint"], pause)
            time.sleep(pause)

    def _quoted(self, response: httpx2.Response) -> str:
        """Quote the start of a response, without the key, which a server's complaint may repeat."""
        text = response.text.replace(self._key, "***") if self._key else response.text
        return " ".join(text[:300].split())

    def _error(self, event: str) -> KpcorpusError:
        return KpcorpusError(
            f"{self._url} {event}\nThe replies so far are kept, so the same command resumes."
        )


def _dialects(max_tokens: int | None) -> Iterator[dict[str, Any]]:
    """List the ways to ask for a greedy reply with the least reasoning, from the best one down.

    Ollama reasons unless told not to, and other servers refuse to be told. OpenAI's reasoning
    models refuse `max_tokens` and a temperature, and count their reasoning in the limit.
    """
    greedy = {"temperature": 0}
    newer = "max_completion_tokens"
    for limit, search in (("max_tokens", greedy), (newer, greedy), (newer, {})):
        for effort in ("none", "low", None):
            may_reason = effort == "low" or limit == newer
            tokens = max_tokens or (_REASONING_TOKENS if may_reason else MAX_TOKENS)
            yield {limit: tokens, **search, **({"reasoning_effort": effort} if effort else {})}


def _size(conversation: Conversation) -> int:
    return len(msgspec.json.encode(conversation))


def _completions_url(address: str) -> str:
    """Complete the address of a server, or of its API, to that of its chat completions."""
    try:
        url = URL(address.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError("--endpoint must be an address such as http://localhost:8000/v1")
    base = url.path.rstrip("/").removesuffix(_ROUTE) if url.path != "/" else "/v1"
    return str(url.with_path(base + _ROUTE, keep_query=True))
