"""Notes: descriptions that many records share, or that open as the source's notes do."""

from collections.abc import Iterator, Sequence

from kpcorpus.builders.cleaning.habits.traits import Finding, Habits, Kind, Tallies, Trait
from kpcorpus.config.habits import Habit
from kpcorpus.records import Record

# The signs of a description in a record.
_ASIDE = 1  # beside one that is much longer
_BESIDE = 2  # beside one that could be an abstract
_LONG = 4
_OPENING = 8  # the trait is only its first words
_ON_TOPIC = 16  # it uses one of the subjects, as the abstract of each part of a series may

_MAX_CHARACTERS, _QUOTED_CHARACTERS = 600, 60
_MIN_ABSTRACT_CHARACTERS = 200
_OPENING_WORDS = 3
_SUBJECTS_SOUGHT = 10
# Fewer records may be copies of one work or parts of a series, with their abstract.
_MIN_ALONE, _MIN_SHARE = 5, 0.01
_MOSTLY = 0.8


def _whole(text: str) -> str:
    """Quote a long text by three samples, which tell it from others as well as all of it does."""
    if len(text) <= 3 * _QUOTED_CHARACTERS:
        return text
    starts = 0, (len(text) - _QUOTED_CHARACTERS) // 2, len(text) - _QUOTED_CHARACTERS
    return " … ".join(text[start : start + _QUOTED_CHARACTERS] for start in starts)


def _quotations(text: str, role: str | None) -> list[str]:
    """List the ways to know a description again: by its whole text, and by its first words."""
    if not text or role == "note" or (role and len(text) > _MAX_CHARACTERS):
        return []  # of those marked as abstracts, only a short one may yet be a note
    if role or len(text) <= _QUOTED_CHARACTERS:
        return [_whole(text)]
    return [_whole(text), " ".join(text[:_QUOTED_CHARACTERS].split()[:_OPENING_WORDS]) + " *"]


def traits(texts: Sequence[str], record: Record) -> Iterator[Trait]:
    """Give a record's possible notes. `texts` are its plain descriptions, less marked notes."""
    roles = [text.role for text in record.descriptions if text.role != "note"]
    longest, second, *_ = sorted([*map(len, texts), 0, 0], reverse=True)
    for text, role in zip(texts, roles, strict=True):
        is_long = len(text) > _MAX_CHARACTERS
        other = second if len(text) == longest else longest
        is_beside = other >= _MIN_ABSTRACT_CHARACTERS
        signs = (
            _BESIDE * is_beside + _ASIDE * (is_beside and other >= 2 * len(text)) + _LONG * is_long
        )
        is_on_topic = not is_long and any(
            subject.value.lower() in text.lower() for subject in record.subjects[:_SUBJECTS_SOUGHT]
        )
        each = signs + _ON_TOPIC * is_on_topic, signs + _OPENING
        for quotation, its_signs in zip(_quotations(text, role), each, strict=False):
            yield Trait(Kind.NOTE, quotation, its_signs)


def learn(notes: Tallies) -> Iterator[Finding]:
    for tally in notes.recurring:
        if tally.count(_OPENING):
            is_note = tally.records >= _MIN_ALONE and tally.share(_ASIDE, without=_LONG) >= _MOSTLY
        elif tally.count(_LONG):
            is_note = tally.records >= _MIN_ALONE and tally.share(_BESIDE) >= _MOSTLY
        else:
            is_frequent = tally.records >= max(_MIN_ALONE, _MIN_SHARE * notes.records)
            is_note = (is_frequent and tally.share(_ON_TOPIC) < 0.5) or tally.share(
                _ASIDE
            ) >= _MOSTLY
        if is_note:
            yield Finding(Habit.NOTES, tally)


def is_note(text: str, role: str | None, habits: Habits) -> bool | None:
    """Tell whether a description is one of its source's notes, or None if no habit decides."""
    quotations = _quotations(text, role) if habits.found else []
    if any(habits.refuses(Kind.NOTE, quotation) for quotation in quotations):
        return False
    telling = quotations[:1] if len(text) > _MAX_CHARACTERS else quotations
    return any(habits.has(Habit.NOTES, quotation) for quotation in telling) or None
