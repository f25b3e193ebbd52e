"""Schemes: the prefix, suffix or shape that tells what kind of subject a subject is.

A scheme is written with a star for the term: `LCC:*`, `* (mesh)`. In a code, `A` stands for its
letters and `9` for its digits: `RC321-571` has the shape `A9-9`, and `QC Physics` has `A *`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from kpcorpus.builders.cleaning.disciplines import mentions_field
from kpcorpus.builders.cleaning.documents import Change, Phrase
from kpcorpus.builders.cleaning.habits.traits import Finding, Habits, Kind, Tallies, Tally, Trait
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.builders.cleaning.packed_lists import split_list
from kpcorpus.builders.cleaning.patterns import KEYWORD_SCHEME_NAMES, SUBJECTS
from kpcorpus.config.habits import Habit
from kpcorpus.text.characters import unaccented

RULE = "classification_scheme"

# The signs of a scheme in a record.
_TERMS_IN_TEXT = 1
_NAME_IN_TEXT = 2  # then it is part of the phrase, as in "Coleoptera: Carabidae"
_BESIDE_OTHERS = 4  # that seem to be the authors' keywords
_FIELDS = 8  # its terms read as the names of disciplines
_NUMBERS = 16  # its terms are numbers, or identifiers such as "p1037"

_MIN_RECORDS, _MIN_SHARE = 5, 0.1  # for what may as well be part of a phrase
_MIN_SHARE_OF_ACRONYM, _MIN_SHARE_OF_CAPTIONS = 0.03, 0.3
_MIN_FIELDS = 0.4  # "DNA Repair" has the shape of "QC Physics"
_SELDOM, _OFTEN = 0.1, 0.25


class Form(Enum):
    WRAPPER = auto()  # OpenAIRE's, which is never part of the term
    PREFIX = auto()
    SUFFIX = auto()
    CODE = auto()
    CAPTIONED_CODE = auto()


class Marked(NamedTuple):
    form: Form
    scheme: str
    name: str
    term: str


_MAY_BE_MARKED = re.compile(r"[A-Z]{1,3} |[^\d:/=\])#]*+.")
_WRAPPER = re.compile(r"\w{0,5}:eu-repo/classification/", re.IGNORECASE)
_PREFIX = re.compile(
    r"(?:\[[^\]]{1,30}\]|\S{0,100}[^\W\d][:/=#]{1,2}|(?:\w{1,20} ){1,3}\w{0,20}:) ?(?=\w)"
)
_NAMED_PREFIX = re.compile(r"\[[\w ]+\]\*|\w+:\*")
_SUFFIX = re.compile(r" ?[(\[]([^()\[\]\d]{1,40})[)\]]\.?$")
_CODE = re.compile(r"(?:[A-Z]{1,3} ?)?\d[\dA-Z.:/-]{0,20}")
_CAPTIONED_CODE = re.compile(r"(?:[A-Z]{1,3}[\d.]{0,8}|\d[\d.]{0,8})(?: -)? (?=[^\W\d_]{2})")
_HEADING = re.compile(r"[^,;]* - |[^,;/]*$")  # with subdivisions
_IDENTIFIER = re.compile(r"[\W\d_]*|[A-Za-z]{1,10}[_:-]?\d{2}[\w.-]*")
_VOCABULARY = re.compile(SUBJECTS["vocabularies"])
_SHORT_VOCABULARY = re.compile(SUBJECTS["short_vocabularies"])
_ACRONYM = re.compile(rf"(?!{SUBJECTS['short_words']}$)[a-z]{{2,5}}")


@lru_cache(maxsize=1024)
def read_scheme(subject: str) -> Marked | None:
    if not _MAY_BE_MARKED.match(subject):
        return None
    if wrapper := _WRAPPER.match(subject):
        name, term = _name_and_term(subject[wrapper.end() :])
        return Marked(Form.WRAPPER, f"{wrapper[0]}{name}/*", name, term)
    if _CODE.fullmatch(subject):
        return Marked(Form.CODE, re.sub("[A-Z]+", "A", re.sub(r"\d+", "9", subject)), "", subject)
    if prefix := _PREFIX.match(subject):
        name = re.split("[:/=#]", prefix[0].strip("[]:/=# "))[-1]
        return Marked(Form.PREFIX, f"{prefix[0].rstrip()}*", name, subject[prefix.end() :])
    code = _CAPTIONED_CODE.match(subject)
    if code and subject[code.end()].isupper():
        return Marked(Form.CAPTIONED_CODE, "9 *" if subject[0].isdigit() else "A *", "", subject)
    if (suffix := _SUFFIX.search(subject, max(len(subject) - 45, 0))) and suffix.start():
        return Marked(
            Form.SUFFIX, f"* {suffix[0].strip(' .')}", suffix[1], subject[: suffix.start()]
        )
    return None


def _name_and_term(path: str) -> tuple[str, str]:
    """Split a path into scheme and term. Depositors may give their keywords twice, as both."""
    half = len(path) // 2
    if path[:half] == path[half + 1 :] and path[half : half + 1] == "/":
        return path[:half], path[:half]
    name, _, term = path.partition("/")
    return name, term.strip() or name


def traits(fields: Sequence[Phrase], own: OwnText) -> Iterator[Trait]:
    by_scheme, has_keywords = defaultdict(list), False
    for field in fields:
        if marked := read_scheme(field.text):
            by_scheme[marked.scheme].append(marked)
        has_keywords |= not marked or _names_keywords(marked.name)
    for scheme, group in by_scheme.items():
        terms = [item for marked in group for item in split_list(marked.term, len(group))]
        signs = (
            _TERMS_IN_TEXT * (3 * sum(map(own.uses, terms)) >= len(terms))
            + _NAME_IN_TEXT * own.uses(group[0].name)
            + _BESIDE_OTHERS * has_keywords
            + _FIELDS * (group[0].form == Form.CAPTIONED_CODE and any(map(mentions_field, terms)))
            + _NUMBERS * all(map(_IDENTIFIER.fullmatch, terms))
        )
        yield Trait(Kind.SCHEME, scheme, signs)


def learn(schemes: Tallies, subjects: Tallies) -> Iterator[Finding]:
    recurrences: Counter[str] = Counter()
    for subject in subjects.recurring:
        if marked := read_scheme(subject.text):
            recurrences[marked.scheme.casefold()] += subject.records
    for tally in schemes.recurring:
        share = tally.records / max(subjects.records, schemes.records)
        is_closed = 2 * recurrences[tally.text.casefold()] >= tally.records
        if habit := _habit(tally, share, is_closed):
            yield Finding(habit, tally)


def _habit(tally: Tally, share: float, is_closed: bool) -> Habit | None:
    marked = read_scheme(tally.text.replace("*", "Term"))
    if marked is None:
        return None
    in_text, is_beside = tally.share(_TERMS_IN_TEXT), tally.share(_BESIDE_OTHERS) >= 0.5
    is_frequent = tally.records >= _MIN_RECORDS and share >= _MIN_SHARE
    if marked.form in (Form.CODE, Form.CAPTIONED_CODE):
        has_captions = share >= _MIN_SHARE_OF_CAPTIONS and tally.share(_FIELDS) >= _MIN_FIELDS
        is_usual = is_frequent if marked.form == Form.CODE else has_captions
        return Habit.CLASSIFICATION_SCHEMES if is_usual and in_text <= _SELDOM else None
    if marked.form != Form.WRAPPER and tally.share(_NAME_IN_TEXT) > _SELDOM:
        return None
    if named := _by_name(marked):
        return named
    if marked.form == Form.WRAPPER:
        if is_beside and in_text < _OFTEN:
            return Habit.CLASSIFICATION_SCHEMES
        return Habit.KEYWORD_SCHEMES if is_frequent else None
    if marked.form == Form.SUFFIX and _ACRONYM.fullmatch(marked.name):
        is_frequent |= share >= _MIN_SHARE_OF_ACRONYM
    if not is_frequent:
        return None
    if tally.share(_NUMBERS) >= 0.5 or ("://" in tally.text and in_text < _OFTEN):
        return Habit.CLASSIFICATION_SCHEMES
    # A suffix beside plain keywords tells the catalogue's terms from those.
    is_heading = (is_closed or is_beside) and (in_text < _OFTEN or marked.form == Form.SUFFIX)
    return Habit.CLASSIFICATION_SCHEMES if is_heading else Habit.KEYWORD_SCHEMES


def apply(
    fields: Sequence[Phrase], own: OwnText, habits: Habits, changes: list[Change]
) -> list[Phrase]:
    """Remove the subjects of classification schemes, and take the schemes' names off the others."""
    kept = []
    for field in fields:
        marked = read_scheme(field.text)
        habit = marked and _in_record(marked, own, habits)
        if habit == Habit.CLASSIFICATION_SCHEMES:
            changes.append(Change("keyphrase", RULE, field.text))
        elif marked and (habit or marked.form == Form.WRAPPER):
            changes.append(Change("keyphrase", "keyword_scheme", field.text, (marked.term,)))
            kept.append(Phrase(marked.term, field.tag))
        else:
            kept.append(field)
    return kept


