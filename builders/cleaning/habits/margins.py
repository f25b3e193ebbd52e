"""Margins: what a source puts before and after its abstracts, or its articles' bodies."""

import re
from collections.abc import Iterator
from itertools import islice

from kpcorpus.builders.cleaning.documents import Change
from kpcorpus.builders.cleaning.front_matter import after_title, find_front_matter, is_mostly_names
from kpcorpus.builders.cleaning.habits.traits import Finding, Habits, Kind, Tallies, Trait
from kpcorpus.builders.cleaning.own_text import has_words, searchable
from kpcorpus.builders.cleaning.packed_lists import split_known_list
from kpcorpus.builders.cleaning.patterns import ABSTRACTS
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.config.habits import Habit
from kpcorpus.records import Record
from kpcorpus.text.emails import MASK

FRONT_MATTER, TITLE = "(authors and affiliations)", "(title)"

# The signs of a margin in a record.
_FORMAL = 1  # it has what prose seldom has: an address, a notice, brackets all around
_LIST = 2  # after a label
_CONTENT = 4  # a section like others of its abstract, or figures on its own topic

_MIN_TEXT_CHARACTERS = 200
_REACH = 500  # characters from either end
_OPENING_SENTENCES, _CLOSING_SENTENCES = 2, 3
_MAX_QUOTED = 100  # characters
_MIN_SECTIONS, _TOPICS_SOUGHT = 3, 10
_MIN_LEFT = 0.3  # of a text; less would mean that the text itself recurs
_MIN_RECORDS, _MIN_SHARE, _MIN_FORMAL_SHARE = 5, 0.05, 0.002

# Between sentences, and not after "Dr." or an initial.
_BREAK = re.compile(
    r"[\n.!?。](?:(?<=[\n。])|(?<![ .][A-Z]\.)(?<!\b[A-Z][a-z]\.)"
    r"(?: (?=[^a-zà-ÿ\d]|https?:|www\.|doi)|(?=[(\[©]|[A-ZÀ-Þ][a-zà-ÿ]{2})))"
)
_HEADING = re.compile(
    r"[^\W\d]{3,20}(?: [^\W\d]{1,20}){0,3} ?[:：–—|] ?|[\[(][^\])]{2,40}[\])] ?"
    r"|[A-ZÀ-ÞА-Я]{7,20} (?=[A-ZÀ-ÞА-Я][a-zà-ÿа-я])"
    rf"|[^\W\d]{{4,20}}? ?(?={ABSTRACTS['sentence_openers']} )"
)
_SECTION = re.compile(rf"\W?{ABSTRACTS['sections']}\b", re.IGNORECASE)
_LABEL = re.compile(
    r"(?:\n|(?<=[^\sA-Z.]{3})[.!?] ?|。)"
    r"([^\W\d]{2,20}(?:[ -][^\W\d]{1,20}){0,2}) ?[:：]\s?([^:]{8,400})$"
)
_ANY_SECTION = re.compile(r"(?:^|\n|[.!?。] ?)[^\W\d]{2,20}(?: [^\W\d]{1,20}){0,3} ?[:：](?!/)")
_DIGIT = re.compile(r"\d")
_TOPIC_WORD = re.compile(r"[^\W\d]{7,}")
_KNOWN_LABEL = re.compile(ABSTRACTS["keyword_labels"], re.IGNORECASE)  # the general rule's
_FORMAL_SIGNS = ("://", "www.", "©", "@", MASK, "doi:", "DOI")
_MAX_ITEM_WORDS = 4  # on average


def _openings(text: str) -> Iterator[tuple[str, int]]:
    """Give each of a text's first sentences, with where the text would start without it."""
    start = 0
    for found in islice(_BREAK.finditer(text, 1, _REACH), _OPENING_SENTENCES):
        yield text[start : found.start() + 1], found.end()
        start = found.end()


def _closings(text: str) -> Iterator[tuple[str, int]]:
    """Give each of a text's last sentences, from the end, with where it would end without it."""
    end = len(text)
    for found in [*_BREAK.finditer(text, max(end - _REACH, 1), end - 1)][
        : -_CLOSING_SENTENCES - 1 : -1
    ]:
        yield text[found.end() : end], found.start() + 1
        end = found.start() + 1


def _heading(text: str) -> str:
    """Give the words that may be a text's heading. "Methods" and its like are none."""
    heading = _HEADING.match(text)
    return heading[0] if heading and not _SECTION.match(text) else ""


def _labelled_list(text: str) -> re.Match[str] | None:
    label = _LABEL.search(text, max(len(text) - 450, 0)) if ":" in text[-450:] else None
    return label if label and not _SECTION.match(label[1]) else None


def _is_formal(sentence: str) -> bool:
    is_bracketed = sentence[0] in "([" and sentence.rstrip(".\n")[-1] in ")]"
    return is_bracketed or any(map(sentence.__contains__, _FORMAL_SIGNS))


def _quoted(sentence: str) -> str:
    return sentence[:_MAX_QUOTED].strip()


def _has_sections(text: str) -> bool:
    """True if a text has labelled sections, in whatever language."""
    may_have = text.count(":") + text.count("：") >= _MIN_SECTIONS
    return may_have and len(_ANY_SECTION.findall(text)) >= _MIN_SECTIONS


def _is_prose(passage: str) -> bool:
    return not _is_formal(passage) and not is_mostly_names(passage)


