"""The `theses` recipe: abstracts, keyphrases and titles from a repository's untidy fields."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress, permutations

from kpcorpus.builders.cleaning import judge
from kpcorpus.builders.cleaning.abstracts import choose_abstracts, trim_descriptions
from kpcorpus.builders.cleaning.disciplines import mentions_field
from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Phrase, Row
from kpcorpus.builders.cleaning.habits.traits import Habits, Kind
from kpcorpus.builders.cleaning.keyphrase_languages import keyphrase_languages
from kpcorpus.builders.cleaning.keyphrases import (
    Subjects,
    clean_keyphrases,
    distinct,
    is_authors_alone,
    is_mixed,
    marked_keywords,
    merge_repeats,
    removed_headings,
)
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.builders.cleaning.packed_lists import trim
from kpcorpus.builders.cleaning.plain_text import plain_text
from kpcorpus.builders.cleaning.platforms import without_platform_headings
from kpcorpus.builders.cleaning.titles import clean_titles, titles_by_row
from kpcorpus.builders.cleaning.translations import Guess, guess_languages
from kpcorpus.config.habits import Habit
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Drop, Reason, Record, Subject, Text
from kpcorpus.text.characters import caseless

_MAX_WORDS, _RUNS_ON = 8, re.compile(r"\w{4}\. ?[A-Z][a-z]{2}")
_TOO_MANY = Drop(Reason.TOO_LARGE, f"more than {MAX_SUBJECTS:,} keyphrases")


def clean_theses(records: Sequence[Record], separator: str | None, habits: Habits) -> list[Cleaned]:
    """Clean records, each into a row for each language in which it has an abstract.

    All records take each step together, since the language model is slow on a few texts.
    """
    theses = [_Thesis(record, habits.of(record)) for record in records]
    for thesis in theses:
        thesis.trim_descriptions()
    guesses = guess_languages(text.value for thesis in theses for text in thesis.descriptions)
    for thesis in theses:
        thesis.choose_abstracts(guesses)
    usable = [thesis for thesis in theses if thesis.abstracts]  # any other is dropped
    clean_keyphrases(subjects := [thesis.subjects(separator) for thesis in usable])
    for thesis, own in zip(usable, subjects, strict=True):
        thesis.phrases, thesis.with_labels = own.phrases, own.with_labels
    _assign_languages(usable)
    if not habits.refuses(Kind.LIST, judge.EVERY_LIST):
        _remove_index_terms(usable, habits)
    _assign_languages([thesis for thesis in usable if thesis.add_listed(separator)])
    titles = titles_by_row([one.titles for one in usable], [one.abstracts for one in usable])
    return [thesis.cleaned(next(titles) if thesis.abstracts else {}) for thesis in theses]


def _assign_languages(theses: Sequence["_Thesis"]) -> None:
    theses = [thesis for thesis in theses if len(thesis.phrases) <= MAX_SUBJECTS]
    packed = [[len(c.after) for c in one.changes if c.rule == "packed_list"] for one in theses]
    found = keyphrase_languages([t.phrases for t in theses], [t.abstracts for t in theses], packed)
    for thesis, languages in zip(theses, found, strict=True):
        thesis.languages = languages


def _remove_index_terms(theses: Sequence["_Thesis"], habits: Habits) -> None:
    """Remove index terms. Each language's terms are judged as one list, against its abstract."""
    lists = [list(thesis.lists_to_judge()) for thesis in theses]
    verdicts = judge.verdicts([terms for own in lists for _, terms in own], habits)
    for thesis, own in zip(theses, lists, strict=True):
        found = (pair for places, _ in own for pair in zip(places, next(verdicts), strict=True))
        if rules := {at: rule for at, rule in found if rule and at >= 0}:
            thesis.remove(rules, habits)


