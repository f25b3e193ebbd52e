"""The replies that a model has given, kept in the user's cache folder so as to ask only once."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from kpcorpus.train.models.llm.replies import Conversation, Reply

_LINE = msgspec.json.Decoder(tuple[str, Reply])


class ReplyCache:
    """A file for each model and its settings, with a line for each conversation's digest."""

    def __init__(self, identity: Mapping[str, Any]) -> None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.path = home / "kpcorpus" / "replies" / f"{_digest(identity)}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._replies: dict[str, Reply] = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError, msgspec.DecodeError):  # a kill cut it short
                digest, reply = _LINE.decode(line)
                self._replies[digest] = reply

    def __contains__(self, conversation: Conversation) -> bool:
        return _digest(conversation) in self._replies

    def __getitem__(self, conversation: Conversation) -> Reply:
        return self._replies[_digest(conversation)]

    def add(self, conversation: Conversation, reply: Reply) -> None:
        digest = _digest(conversation)
        self._replies[digest] = reply
        with self.path.open("ab") as file:
            # The break comes first, so that no line continues one that was cut short.
            file.write(b"\n" + msgspec.json.encode((digest, reply)))


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]
