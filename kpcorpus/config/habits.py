"""What can be learned about a source, by the names that stats.json and the settings give it."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Literal, Self, get_args

from pydantic import StrictBool, model_validator

from kpcorpus.config.validation import Table

Place = Literal["first", "next to last", "last", "alone"]  # of a subject among its record's
# `false` learns nothing of the kind. In a table, each value is declared or refused.
Overrule = StrictBool | dict[str, StrictBool]


class Habit(StrEnum):
    KEYWORD_SCHEMES = "keyword_schemes"
    CLASSIFICATION_SCHEMES = "classification_schemes"
    CLASSIFICATION_PLACES = "classification_places"
    CLASSIFICATIONS = "classifications"
    SITE_LABELS = "site_labels"
    SUBJECT_LISTS = "subject_lists"
    INDEX_TERMS = "index_terms"
    SEPARATORS = "separators"
    OPENINGS = "openings"
    CLOSINGS = "closings"
    KEYWORD_LABELS = "keyword_labels"
    NOTES = "notes"


MEANINGS = {
    Habit.KEYWORD_SCHEMES: "a prefix or suffix of authors' keywords, which is cut off",
    Habit.CLASSIFICATION_SCHEMES: "a prefix or suffix of subjects that are not keyphrases",
    Habit.CLASSIFICATION_PLACES: "where among the subjects the disciplines stand",
    Habit.CLASSIFICATIONS: "a subject from a closed list, which is not a keyphrase",
    Habit.SITE_LABELS: "a subject on most records, which is not a keyphrase",
    Habit.SUBJECT_LISTS: "what the lists of subjects are like, which helps to tell whose they are",
    Habit.INDEX_TERMS: "a subject that recurs as an indexer's do; its list decides whether it goes",
    Habit.SEPARATORS: "what stands between the keywords of a list",
    Habit.OPENINGS: "what is cut from the start of abstracts",
    Habit.CLOSINGS: "what is cut from the end of abstracts",
    Habit.KEYWORD_LABELS: "what introduces the keywords that end an abstract",
    Habit.NOTES: "a description that is not an abstract",
}


class HabitSettings(Table):
    """`[source.habits]`: the curator's word, which goes before whatever is learned."""

    learn: StrictBool = True
    keyword_schemes: Overrule = True
    classification_schemes: Overrule = True
    classification_places: Overrule = True
    classifications: Overrule = True
    site_labels: Overrule = True
    subject_lists: StrictBool = True
    index_terms: Overrule = True
    separators: Overrule = True
    openings: Overrule = True
    closings: Overrule = True
    keyword_labels: Overrule = True
    notes: Overrule = True

    def learns(self, habit: Habit) -> bool:
        return self.learn and getattr(self, habit) is not False

    def rulings(self) -> Iterator[tuple[Habit, str, bool]]:
        """List each value that is named, and whether it is declared to be such a habit."""
        for habit in Habit:
            if isinstance(table := getattr(self, habit), dict):
                yield from ((habit, value, holds) for value, holds in table.items())

    @model_validator(mode="before")
    @classmethod
    def _has_no_lists(cls, table: object) -> object:
        for key, value in table.items() if isinstance(table, dict) else ():
            if key in list(Habit) and not _is_overrule(value):
                raise ValueError(
                    f'`{key}` must be false, or a table such as {{ "this" = true, "that" = false }}'
                )
        return table

    @model_validator(mode="after")
    def _names_known_places(self) -> Self:
        for habit, value, _ in self.rulings():
            if habit == Habit.CLASSIFICATION_PLACES and value not in get_args(Place):
                raise ValueError(f"the place {value!r} is none of: {', '.join(get_args(Place))}")
        return self


def _is_overrule(value: object) -> bool:
    rulings = value.values() if isinstance(value, dict) else [value]
    return all(isinstance(ruling, bool) for ruling in rulings)