def authors_term(subject: str) -> str | None:
    """Give a subject's term if its scheme's name says that it is an author's keyword."""
    marked = read_scheme(subject)
    return marked.term if marked and _by_name(marked) == Habit.KEYWORD_SCHEMES else None


def _in_record(marked: Marked, own: OwnText, habits: Habits) -> Habit | None:
    if habits.refuses(Kind.SCHEME, marked.scheme):
        return None
    if habits.has(Habit.KEYWORD_SCHEMES, marked.scheme):
        return Habit.KEYWORD_SCHEMES
    is_learned = habits.has(Habit.CLASSIFICATION_SCHEMES, marked.scheme)
    if marked.form in (Form.CODE, Form.CAPTIONED_CODE):  # a name of that shape is in the text
        return Habit.CLASSIFICATION_SCHEMES if is_learned and not own.uses(marked.term) else None
    if marked.form == Form.WRAPPER:
        if _is_list_of_keywords(marked, own):
            return Habit.KEYWORD_SCHEMES
        is_learned |= not any(map(str.isalpha, marked.term))
    elif not is_learned and own.uses(marked.name):
        return None
    return Habit.CLASSIFICATION_SCHEMES if is_learned else _by_name(marked)


def _is_list_of_keywords(marked: Marked, own: OwnText) -> bool:
    """True if a term is a list of keywords, whichever vocabulary the depositor has named."""
    items, name = split_list(marked.term, subjects=1), _folded(marked.name)
    if "--" in marked.term or len(items) < (5 if _HEADING.match(marked.term) else 3):
        return False
    if not _VOCABULARY.search(name):
        return True
    # A vocabulary's terms may have commas, as "Receptors, Antigen, T-Cell" has.
    return bool(_ACRONYM.fullmatch(name)) and 2 * sum(map(own.uses, items)) >= len(items) > 3