def _topics(record: Record) -> list[str]:
    subjects = (subject.value.strip() for subject in record.subjects[:_TOPICS_SOUGHT])
    words = _TOPIC_WORD.findall(record.titles[0].value) if record.titles else []
    return [searchable(topic) for topic in (*subjects, *words[:_TOPICS_SOUGHT]) if topic]


def _gives_figures(sentence: str, record: Record | None) -> bool:
    """True if a sentence gives figures on the record's topic, as each part of a series may."""
    if record is None or not _DIGIT.search(sentence) or not _is_prose(sentence):
        return False
    searched = searchable(sentence)
    return any(has_words(searched, topic) for topic in _topics(record))


def may_have_margins(text: str) -> bool:
    """True if a text is long enough to have margins. A shorter one would be nearly all margin."""
    return len(text) >= _MIN_TEXT_CHARACTERS


def traits(text: str, record: Record | None) -> Iterator[Trait]:
    """Give a text's possible margins. `record` is None for news, which has no sections."""
    if not may_have_margins(text):
        return
    has_sections = record is not None and _has_sections(text)
    if heading := _heading(text):
        is_section = has_sections and not _ANY_SECTION.match(text[len(heading) :])
        yield Trait(Kind.OPENING, heading.strip(), _CONTENT * is_section)
    if record and after_title(text, [normalise(title.value) for title in record.titles]) != text:
        yield Trait(Kind.OPENING, TITLE)
    if find_front_matter(text):
        yield Trait(Kind.OPENING, FRONT_MATTER, _FORMAL)
    for kind, sentences in ((Kind.OPENING, _openings(text)), (Kind.CLOSING, _closings(text))):
        for sentence, _ in sentences:
            if any(map(str.isalpha, sentence)) and not _SECTION.match(sentence):
                content = _CONTENT * _gives_figures(sentence, record)
                yield Trait(kind, _quoted(sentence), _FORMAL * _is_formal(sentence) + content)
    if label := _labelled_list(text):
        is_list = _LIST * (_items_in_text(label) > 0)
        yield Trait(Kind.LABEL, label[1], is_list)
        is_section = has_sections and _is_prose(label[2])
        yield Trait(Kind.CLOSING, f"{label[1]}: *", is_list + _CONTENT * is_section)


def _items_in_text(label: re.Match[str]) -> int:
    """Count the items of the list after a label that the text before the label uses."""
    items, body = split_known_list(label[2]), label.string[: label.start()].lower()
    is_list = len(items) > 1 and len(label[2].split()) <= _MAX_ITEM_WORDS * len(items)
    return is_list * sum(item.strip(" .").lower() in body for item in items)


def learn(openings: Tallies, closings: Tallies, labels: Tallies) -> Iterator[Finding]:
    for habit, tallies in ((Habit.OPENINGS, openings), (Habit.CLOSINGS, closings)):
        for tally in tallies.recurring:
            share = _MIN_FORMAL_SHARE if tally.share(_FORMAL) >= 0.5 else _MIN_SHARE
            is_frequent = tally.records >= max(_MIN_RECORDS, share * tallies.records)
            if is_frequent and tally.share(without=_LIST | _CONTENT) > 0.5:
                yield Finding(habit, tally)
    for tally in labels.recurring:
        if tally.share(_LIST) >= 0.5:
            yield Finding(Habit.KEYWORD_LABELS, tally)


def cut_keywords(text: str, habits: Habits) -> tuple[str, list[str]]:
    """Cut a list of keywords after an unknown label off a text, and give the rest and the list.

    The label is its source's habit, or the list repeats much of the text, as no other does.
    """
    label = _labelled_list(text)
    if not label or _KNOWN_LABEL.search(label[1]) or habits.refuses(Kind.LABEL, label[1]):
        return text, []
    is_shown = _items_in_text(label) >= 3 and len(label[1].split()) <= 2 and not _has_sections(text)
    if is_shown or habits.has(Habit.KEYWORD_LABELS, label[1]):
        return text[: label.start(1)].rstrip(), split_known_list(label[2])
    return text, []


def cut_margins(text: str, habits: Habits, changes: list[Change]) -> str:
    """Cut its source's usual openings and closings off a text."""
    for rule, cut in (("learned_opening", _without_opening), ("learned_closing", _without_closing)):
        left = cut(text, habits)
        if left != text and len(left) >= _MIN_LEFT * len(text):
            changes.append(Change("abstract", rule, text, (left,)))
            text = left
    return text


def _without_opening(text: str, habits: Habits) -> str:
    if Habit.OPENINGS not in habits.sorts:
        return text
    heading = _heading(text)
    start = len(heading) if habits.has(Habit.OPENINGS, heading.strip()) else 0
    for index, (sentence, end) in enumerate(_openings(text)):
        if habits.has(Habit.OPENINGS, _quoted(sentence)):
            start = end
        elif index or not start:
            break
    return text[start:]


def _without_closing(text: str, habits: Habits) -> str:
    if Habit.CLOSINGS not in habits.sorts:
        return text
    if (label := _labelled_list(text)) and habits.has(Habit.CLOSINGS, f"{label[1]}: *"):
        text = text[: label.start(1)].rstrip()
    end = len(text)
    for sentence, start in _closings(text):
        if not habits.has(Habit.CLOSINGS, _quoted(sentence)):
            break
        end = start
    return text[:end].rstrip()
