"""Protocols: named sets of scoring choices, kept as data in protocols.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, ConfigDict

from kpcorpus.errors import unknown_choice

Kind = Literal["all", "present", "absent"]
KINDS: tuple[Kind, ...] = ("all", "present", "absent")
Headline = tuple[tuple[str, str], ...]  # scores to show, such as ("present", "f1@10")


class Protocol(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    pad: bool  # precision at k divides by k, even where fewer predictions were made
    f1: Literal["of-means", "per-document"]
    stem: bool
    normalise: bool  # accents are composed, and capitals lowered by the language's own rules
    search_title: bool  # a keyphrase that is only in the title is present
    merge_gold: bool  # repeated gold keyphrases count once
    headline: tuple[tuple[Kind, str], ...]  # the figures that its paper reports


@cache
def all_protocols() -> dict[str, Protocol]:
    text = files("kpcorpus.train.scoring").joinpath("protocols.toml").read_text("utf-8")
    return {name: Protocol(name=name, **table) for name, table in tomllib.loads(text).items()}


def protocol_named(name: str) -> Protocol:
    if name not in all_protocols():
        raise unknown_choice("protocol", name, all_protocols())
    return all_protocols()[name]