class _Thesis:
    """A record on its way through the steps, each of which adds its edits to `changes`."""

    def __init__(self, record: Record, habits: Habits) -> None:
        self.record, self.habits = record, habits
        self.changes: list[Change] = []
        self.abstracts: dict[str, str] = {}
        self.phrases: list[Phrase] = []
        self.with_labels: list[Phrase] = []
        self.languages: list[tuple[str, ...]] = []  # of each phrase; none if it is removed
        self.listed: list[Subject] = []  # the keywords that its abstracts list
        self.titles = clean_titles(record.titles, self.changes)
        self.title_texts = [title.text for title in self.titles]
        self.descriptions = [
            Text(plain_text("abstract", text.value, self.changes), role=text.role)
            for text in record.descriptions
        ]

    def trim_descriptions(self) -> None:
        self.descriptions = trim_descriptions(
            self.descriptions, self.title_texts, self.habits, self.listed, self.changes
        )

    def choose_abstracts(self, guesses: Mapping[str, Guess]) -> None:
        self.abstracts = choose_abstracts(
            self.descriptions, self.record, guesses, self.listed, self.changes
        )

    def subjects(self, separator: str | None) -> Subjects:
        subjects = without_platform_headings(self.record, self.changes)
        if subjects and all(subject.is_single for subject in self.record.subjects):
            separator = separator or ""
        return Subjects(subjects, self.own, separator, self.habits, self.changes)

    @cached_property
    def own(self) -> OwnText:
        return OwnText(self.title_texts, list(self.abstracts.values()))

    def lists_to_judge(self) -> Iterator[tuple[list[int], judge.SubjectList]]:
        """Give each row's terms, with their places among the phrases. A label's place is -1."""
        if is_authors_alone(self.record):
            return
        for code, abstract in self.abstracts.items():
            terms = [
                (at, self.phrases[at].text) for at, of in enumerate(self.languages) if code in of
            ]
            if terms and len(self.abstracts) == 1 and Habit.SUBJECT_LISTS in self.habits.sorts:
                terms = self._among_labels(dict(terms))
            if terms:
                order = judge.in_runs([text for _, text in terms])
                own = OwnText(self.title_texts, [abstract])
                places, texts = [terms[n][0] for n in order], [terms[n][1] for n in order]
                yield places, judge.SubjectList(texts, own, is_mixed(self.record))

    def _among_labels(self, terms: Mapping[int, str]) -> list[tuple[int, str]]:
        """Put the removed labels back among the terms, since they still show whose the list is."""
        places = {id(phrase): at for at, phrase in enumerate(self.phrases)}
        every = ((places.get(id(phrase), -1), phrase.text) for phrase in self.with_labels)
        return [
            (at, text) for at, text in every if at in terms or (at < 0 and not mentions_field(text))
        ]

    def remove(self, rules: Mapping[int, str], habits: Habits) -> None:
        """Remove the phrases at these places, unless the record or a setting vouches for one."""
        sizes = Counter(chain(*self.languages))
        # Authors translate their lists, and indexers do not.
        translated = {
            a for a, b in permutations(sizes, 2) if sizes[b] > 1 >= abs(sizes[a] - sizes[b])
        }
        marked = (s for s in self.record.subjects if not s.is_single and s.role != "mixed")
        theirs = marked_keywords(marked) | {trim(subject.value) for subject in self.listed}
        for at, rule in rules.items():
            text = self.phrases[at].text
            is_vouched = text in theirs or habits.refuses(Kind.SUBJECT, text)
            if not is_vouched and (rule != judge.RULE or translated.isdisjoint(self.languages[at])):
                self.changes.append(Change("keyphrase", rule, text))
                self.languages[at] = ()

    def add_listed(self, separator: str | None) -> bool:
        """Add the keywords that the abstracts list, if the subjects leave a row without any."""
        if not self.listed or self.abstracts.keys() <= set(chain(*self.languages)):
            return False
        habits = self.habits.unlearned()  # they are the author's, with none of a site's habits
        clean_keyphrases([own := Subjects(self.listed, self.own, separator, habits, self.changes)])
        listed, kept = own.phrases, list(compress(self.phrases, self.languages))
        if kept and any(
            len(text.split()) > _MAX_WORDS or _RUNS_ON.search(text) for text, _ in listed
        ):
            return False  # the list has run on into prose
        known = {caseless(text) for text, _ in kept}
        self.phrases = kept + [phrase for phrase in listed if caseless(phrase.text) not in known]
        return True

    def cleaned(self, titles: Mapping[str, tuple[str, str | None]]) -> Cleaned:
        phrases, abstracts, changes = self.phrases, self.abstracts, self.changes
        if len(phrases) > MAX_SUBJECTS:
            return Cleaned((), (), drop=_TOO_MANY)
        if not abstracts:
            return Cleaned((), (), tuple(changes), categories=self.record.categories)
        phrases = list(compress(phrases, self.languages))
        languages = list(filter(None, self.languages))
        keyphrases = merge_repeats(phrases, languages, abstracts, changes)
        rows = (
            Row(code, title, abstracts[code], tuple(map(Keyphrase, keyphrases[code])), language)
            for code, (title, language) in titles.items()
        )
        headings = removed_headings(changes)
        categories = tuple(dict.fromkeys((*self.record.categories, *headings)))
        return Cleaned(tuple(rows), distinct(phrases), tuple(changes), headings, categories)
