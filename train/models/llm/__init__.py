"""`llm:NAME`: asking about each row, with similar rows as shots, and caching the replies."""

import hashlib
import os
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from kpcorpus.config.model_options import Precision
from kpcorpus.dataset.examples import Data, Example
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress
from kpcorpus.text.copies import Fingerprints
from kpcorpus.text.matching import tokens
from kpcorpus.train.models.interface import Model
from kpcorpus.train.models.llm.replies import MAX_TOKENS, Chat, Conversation, Reply, keyphrases_in
from kpcorpus.train.models.prompts import default_prompt, filled, titled
from kpcorpus.train.runs import DataUsed
from kpcorpus.wording import counted

_MAX_TEXT_CHARACTERS = 6_000
# A run stops early unless, past its first replies, over this share of them are readable.
_FIRST_REPLIES, _READABLE_SHARE = 10, 1 / 8
_CACHE_LINE = msgspec.json.Decoder(tuple[str, str, Reply])

_log = get_logger(__name__)


class LanguageModel(Model):
    """An instruction model that is asked for each row's keyphrases."""

    options = ("title", "endpoint", "shots", "shots_from", "prompt", "max_tokens", "precision")

    def __init__(
        self,
        name: str,
        title: bool = True,
        endpoint: str | None = None,
        shots: int = 0,
        shots_from: Data | None = None,
        prompt: str | None = None,
        max_tokens: int | None = None,
        precision: Precision | None = None,
    ) -> None:
        self._title = title
        self._prompt = prompt or default_prompt()
        self._shots = Shots(shots_from.examples if shots_from else (), shots)
        self._chat = _chat(name, endpoint, max_tokens, precision)
        self.unreadable = 0  # among the replies of the last call
        self.settings: dict[str, Any] = {
            **self._chat.identity,
            "prompt": self._prompt,
            "title": title,
            "max_text_characters": _MAX_TEXT_CHARACTERS,
            "shots": shots,
            "shots_from": shots_from and DataUsed.of(shots_from).model_dump(),
        }

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        if cut := sum(len(self._text(row)) > _MAX_TEXT_CHARACTERS for row in examples):
            texts = counted(cut, "text is", "texts are")
            progress.note(f"{texts} cut at {_MAX_TEXT_CHARACTERS:,} characters.")
        replies = self._replies(list(map(self._conversation, examples)), progress)
        self.settings |= self._chat.parameters
        rankings = list(map(keyphrases_in, replies))
        self.unreadable = rankings.count([])
        if self.unreadable:
            at_limit = sum(r.cut for r, found in zip(replies, rankings, strict=True) if not found)
            progress.note(
                f"{self.unreadable:,} of {len(replies):,} replies are unreadable, and score 0."
                + (f" {at_limit:,} of those ended at --max-tokens." if at_limit else "")
            )
        return rankings

    def _conversation(self, row: Example) -> Conversation:
        """Ask about a row, after its shots as answered questions, the most similar last."""
        turns = []
        for shot in reversed(self._shots.for_row(row)):
            turns += [
                self._question(shot),
                {"role": "assistant", "content": "; ".join(shot.keyphrases)},
            ]
        return [*turns, self._question(row)]

    def _question(self, row: Example) -> dict[str, str]:
        text = self._text(row)[:_MAX_TEXT_CHARACTERS]
        return {"role": "user", "content": filled(self._prompt, text, row.language)}

    def _text(self, row: Example) -> str:
        return titled(row.title if self._title else "", row.abstract)

    def _replies(self, conversations: list[Conversation], progress: Progress) -> list[Reply]:
        """Get the replies, caching each as it comes, so that a stopped run loses few."""
        cache = ReplyCache(self._chat, conversations)
        known = [(each, cache[each]) for each in conversations if each in cache]
        missing = [each for each in conversations if each not in cache]
        _log.info("%d replies are taken from %s", len(known), cache.path)
        unreadable = []
        replies = chain(known, self._chat.answer(missing, progress))
        for done, (conversation, reply) in enumerate(replies, 1):
            if done > len(known):
                cache.add(conversation, reply)
            unreadable += [] if keyphrases_in(reply) else [reply]
            if done - len(unreadable) <= (done - _FIRST_REPLIES) * _READABLE_SHARE:
                raise _mostly_unreadable(unreadable, done)
            progress.update("Replies", done, len(conversations))
        return [cache[each] for each in conversations]


