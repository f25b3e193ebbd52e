"""Separators: what a source puts between the keywords that it packs into one subject."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from kpcorpus.builders.cleaning.disciplines import LINKS, mentions_field
from kpcorpus.builders.cleaning.documents import Phrase
from kpcorpus.builders.cleaning.habits.traits import (
    MIN_RECORDS,
    Finding,
    Habits,
    Kind,
    Tallies,
    Trait,
)
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.config.habits import Habit
from kpcorpus.text.characters import IN_BRACKETS

RUN_TOGETHER = "(nothing)"  # as in "Beaver damsWater quality"
SPACE = " "  # as in "Beaver dams Water quality"

# The signs of a separator in a record.
_LEADS = 1  # it is the most frequent one, in one of few subjects
_SEVERAL = 2  # times in that subject
_ITEMS_IN_TEXT = 4

_FEW_SUBJECTS = 2  # in a language
_MIN_SHARE, _ALWAYS = 0.25, 0.8  # of the records with subjects
_MIN_CLEAR, _MIN_CLEAR_SHARE = 5, 0.05  # suffice, of lists that their texts bear out
_MIN_SEVERAL, _MIN_IN_TEXT = 0.5, 0.4  # of those in which it leads
_MAX_CHARACTERS = 2_000
_OF_PATHS = {"--", "::", ">", "/", "-", SPACE}  # these also join the parts of one heading

_MARK = re.compile(
    rf"{IN_BRACKETS}|(?P<mark> [^\w\s()\[\]]{{1,4}} "
    r"""| ?(?:[^\w\s()\[\]'’"“”«»%&+?!]|_){1,4} ?)"""
)
_JOINT = regex.compile(
    r"""(?<=\p{Ll}{3}|\))(?=\p{Lu})
      | (?<=\p{Ll}{2}|\p{Lu}|\d|\p{L}\.)(?=\p{Lu}\p{Ll}{2})""",
    regex.VERBOSE,
)
_BEFORE_CAPITAL = regex.compile(r"(?<=(\w+)) (?=(\p{Lu}\w*))")
_ACRONYM = re.compile(r"\b[A-Z][A-Z\d]{1,7}\b")

Span = tuple[int, int]


def _candidates(subject: str, own: OwnText) -> dict[str, list[Span]]:
    """Find where each possible separator stands in a subject."""
    found: dict[str, list[Span]] = {}
    if len(subject) > _MAX_CHARACTERS:
        return found
    for match in _MARK.finditer(subject):
        if match["mark"] and match.start() and match.end() < len(subject):
            found.setdefault(_named(match["mark"]), []).append(match.span())
    if not subject[1:].islower() and not subject.isupper():
        joints = [match.span() for match in _JOINT.finditer(subject)]
        if joints := [span for span in joints if _word_at(subject, span[0]) not in own.as_written]:
            found[RUN_TOGETHER] = joints
        if not found.keys() - {RUN_TOGETHER, "-", "_"} and (spaces := _spaces(subject, own)):
            found = {SPACE: spaces} if len(spaces) >= len(joints) else found
    return found


def _spaces(subject: str, own: OwnText) -> list[Span]:
    """Find the spaces before capitals, unless the subject may be one phrase in title case."""
    spaces = list(_BEFORE_CAPITAL.finditer(subject))
    pairs = (f"{space[1]} {space[2]}" for space in spaces)
    is_phrase = len(spaces) < 2 or (len(spaces) < 4 and mentions_field(subject))
    if is_phrase or any(space[1].lower() in LINKS for space in spaces) or any(map(own.uses, pairs)):
        return []
    return [space.span() for space in spaces]


def _named(mark: str) -> str:
    """Name a separator. A dash or slash with spaces around it is another one than without."""
    bare = mark.strip(" ")
    return f" {bare} " if bare != mark and bare not in (",", ";") else bare


def _word_at(subject: str, place: int) -> str:
    """Give the letters around a place, so that "YouTube" stays whole if the record writes it."""
    return subject[max(place - 3, 0) : place + 3]


def _items(subject: str, spans: Sequence[Span]) -> list[str]:
    starts, ends = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(subject)]
    return [subject[start:end] for start, end in zip(starts, ends, strict=True)]


