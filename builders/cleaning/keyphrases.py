"""From a record's subjects to its keyphrases, and each of them once in its row."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from kpcorpus.builders.cleaning import judge
from kpcorpus.builders.cleaning.classifications import (
    bare_jel_codes,
    find_codes,
    is_medline_indexing,
)
from kpcorpus.builders.cleaning.documents import Change, Phrase
from kpcorpus.builders.cleaning.habits import disguised_lists, labels, schemes, separators
from kpcorpus.builders.cleaning.habits.traits import NO_HABITS, Habits, Kind
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.builders.cleaning.packed_lists import split_list, trim
from kpcorpus.builders.cleaning.patterns import SUBJECTS
from kpcorpus.builders.cleaning.plain_text import cut_language_prefix, normalise, plain_text
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Record, Subject
from kpcorpus.text.characters import caseless

_MAX_CHARACTERS = 200
_FEW_SUBJECTS = 2  # authors give more
_MAX_ROUNDS = 8  # lists within lists

_HEADING_RULES = (
    "_code",
    "_heading",
    schemes.RULE,
    judge.RULE,
    labels.CLASSIFICATION_RULE,
    labels.SITE_LABEL_RULE,
)
_PLACEHOLDER = re.compile(rf"(?i:{SUBJECTS['placeholders']})|[\W_]*")
# Nine subjects in ten are only words, and need no other pattern.
_WORDS_ONLY = re.compile(
    rf"(?!(?i:{SUBJECTS['placeholders']})$|[A-Z]{{1,2}} [A-Z])"
    rf"[^\W\d_]{{1,24}}+(?:[ '’-][^\W\d_]{{1,24}}+){{0,7}}+"
)
_is_words = lru_cache(maxsize=2**12)(_WORDS_ONLY.fullmatch)  # each step asks again


@dataclass(slots=True)
class Subjects:
    """A record's subjects on their way to being its keyphrases."""

    given: Sequence[Subject]
    own: OwnText  # in which a look-alike of a code or a label may be found
    separator: str | None
    habits: Habits
    changes: list[Change]
    keywords: Collection[str] = ()
    with_labels: list[Phrase] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)

    def make_plain(self) -> None:
        if self.separator is None:
            self.given = disguised_lists.split(self.given, self.habits, self.changes)
        self.keywords = marked_keywords(self.given)
        self.phrases = self._without_ignored(plain_subjects(self.given, self.changes))

    def remove_classes(self) -> None:
        fields = schemes.apply(self.phrases, self.own, self.habits, self.changes)
        removals: list[Change] = []
        self.phrases = without_codes(fields, self.own, removals, self.habits)
        if removals and self._are_rest_of_headings(removals):
            removals += (Change("keyphrase", "controlled_heading", p.text) for p in self.phrases)
            self.phrases = []
        self.changes += removals

    def split_lists(self) -> None:
        self.with_labels = self._without_ignored(
            unpack(self.phrases, self.own, self.separator, self.habits, self.changes, self.keywords)
        )

    def remove_labels(self) -> None:
        self.phrases = labels.apply(
            self.with_labels, self.own, self.habits, self.changes, self.keywords
        )

    def _are_rest_of_headings(self, removals: list[Change]) -> bool:
        """True if subdivided headings have left so little that it is a cataloguer's too."""
        return (
            len(self.phrases) <= _FEW_SUBJECTS
            and sum(c.rule == "controlled_heading" and "--" in c.before for c in removals) > 1
            and not any(
                not text[:1].isupper()
                or text in self.keywords
                or self.habits.refuses(Kind.SUBJECT, text)
                or len(split_list(text, subjects=1)) > 1
                for text, _ in self.phrases
            )
        )

    def _without_ignored(self, phrases: list[Phrase]) -> list[Phrase]:
        """Remove what `ignore_patterns` match, but no list, whose keywords a star would take."""
        if not self.habits.ignore_patterns:
            return phrases
        ignored = [
            phrase
            for phrase in phrases
            if self.habits.ignores(phrase.text)
            and len(split_list(phrase.text, len(phrases))) < 2
            and not separators.shown([phrase], self.own, self.habits)
        ]
        self.changes += (Change("keyphrase", "ignored", phrase.text) for phrase in ignored)
        return [phrase for phrase in phrases if phrase not in ignored]


