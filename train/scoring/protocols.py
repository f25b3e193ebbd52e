"""Protocols, which are named sets of scoring choices in protocols.toml, and the scores' names."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from kpcorpus.errors import unknown_choice

KINDS = ("all", "present", "absent")
_MEANINGS = {
    "present|absent": "A keyphrase is present if it occurs in the text, and otherwise absent.",
    "@": "P is precision, R is recall, and F1 balances the two. @5 scores the first 5 predictions.",
    "@M": "@M scores all of a row's predictions.",
    "@O": "@O scores as many predictions as the row has keyphrases.",
    "map|ndcg": "MAP and NDCG are higher when the right predictions come first.",
    "semantic": "SemP, SemR and SemF1 also credit a prediction that is near in meaning.",
}


class Metric(NamedTuple):
    """A score that a table shows: a kind of keyphrase, and a metric's name such as `f1@10`."""

    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind}:{self.name}"

    @property
    def label(self) -> str:
        """The metric as the papers spell it, such as `absent R@10` or `all SemF1`."""
        short = self.name.replace("precision", "p").replace("recall", "r").upper()
        return f"{self.kind} {short.replace('SEMANTIC_', 'Sem')}".strip()

    def of(self, scores: Any) -> Any:
        return scores[self.kind][self.name]


class Protocol(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    pad: bool  # precision at k divides by k, even where fewer predictions were made
    f1: Literal["of-means", "per-document"]
    stem: bool
    normalise: bool  # accents are composed, and capitals lowered by the language's own rules
    search_title: bool  # a keyphrase that is only in the title is present
    merge_gold: bool  # repeated gold keyphrases count once
    headline: tuple[Metric, ...]  # the figures that its paper reports


@cache
def all_protocols() -> dict[str, Protocol]:
    text = files("kpcorpus.train.scoring").joinpath("protocols.toml").read_text("utf-8")
    return {name: Protocol(name=name, **table) for name, table in tomllib.loads(text).items()}


def protocol_named(name: str) -> Protocol:
    if name not in all_protocols():
        raise unknown_choice("protocol", name, all_protocols())
    return all_protocols()[name]


def explanation(shown: Sequence[Metric]) -> list[str]:
    """Explain the terms in some metrics' labels, for a reader who is new to the field."""
    names = " ".join(map(str, shown))
    return [meaning for term, meaning in _MEANINGS.items() if re.search(term, names)]
