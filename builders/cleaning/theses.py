"""The `theses` recipe: abstracts, keyphrases and titles from a repository's untidy fields."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, compress, groupby

from kpcorpus.builders.cleaning import judge
from kpcorpus.builders.cleaning.abstracts import choose_abstracts, trim_descriptions
from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Phrase, Row
from kpcorpus.builders.cleaning.evidence import spellings_of
from kpcorpus.builders.cleaning.habits.traits import Habits, Kind, OwnText
from kpcorpus.builders.cleaning.keyphrase_languages import keyphrase_languages
from kpcorpus.builders.cleaning.keyphrases import (
    clean_keyphrases,
    distinct,
    is_authors_alone,
    is_mixed,
    marked_keywords,
    merge_repeats,
    removed_headings,
)
from kpcorpus.builders.cleaning.packed_lists import trim
from kpcorpus.builders.cleaning.platforms import without_platform_headings
from kpcorpus.builders.cleaning.titles import clean_titles, titles_by_row
from kpcorpus.builders.cleaning.translations import Guess, guess_languages
from kpcorpus.dataset.languages import Scores, language_model
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Drop, Reason, Record, Subject
from kpcorpus.text.characters import caseless

_MAX_WORDS = 8
_TOO_MANY = Drop(Reason.TOO_LARGE, f"more than {MAX_SUBJECTS:,} keyphrases")


def clean_theses(records: Sequence[Record], separator: str | None, habits: Habits) -> list[Cleaned]:
    """For each record, a row for each language that has an abstract.

    All records take each step together, since the language model is slow on a few texts.
    """
    theses = [_Thesis(record, habits.of(record)) for record in records]
    guesses = guess_languages(text.value for thesis in theses for text in thesis.descriptions)
    for thesis in theses:
        thesis.choose_abstracts(guesses)
    usable = [thesis for thesis in theses if thesis.abstracts]  # any other is dropped
    for thesis in usable:
        thesis.clean_keyphrases(separator)
    _assign_languages(usable)
    if not habits.refuses(Kind.LIST, judge.EVERY_LIST):
        _remove_index_terms(usable, habits)
    _assign_languages([thesis for thesis in usable if thesis.add_listed(separator)])
    titles = language_model().scores([thesis.first_title for thesis in theses])
    return list(map(_Thesis.cleaned, theses, titles))


def _assign_languages(theses: Sequence["_Thesis"]) -> None:
    theses = [thesis for thesis in theses if len(thesis.phrases) <= MAX_SUBJECTS]
    for thesis, spellings in zip(theses, spellings_of([t.phrases for t in theses]), strict=True):
        packed = [change.after for change in thesis.changes if change.rule == "packed_list"]
        sizes = list(map(len, packed))
        thesis.languages = keyphrase_languages(thesis.phrases, spellings, thesis.abstracts, sizes)


def _remove_index_terms(theses: Sequence["_Thesis"], habits: Habits) -> None:
    """Each language's terms are judged as a list of their own, against its abstract."""
    lists = [(thesis, *each) for thesis in theses for each in thesis.lists_to_judge()]
    lists = [each for each in lists if judge.is_judged(each[2], habits)]
    verdicts = judge.verdicts([terms for *_, terms in lists], habits)
    for thesis, own in groupby(zip(lists, verdicts, strict=False), lambda each: each[0][0]):
        rules = {
            at: rule
            for (_, places, _), found in own
            for at, rule in zip(places, found, strict=True)
            if rule
        }
        if rules:
            thesis.remove(rules, habits)


class _Thesis:
    """A record on its way through the steps, each of which adds its edits to `changes`."""

    def __init__(self, record: Record, habits: Habits) -> None:
        self.record, self.habits = record, habits
        self.changes: list[Change] = []
        self.abstracts: dict[str, str] = {}
        self.phrases: list[Phrase] = []
        self.languages: list[tuple[str, ...]] = []  # of each phrase; none if it is removed
        self.listed: list[Subject] = []  # the keywords that its abstracts list
        self.titles = clean_titles(record.titles, self.changes)
        self.title_texts = [title.text for title in self.titles]
        self.descriptions = trim_descriptions(
            record.descriptions, self.title_texts, habits, self.listed, self.changes
        )

    @property
    def first_title(self) -> str:
        return self.titles[0].text if self.titles and self.abstracts else ""

    def choose_abstracts(self, guesses: Mapping[str, Guess]) -> None:
        self.abstracts = choose_abstracts(
            self.descriptions, self.record, guesses, self.listed, self.changes
        )

    def clean_keyphrases(self, separator: str | None) -> None:
        subjects = without_platform_headings(self.record, self.changes)
        if subjects and all(subject.is_single for subject in self.record.subjects):
            separator = separator or ""
        self.phrases = clean_keyphrases(subjects, self.own, separator, self.habits, self.changes)

    @cached_property
    def own(self) -> OwnText:
        return OwnText(self.title_texts, list(self.abstracts.values()))

    def lists_to_judge(self) -> Iterator[tuple[list[int], judge.Terms]]:
        for code, abstract in () if is_authors_alone(self.record) else self.abstracts.items():
            if places := [at for at, codes in enumerate(self.languages) if code in codes]:
                texts = [self.phrases[at].text for at in places]
                yield (
                    places,
                    judge.Terms(
                        texts, OwnText(self.title_texts, [abstract]), is_mixed(self.record)
                    ),
                )

    def remove(self, rules: Mapping[int, str], habits: Habits) -> None:
        """Remove the phrases at these places, unless the record or a setting vouches for one."""
        sizes = Counter(chain(*self.languages))
        touched = {code for at in rules for code in self.languages[at]}
        # A list that is as long as an author's list in another language is its translation.
        kept = [size for code, size in sizes.items() if code not in touched]
        translated = {code for code in touched if any(abs(sizes[code] - n) <= 1 for n in kept)}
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
        listed = clean_keyphrases(self.listed, self.own, separator, habits, self.changes)
        kept = list(compress(self.phrases, self.languages))
        if kept and any(len(text.split()) > _MAX_WORDS for text, _ in listed):
            return False  # the list has run on into prose
        known = {caseless(text) for text, _ in kept}
        self.phrases = kept + [phrase for phrase in listed if caseless(phrase.text) not in known]
        return True

    def cleaned(self, title_scores: Scores) -> Cleaned:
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
            for code, (title, language) in titles_by_row(
                self.titles, title_scores, abstracts
            ).items()
        )
        headings = removed_headings(changes)
        categories = tuple(dict.fromkeys((*self.record.categories, *headings)))
        return Cleaned(tuple(rows), distinct(phrases), tuple(changes), headings, categories)