def _by_name(marked: Marked) -> Habit | None:
    """Tell from a scheme's name alone whether it holds keywords or classes, if the name says so."""
    if marked.name == marked.term or not marked.name:
        return None
    if _names_keywords(marked.name):
        return Habit.KEYWORD_SCHEMES if marked.form != Form.SUFFIX or " " in marked.name else None
    if marked.form == Form.PREFIX and not _NAMED_PREFIX.fullmatch(marked.scheme):
        return None  # an address, a path or keywords before a code, which have their own rules
    name = _folded(marked.name)
    # After a phrase, capitals abbreviate it: "liquid chromatography (LC)".
    may_be_short = marked.form != Form.SUFFIX or marked.name.islower()
    is_vocabulary = (
        _VOCABULARY.search(name)
        or (may_be_short and _SHORT_VOCABULARY.fullmatch(name))
        or (marked.form == Form.WRAPPER and _ACRONYM.fullmatch(name) and not marked.name.istitle())
    )
    return Habit.CLASSIFICATION_SCHEMES if is_vocabulary else None


@lru_cache(maxsize=1024)
def _names_keywords(name: str) -> bool:
    """True if a scheme's name means "keywords", even as a depositor has misspelt it."""
    folded = _folded(name)
    if not 1 < len(folded) <= 40 or _VOCABULARY.search(folded):
        return False
    words = folded.split()
    parts = {*words[:1], *words[-1:], *map(" ".join, pairwise(words))}
    return any(get_close_matches(part, KEYWORD_SCHEME_NAMES, 1, cutoff=0.85) for part in parts)


def _folded(name: str) -> str:
    return unaccented(name).strip(" .")