def clean_keyphrases(batch: Sequence[Subjects]) -> None:
    """Fill each one's `phrases`. A step at a time keeps its code in the processor's caches."""
    steps = (
        Subjects.make_plain,
        Subjects.remove_classes,
        Subjects.split_lists,
        Subjects.remove_labels,
    )
    for step, subjects in product(steps, batch):
        step(subjects)


def marked_keywords(subjects: Iterable[Subject]) -> set[str]:
    """Collect the subjects that their format or their scheme's name marks as keywords."""
    terms = (
        subject.value if subject.role else schemes.authors_term(subject.value)
        for subject in subjects
        if subject.role != "classification"
    )
    return set(map(normalise, filter(None, terms)))


def is_mixed(record: Record) -> bool:
    return any(subject.role == "mixed" for subject in record.subjects)


def is_authors_alone(record: Record) -> bool:
    """True if a record's format marks its subjects as the authors', as a database's does."""
    if record.database or record.split:
        return not is_mixed(record)
    # A table's column of keywords is only called so.
    return all(one.role and not one.is_single for one in record.subjects) and not is_mixed(record)


def plain_subjects(subjects: Sequence[Subject], changes: list[Change]) -> list[Phrase]:
    phrases = []
    for subject in subjects:
        if subject.role == "classification":
            changes.append(Change("keyphrase", "controlled_heading", subject.value))
        else:
            text = plain_text("keyphrase", subject.value, changes).replace("\n", " ")
            phrases.append(Phrase(text, subject.language))
    return phrases


def without_codes(
    phrases: list[Phrase], own: OwnText, changes: list[Change], habits: Habits = NO_HABITS
) -> list[Phrase]:
    """Remove classification codes. Their captions hold commas, so do so before lists are split."""
    # No list of MeSH headings can be taken apart where they are run together.
    headings = [
        p
        for p in phrases
        if len(p.text) > 25 and ";" not in p.text and is_medline_indexing([p.text])
    ]
    changes += (Change("keyphrase", "controlled_heading", phrase.text) for phrase in headings)
    phrases = [phrase for phrase in phrases if phrase not in headings]
    return list(_without_codes(phrases, _words_only(phrases, habits), own.as_written, changes))


def _words_only(phrases: list[Phrase], habits: Habits) -> set[str]:
    """Collect the phrases that need no cleaning: plain words, and declared keywords."""
    return {text for text, _ in phrases if _is_words(text) or habits.refuses(Kind.SUBJECT, text)}


def unpack(
    phrases: list[Phrase],
    own: OwnText,
    separator: str | None,
    habits: Habits,
    changes: list[Change],
    keywords: Collection[str],
) -> list[Phrase]:
    """Split packed lists into their items, without their punctuation and the codes among them."""
    marks = separators.shown(phrases, own, habits) if separator is None else set()
    if marks:
        phrases = list(_at_learned_separators(phrases, own, marks, changes))
    subjects = None  # the fewer they are taken to be, the likelier a comma separates
    if len(keywords) > 2:  # the format gives them one by one
        subjects = MAX_SUBJECTS
    elif "," in marks or (separator is None and _are_translations(phrases, own)):
        subjects = 1
        phrases = [p._replace(text="; ".join(_pair(p.text, own)) or p.text) for p in phrases]
    clean = _words_only(phrases, habits)
    if separator:
        clean = {text for text in clean if separator not in text}
    for _ in range(_MAX_ROUNDS):
        if clean.issuperset([text for text, _ in phrases]):
            break
        before = phrases
        phrases = list(_unpacked(phrases, clean, separator, subjects, changes))
        if len(phrases) > MAX_SUBJECTS:
            break
        phrases = list(_without_codes(phrases, clean, own.as_written, changes))
        if phrases == before:
            break
    return phrases


def _are_translations(phrases: list[Phrase], own: OwnText) -> bool:
    """True for lists such as "Laine, Moutons" and "Wool, Sheep"."""
    pairs = [_pair(text, own) for text, _ in phrases] if 2 <= len(phrases) <= 3 else []
    return all(pairs) and any(all(map(own.uses, pair)) for pair in pairs)


def _pair(subject: str, own: OwnText) -> list[str]:
    """Split a subject at its one comma, unless the text shows it to be a name, inverted or not."""
    pair = subject.split(", ")
    if len(pair) != 2 or ";" in subject or pair[0].count("(") != pair[0].count(")"):
        return []
    return [] if own.uses(subject) or own.uses(f"{pair[1]} {pair[0]}") else pair


