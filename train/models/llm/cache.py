"""The replies that a model has given, kept in the user's cache folder so as to ask only once."""

import hashlib
import os
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from kpcorpus.train.models.llm.replies import Chat, Conversation, Reply

_LINE = msgspec.json.Decoder(tuple[str, str, Reply])


class ReplyCache:
    """A file for each model's name and settings, with a line for each conversation's digest.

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
                series, digest, reply = _LINE.decode(line)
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
