"""From a record's descriptions to one clean abstract for each language.

Lengths are in bytes, which vary less between scripts than words or letters do.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from kpcorpus.builders.cleaning.boilerplate import cut_closing, cut_heading, cut_keyword_lists
from kpcorpus.builders.cleaning.copyrights import COPYRIGHT_RULE, cut_copyright
from kpcorpus.builders.cleaning.documents import KEYWORD_LIST_RULE, Change
from kpcorpus.builders.cleaning.front_matter import (
    after_title,
    cut_contents,
    find_front_matter,
    is_mostly_names,
    is_table_of_contents,
)
from kpcorpus.builders.cleaning.habits import margins, notes
from kpcorpus.builders.cleaning.habits.traits import Habits
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.builders.cleaning.patterns import ABSTRACTS
from kpcorpus.builders.cleaning.plain_text import cut_language_prefix
from kpcorpus.builders.cleaning.translations import Guess, split_by_language
from kpcorpus.config.habits import Habit
from kpcorpus.records import Record, Subject, Text

_NOTE = re.compile(ABSTRACTS["notes"])
_SIDE_NOTE = re.compile(ABSTRACTS["side_notes"])
_PLACEHOLDER = re.compile(rf"\W{{0,3}}{ABSTRACTS['placeholders']}", re.IGNORECASE)

_SECOND_SENTENCE = re.compile(r"[^\W\d]{4}[.。] ?\w[^\W\dA-Z]* [a-zà-ÿ]")

_MIN_MARKED_BYTES, _MIN_UNMARKED_BYTES = 25, 80
_MAX_NOTE_BYTES = 600
_MAX_ASIDE_BYTES, _ASIDE_SHARE = 350, 1 / 5  # beside a much longer description
_SIDE_SHARE = 0.6  # a translation is longer
_OPENING_CHARACTERS = 200

_TOPIC_WORD = re.compile(r"\w{6,}")
_COMPARED_CHARACTERS = 2_000
# The share of the shorter text's topic words that the other has too.
_SAME_TOPIC, _SAME_TEXT = 0.12, 0.6

_MAX_ROUNDS = 6  # of cutting what the last cut has uncovered


def trim_descriptions(
    descriptions: Sequence[Text],
    titles: Sequence[str],
    habits: Habits,
    listed: list[Subject],
    changes: list[Change],
) -> list[Text]:
    """Cut from plain descriptions what stands around an abstract, and add keywords to `listed`."""
    texts = []
    for description in descriptions:
        text = description.value
        is_note = notes.is_note(text, description.role, habits)
        if is_note:
            changes.append(Change("abstract", "learned_note", text))
            continue
        if description.role != "note":
            rest, found = margins.cut_keywords(text, habits)
            listed.extend(map(Subject, found))
            text = _edited(text, KEYWORD_LIST_RULE, rest, changes)
            if habits.found and margins.may_have_margins(text):
                text = _without_margins(text, titles, habits, changes)
        role = "abstract" if is_note is False else description.role
        texts.append(Text(_trim(text, listed, changes), role=role))
    return texts


def choose_abstracts(
    texts: list[Text],
    record: Record,
    guesses: Mapping[str, Guess],
    listed: list[Subject],
    changes: list[Change],
) -> dict[str, str]:
    """Choose one abstract for each language among the trimmed descriptions, in their order."""
    by_language: defaultdict[str, list[Text]] = defaultdict(list)
    for text in _without_notes(texts, record, changes):
        for language, part in _in_each_language(text.value, guesses[text.value], listed, changes):
            by_language[language].append(Text(part, role=text.role))
    return {language: _one_of(parts, changes) for language, parts in by_language.items()}


def _without_margins(
    text: str, titles: Sequence[str], habits: Habits, changes: list[Change]
) -> str:
    if habits.has(Habit.OPENINGS, margins.TITLE):
        text = _edited(text, "front_matter", after_title(text, titles), changes)
    if habits.has(Habit.OPENINGS, margins.FRONT_MATTER) and (front := find_front_matter(text)):
        text = _edited(text, "front_matter", text[front.end :], changes)
    return margins.cut_margins(text, habits, changes)


def _trim(text: str, listed: list[Subject], changes: list[Change]) -> str:
    """Cut off what is around the abstract itself, and add the keywords to `listed`."""
    for _ in range(_MAX_ROUNDS):
        before = text
        text, _prefix = cut_language_prefix("abstract", text, changes)
        text = _edited(text, COPYRIGHT_RULE, cut_copyright(text), changes)
        text = _edited(text, "heading", cut_heading(text), changes)
        if (front := find_front_matter(text)) and front.is_sure:
            text = _edited(text, "front_matter", text[front.end :], changes)
        text = _edited(text, "table_of_contents", cut_contents(text), changes)
        text = _edited(text, "closing_notice", cut_closing(text), changes)
        rest, found = cut_keyword_lists(text)
        text = _edited(text, KEYWORD_LIST_RULE, rest, changes)
        listed.extend(map(Subject, found))
        if text == before:
            break
    return text


def _edited(text: str, rule: str, after: str, changes: list[Change]) -> str:
    if after != text:
        changes.append(Change("abstract", rule, text, (after,) if after else ()))
    return after


def _without_notes(texts: list[Text], record: Record, changes: list[Change]) -> Iterator[Text]:
    sizes = [len(text.value.encode()) * (text.role != "note") for text in texts]
    longest, second, *_ = sorted([*sizes, 0, 0], reverse=True)
    for text, size in zip(texts, sizes, strict=True):
        other = second if size == longest else longest
        if text.value and (rule := _why_not_abstract(text, size, other, record)):
            changes.append(Change("abstract", rule, text.value))
        elif text.value:
            yield text


def _in_each_language(
    text: str, guess: Guess, listed: list[Subject], changes: list[Change]
) -> Iterator[tuple[str, str]]:
    parts = split_by_language(text, guess)
    if len(parts) > 1:
        changes.append(Change("abstract", "two_languages", text, tuple(dict(parts).values())))
        parts = [(language, _trim(part, listed, changes)) for language, part in parts]
    return ((language, part.replace("\n", " ")) for language, part in parts if part)


def _one_of(texts: list[Text], changes: list[Change]) -> str:
    """Choose the best of several texts in one language, with the paragraphs that continue it."""
    if len(texts) == 1:
        return texts[0].value
    groups = [[texts[0]]]
    for text in texts[1:]:
        if _continues(groups[-1], text):
            groups[-1].append(text)
        else:
            groups.append([text])
    kept = max(groups, key=_merit)
    abstract = " ".join(text.value for text in kept)
    if len(kept) > 1:
        changes.append(Change("abstract", "paragraphs", kept[0].value, (abstract,)))
    others = (text for group in groups if group is not kept for text in group)
    changes.extend(Change("abstract", "second_abstract", text.value) for text in others)
    return abstract


def _merit(paragraphs: Sequence[Text]) -> tuple[bool, bool, int]:
    """Rank an abstract: a marked one, then one that does not open as a note, then the longer."""
    first = paragraphs[0]
    is_marked = first.role == "abstract"
    is_unlike_note = is_marked or not _reads_as_note(first.value[:_OPENING_CHARACTERS])
    return is_marked, is_unlike_note, sum(len(text.value) for text in paragraphs)


def _why_not_abstract(
    description: Text, size: int, longest_other: int, record: Record
) -> str | None:
    """Name the rule that leaves a description out, if any, given the longest other one's size."""
    if description.role == "note":
        return "note"
    text = description.value
    if size <= _MAX_NOTE_BYTES and _PLACEHOLDER.fullmatch(text):
        return "placeholder"
    if is_table_of_contents(text):
        return "table_of_contents"
    if description.role == "abstract":
        return "too_short" if size < _MIN_MARKED_BYTES or not any(map(str.isalpha, text)) else None
    # Unless the record has another, it may be an abstract with a note in it.
    has_other = longest_other > _MAX_ASIDE_BYTES
    is_aside = size < min(_MAX_ASIDE_BYTES, longest_other * _ASIDE_SHARE)
    if size < longest_other * _SIDE_SHARE and _SIDE_NOTE.search(text.lower()):
        is_note = True
    elif size > _MAX_NOTE_BYTES:
        is_note = has_other and _reads_as_note(text[:_OPENING_CHARACTERS])
    else:
        is_note = (
            size < _MIN_UNMARKED_BYTES
            or is_aside
            or _reads_as_note(text if has_other else text[:_OPENING_CHARACTERS])
            or _is_citation(text)
        )
    return "note" if is_note and (is_aside or not _is_on_its_subjects(text, record)) else None