def _at_learned_separators(
    phrases: list[Phrase], own: OwnText, marks: set[str], changes: list[Change]
) -> Iterator[Phrase]:
    for phrase in phrases:
        items = separators.split(phrase.text, own, marks)
        if len(items) > 1:
            changes.append(Change("keyphrase", "learned_separator", phrase.text, tuple(items)))
        yield from (Phrase(item.strip(), phrase.tag) for item in items)


def _without_codes(
    phrases: list[Phrase], clean: set[str], context: str, changes: list[Change]
) -> Iterator[Phrase]:
    jel_codes = bare_jel_codes([text for text, _ in phrases if text not in clean], context)
    for phrase in phrases:
        if phrase.text in clean:
            yield phrase
        elif _PLACEHOLDER.fullmatch(phrase.text):
            changes.append(Change("keyphrase", "placeholder", phrase.text))
        elif phrase.text in jel_codes:
            changes.append(Change("keyphrase", "jel_code", phrase.text))
        else:
            text, prefix = cut_language_prefix("keyphrase", phrase.text, changes)
            if text := _before_codes(text, context, changes):
                yield Phrase(text, prefix or phrase.tag)


def _before_codes(text: str, context: str, changes: list[Change]) -> str:
    if (found := find_codes(text, context)) is None:
        return text
    rule, start = found
    if keyword := text[:start].rstrip(" ([,;"):
        changes.append(Change("keyphrase", "glued_codes", text, (keyword, text[start:])))
    changes.append(Change("keyphrase", rule, text[start:]))
    return keyword


def _unpacked(
    phrases: list[Phrase],
    clean: set[str],
    separator: str | None,
    subjects: int | None,
    changes: list[Change],
) -> Iterator[Phrase]:
    spellings, tags = {caseless(text) for text, _ in phrases}, {tag for _, tag in phrases}
    per_language = subjects or math.ceil(len(spellings) / max(len(tags), 1))
    for phrase in phrases:
        if phrase.text in clean:
            yield phrase
        else:
            items = _items(phrase.text, separator, per_language, changes)
            yield from (Phrase(item, phrase.tag) for item in items)


def _items(text: str, separator: str | None, subjects: int, changes: list[Change]) -> list[str]:
    if separator is None:
        parts = split_list(text, subjects)
    else:
        parts = text.split(separator) if separator else [text]
    items = list(filter(None, map(trim, parts)))
    if not items:
        changes.append(Change("keyphrase", "placeholder", text))
    elif items != [text]:
        rule = "packed_list" if len(items) > 1 else "list_punctuation"
        changes.append(Change("keyphrase", rule, text, tuple(items)))
    elif len(text) > _MAX_CHARACTERS:
        changes.append(Change("keyphrase", "too_long", text))
        return []
    return items


def removed_headings(changes: Iterable[Change]) -> tuple[str, ...]:
    """List the removed classifications and labels, without schemes or bare numbers."""
    found = []
    for change in changes:
        if change.rule.endswith(_HEADING_RULES) and not change.after:
            text = normalise(change.before).replace("\n", " ")
            marked = schemes.read_scheme(text) if change.rule == schemes.RULE else None
            found.append(Phrase(trim(marked.term if marked else text), None))
    return distinct(
        phrase
        for phrase in found
        if any(map(str.isalpha, phrase.text)) and len(phrase.text) <= _MAX_CHARACTERS
    )


def distinct(phrases: Iterable[Phrase]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for phrase in phrases:
        first.setdefault(caseless(phrase.text), phrase.text)
    return tuple(first.values())


def merge_repeats(
    phrases: Sequence[Phrase],
    languages: Sequence[Sequence[str]],
    row_languages: Iterable[str],
    changes: list[Change],
) -> dict[str, list[str]]:
    """Give each row its keyphrases, once each. A phrase that adds to no row counts as removed."""
    rows: dict[str, dict[str, str]] = {language: {} for language in row_languages}
    for (text, _), its_languages in zip(phrases, languages, strict=True):
        key, is_added = caseless(text), False
        for language in its_languages:
            if language in rows and key not in rows[language]:
                rows[language][key], is_added = text, True
        if not is_added:
            rule = "repeat" if rows.keys() & its_languages else "language_without_abstract"
            changes.append(Change("keyphrase", rule, text))
    return {language: list(row.values()) for language, row in rows.items()}
