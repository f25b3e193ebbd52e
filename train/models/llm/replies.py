"""A model's replies, and the keyphrases in them, whichever way it chose to list them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple, Protocol

import msgspec

from kpcorpus.progress import Progress
from kpcorpus.train.models.prompts import split_list, without_repeats

Conversation = list[dict[str, str]]  # turns, each with a `role` and a `content`

MAX_TOKENS = 128  # of a reply, by default

_MAX_WORDS = 10  # a longer item is a sentence
_PROSE_WORDS = 4  # from this mean length, what commas separate in a sentence are its clauses
_THINK_BLOCK = re.compile(r"(?s)^.*</think>|<think>.*")
_JSON_LIST = re.compile(r'\[\s*(?=")')
_JSON_ITEM = re.compile(r'("(?:[^"\\]|\\.)*")\s*,?\s*')
_BULLET = re.compile(r"^\s*(?:[-*•–]|\d{1,2}[.)])\s+")
_INTRODUCTION = re.compile(r"^[^;\n]*?(?:key ?(?:word|phrase)|mots.cl)[^;\n]*?[:：]", re.IGNORECASE)
_REFUSAL = re.compile(r"(?:I|[Ss]orry|As an AI)\b[ ,'’]")
_ENCLOSED = re.compile(r"^\[(.*)\]$|^'(.*)'$", re.DOTALL)
_OPENS_WITH_JSON = re.compile(r"\s*(?:```\w*\s*)?[\[{]")
_OPENING = re.compile(r"\A[^.;:\n]{0,100}:\**\s")  # as in "Here they are:"
_SENTENCE = re.compile(r"\w{3}[.?!:]\**\s|[。？！]")
_REASONING = re.compile(
    r"\b(?:(?:I|[Ww]e) (?:need|should|will|must)|[Ll]et's|[Ll]et me|user wants)\b"
)
_DECORATION = ' .*`"“”«»'


class Reply(NamedTuple):
    text: str
    cut: bool = False  # by the limit on tokens
    model: str = ""  # as a server names it


class Chat(Protocol):
    """A language model on this machine or behind an endpoint."""

    identity: dict[str, Any]  # all that its replies are known to depend on, and no credential
    parameters: dict[str, Any]  # of its search, such as `temperature`

    def still_gives(self, replies: Iterable[tuple[Conversation, Reply]]) -> bool:
        """True if the model that answers now is the one that gave these earlier replies."""

    def answer(
        self, conversations: Sequence[Conversation], progress: Progress
    ) -> Iterator[tuple[Conversation, Reply]]:
        """Answer conversations, and give the replies as they come, in any order."""


def keyphrases_in(reply: Reply) -> list[str]:
    """Read a reply's keyphrases. A refusal, prose or cut-off reasoning has none."""
    text = _THINK_BLOCK.sub("", reply.text).lstrip()
    if reply.cut and not _is_only_a_list(text):
        return []
    whole = _without_last_item(text) if reply.cut else text
    items = _json_items(text) or _written_items(_unenclosed(whole.strip()))
    plain = (_unenclosed(_BULLET.sub("", item).strip(_DECORATION)).strip() for item in items)
    return without_repeats(item for item in plain if len(item.split()) <= _MAX_WORDS)


def _is_only_a_list(text: str) -> bool:
    """Tell a cut list from cut reasoning, whose `<think>` a chat template may have swallowed."""
    if _OPENS_WITH_JSON.match(text) and _json_items(text):
        return True
    lines = [_BULLET.sub("", line) for line in _OPENING.sub("", text).splitlines()]
    lengths = [len(item.split()) for line in lines for item in split_list(line) if item]
    is_short = max(lengths, default=0) <= _MAX_WORDS and sum(lengths) <= _PROSE_WORDS * len(lengths)
    return is_short and not (_SENTENCE.search("\n".join(lines)) or _REASONING.search(text))


def _without_last_item(text: str) -> str:
    before, _, line = text.rpartition("\n")
    separator = ";" if ";" in line or _BULLET.match(line) else ","
    return f"{before}\n{line[: line.rfind(separator) + 1]}"


def _unenclosed(text: str) -> str:
    return _ENCLOSED.sub(r"\1\2", text)


def _json_items(text: str) -> list[str]:
    """Read the strings of a text's first JSON list, which may lack its end."""
    items = []
    place = found.end() if (found := _JSON_LIST.search(text)) else len(text)
    while item := _JSON_ITEM.match(text, place):
        try:
            items.append(msgspec.json.decode(item[1], type=str))
        except msgspec.DecodeError:
            break
        place = item.end()
    return items


def _written_items(text: str) -> list[str]:
    lines = [_INTRODUCTION.sub("", line).strip(" *") for line in text.splitlines()]
    lines = [line for line in lines if line and not line.endswith(":") and "```" not in line]
    if bullets := list(filter(_BULLET.match, text.splitlines())):
        # What follows a colon explains the keyphrase.
        terms = (_INTRODUCTION.sub("", line).strip().partition(": ")[0] for line in bullets)
        return [item for term in terms for item in term.split(";")]
    if listed := [line for line in lines if ";" in line]:
        return [item for line in listed for item in split_list(line)]
    return [item for line in lines if not _is_prose(line) for item in split_list(line)]


def _is_prose(line: str) -> bool:
    lengths = [len(item.split()) for item in split_list(line)]
    is_sentence = line.endswith((".", "!", "?")) and fmean(lengths) >= _PROSE_WORDS
    return is_sentence or max(lengths) > _MAX_WORDS or bool(_REFUSAL.match(line))