def _is_on_its_subjects(text: str, record: Record) -> bool:
    """True if a text is prose that uses a third of the record's subjects, which no note does."""
    sentence = text.lower().rstrip(".。")
    if sentence == text.lower() or is_mostly_names(text):
        return False
    if _reads_as_note(text) and not _SECOND_SENTENCE.search(text):
        return False  # "Review of…" names its subjects too
    if any(title.value.lower().strip(" .") in sentence for title in record.titles):
        return False  # a citation of the item
    used = set(filter(OwnText([], [text]).uses, (one.value.lower() for one in record.subjects)))
    return len(used) >= max(2, len(record.subjects) / 3) and 2 * len("".join(used)) < len(text)


def _reads_as_note(text: str) -> bool:
    return _NOTE.search(text.lower().replace("\n", " ")) is not None


def _is_citation(text: str) -> bool:
    return is_mostly_names(text) and not text.isupper()


def _continues(paragraphs: Sequence[Text], following: Text) -> bool:
    """True if `following` is more of an abstract, and neither a note nor another version of it."""
    if paragraphs[0].role or following.role:  # a field that is marked as an abstract is a whole one
        return False
    opening = " ".join(paragraph.value[:_COMPARED_CHARACTERS] for paragraph in paragraphs[:2])
    texts = opening, following.value[:_COMPARED_CHARACTERS]
    fewer, more = sorted((set(_TOPIC_WORD.findall(text.lower())) for text in texts), key=len)
    shared = len(fewer & more) / max(len(fewer), 1)
    return _SAME_TOPIC <= shared < _SAME_TEXT and not any(map(_reads_as_note, texts))
