"""Recipes: named sets of build settings, kept as data in recipes.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, ConfigDict

from kpcorpus.errors import unknown_choice

Genre = Literal["scholarly", "news"]
Duplicates = Literal["near", "exact", "across-splits"]


class Recipe(BaseModel):
    """The steps of a build. Its name also chooses how records are cleaned."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    description: str
    genre: Genre  # how HTML is read; news text is not published by default
    min_keyphrases: int
    max_keyphrases: int | None = None
    site_labels: bool  # remove subjects that most of a source's documents have
    learns_habits: bool = False
    follows_paper: bool = False  # so its rows never change, faults included
    duplicates: Duplicates
    keeps_repeats: bool = False  # a joined row lists a keyphrase once for each of its languages
    split_method: Literal["hash", "papyrus-2022"]
    split_shares: tuple[float, float, float]  # train, validation, test

    @property
    def follows_similar_texts(self) -> bool:
        """Whether a new text takes the split of a similar text, and not only of an equal one."""
        return not self.follows_paper and self.duplicates != "across-splits"


@cache
def all_recipes() -> dict[str, Recipe]:
    tables = tomllib.loads(files(__package__).joinpath("recipes.toml").read_text("utf-8"))
    return {name: Recipe(name=name, **table) for name, table in tables.items()}


def recipe_named(name: str) -> Recipe:
    if name not in all_recipes():
        raise unknown_choice("recipe", name, all_recipes())
    return all_recipes()[name]