def _leading(candidates: dict[str, list[Span]]) -> str:
    return max(candidates, key=lambda mark: (len(candidates[mark]), mark not in _OF_PATHS))


def _is_few(fields: Sequence[Phrase]) -> bool:
    return max(Counter(tag for _, tag in fields).values(), default=0) <= _FEW_SUBJECTS


def traits(fields: Sequence[Phrase], own: OwnText) -> Iterator[Trait]:
    signs: dict[str, int] = {}
    if _is_few(fields):
        for subject, _ in fields:
            candidates = _candidates(subject, own)
            signs = dict.fromkeys(candidates, 0) | signs
            if candidates and not own.uses(subject):
                mark = _leading(candidates)
                items = _items(subject, candidates[mark])
                in_text = 3 * sum(map(own.uses, items)) >= len(items)
                found = _LEADS + _SEVERAL * (len(items) > 2) + _ITEMS_IN_TEXT * in_text
                signs[mark] = max(signs[mark], found)
    else:
        marks = _MARK.findall("()".join(field.text for field in fields))
        signs = dict.fromkeys(map(_named, filter(None, marks)), 0)
    return (Trait(Kind.SEPARATOR, mark, found) for mark, found in signs.items())


def other_readings(fields: Sequence[Phrase], own: OwnText) -> list[list[Phrase]]:
    """Split the subjects at their likeliest separator, in case that proves to be the source's."""
    reading = []
    for subject, tag in fields if _is_few(fields) else ():
        candidates = _candidates(subject, own)
        mark = _leading(candidates) if candidates else SPACE
        is_list = mark not in (SPACE, ",", ";") and len(candidates[mark]) > 1
        reading += [
            Phrase(item, tag) for item in _items(subject, candidates[mark] if is_list else ())
        ]
    return [reading] if len(reading) > len(fields) else []


def learn(separators: Tallies, subjects: Tallies) -> Iterator[Finding]:
    for tally in separators.recurring:
        leads = tally.count(_LEADS)
        is_usual = leads >= max(MIN_RECORDS, _MIN_SHARE * subjects.records)
        is_always = leads >= _ALWAYS * subjects.records and tally.text.strip() not in {
            *_OF_PATHS,
            "",
        }
        makes_lists = tally.count(_SEVERAL) >= _MIN_SEVERAL * leads
        is_borne_out = tally.count(_ITEMS_IN_TEXT) >= _MIN_IN_TEXT * leads
        is_clear = tally.count(_SEVERAL | _ITEMS_IN_TEXT) >= max(
            _MIN_CLEAR, _MIN_CLEAR_SHARE * subjects.records
        )
        if (is_usual and is_always + makes_lists + is_borne_out >= 2) or (
            is_clear and makes_lists and tally.text.strip() not in _OF_PATHS
        ):
            yield Finding(Habit.SEPARATORS, tally)


def shown(fields: Sequence[Phrase], own: OwnText, habits: Habits) -> set[str]:
    """Find which of its source's separators a record's subjects have."""
    found = traits(fields, own) if Habit.SEPARATORS in habits.sorts else ()
    return {trait.text for trait in found if habits.has(Habit.SEPARATORS, trait.text)}


def split(subject: str, own: OwnText, marks: set[str]) -> list[str]:
    """Split a subject at the most frequent of some marks. Commas and semicolons are left alone."""
    candidates = {
        mark: spans
        for mark, spans in _candidates(subject, own).items()
        if mark not in (",", ";") and mark in marks
    }
    if not candidates or own.uses(subject):
        return [subject]
    mark = _leading(candidates)
    items = _items(subject, candidates[mark])
    if mark == RUN_TOGETHER:
        return [part for item in items for part in _acronyms(item, own)]
    return [item.replace("_", " ") for item in items] if mark == SPACE else items


def _acronyms(item: str, own: OwnText) -> list[str]:
    """Split acronyms that are run together, as in "DNARNA", if the text has each of them."""
    if not item.isupper() or not item.isalnum() or own.uses(item):
        return [item]
    known = sorted(set(_ACRONYM.findall(own.as_written)), key=lambda word: (-len(word), word))
    found = re.findall("|".join(known), item) if known else []
    return found if "".join(found) == item else [item]