def _mostly_unreadable(unreadable: list[Reply], replies: int) -> KpcorpusError:
    remedy = (
        "They end at the limit on tokens, as when a model reasons first. Raise it, as with "
        "--max-tokens 4096, or turn the model's reasoning off."
        if 2 * sum(reply.cut for reply in unreadable) > len(unreadable)
        else "Choose another --prompt, some --shots, or another model."
    )
    return KpcorpusError(
        f"{len(unreadable):,} of the first {replies:,} replies hold no list of keyphrases, "
        f"such as {unreadable[-1].text[:100]!r}.\n{remedy}"
    )


def _chat(
    name: str, endpoint: str | None, max_tokens: int | None, precision: Precision | None
) -> Chat:
    if endpoint is None:
        from kpcorpus.train.models.llm.local import LocalChat

        return LocalChat(name, max_tokens or MAX_TOKENS, precision)
    if precision:
        raise UsageError("--precision does not apply to an --endpoint: its server chooses.")
    from kpcorpus.train.models.llm.endpoint import Endpoint

    return Endpoint(endpoint, name, max_tokens)


class Shots:
    """Finds the training rows most like a row, by the cosine of words weighted by rarity."""

    def __init__(self, rows: Sequence[Example], count: int) -> None:
        self._rows = [row for row in rows if row.keyphrases]
        self._count = count
        postings: defaultdict[str, list[int]] = defaultdict(list)
        for number, row in enumerate(self._rows):
            for word in _words(row):
                postings[word].append(number)
        self._postings = {word: np.array(numbers, np.int32) for word, numbers in postings.items()}
        self._lengths = np.sqrt(self._shared_weights(list(postings))).clip(min=1e-9)

    def for_row(self, row: Example) -> list[Example]:
        """Choose a row's shots, best first. Its copies and translations would give the answer."""
        similarities = self._shared_weights(_words(row)) / self._lengths
        nearest = (self._rows[number] for number in np.argsort(-similarities, kind="stable"))
        itself = Fingerprints.of([(row.title, row.abstract)])
        others = (
            other
            for other in nearest
            if not (row.document and row.document == other.document)
            and not itself.original_of(other.title, other.abstract)
        )
        return list(islice(others, self._count))

    def _shared_weights(self, words: Sequence[str]) -> NDArray[np.float64]:
        """Sum, for each training row, the squared weights of those `words` that it has."""
        sums = np.zeros(len(self._rows))
        for word in words:
            if (postings := self._postings.get(word)) is not None:
                sums[postings] += np.log((len(self._rows) + 1) / len(postings)) ** 2
        return sums


def _words(row: Example) -> list[str]:
    return list(dict.fromkeys(tokens(f"{row.title} {row.abstract}")))


class ReplyCache:
    """Replies in the user's cache folder: a file for each model, a line for each conversation.

    A server may put another model under a name. So the replies that are known to be of one model
    form a series, and a series is used only while the model still gives its replies.
    """

    def __init__(self, chat: Chat, wanted: Sequence[Conversation]) -> None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.path = home / "kpcorpus" / "replies" / f"{_digest(chat.identity)}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        stored: defaultdict[str, dict[str, Reply]] = defaultdict(dict)
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError, msgspec.DecodeError):  # a kill cut it short
                series, digest, reply = _CACHE_LINE.decode(line)
                stored[series][digest] = reply
        self._series = uuid.uuid4().hex[:12]
        self._replies: dict[str, Reply] = {}
        asked = {_digest(conversation): conversation for conversation in wanted}
        for series, replies in reversed(stored.items()):
            new = {
                d: reply for d, reply in replies.items() if d in asked and d not in self._replies
            }
            if new and chat.still_gives((asked[digest], new[digest]) for digest in new):
                self._series = series
                self._replies |= new

    def __contains__(self, conversation: Conversation) -> bool:
        return _digest(conversation) in self._replies

    def __getitem__(self, conversation: Conversation) -> Reply:
        return self._replies[_digest(conversation)]

    def add(self, conversation: Conversation, reply: Reply) -> None:
        digest = _digest(conversation)
        self._replies[digest] = reply
        with self.path.open("ab") as file:
            # The break comes first, so that no line continues one that was cut short.
            file.write(b"\n" + msgspec.json.encode((self._series, digest, reply)))


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]
