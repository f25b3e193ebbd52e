"""The `theses` recipe: abstracts, keyphrases and titles from a repository's untidy fields."""

from collections.abc import Mapping, Sequence

from kpcorpus.builders.cleaning.abstracts import choose_abstracts, trim_descriptions
from kpcorpus.builders.cleaning.documents import Change, Cleaned, Keyphrase, Phrase, Row
from kpcorpus.builders.cleaning.evidence import spellings_of
from kpcorpus.builders.cleaning.habits.traits import Habits, OwnText
from kpcorpus.builders.cleaning.keyphrase_languages import keyphrase_languages
from kpcorpus.builders.cleaning.keyphrases import (
    clean_keyphrases,
    distinct,
    merge_repeats,
    removed_headings,
)
from kpcorpus.builders.cleaning.platforms import without_platform_headings
from kpcorpus.builders.cleaning.titles import clean_titles, titles_by_row
from kpcorpus.builders.cleaning.translations import Guess, guess_languages
from kpcorpus.dataset.languages import Scores, language_model
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Drop, Reason, Record, Subject

_TOO_MANY = Drop(Reason.TOO_LARGE, f"more than {MAX_SUBJECTS:,} keyphrases")


def clean_theses(records: Sequence[Record], separator: str | None, habits: Habits) -> list[Cleaned]:
    """For each record, a row for each language that has an abstract.

    All records take each step together, since the language model is slow on a few texts.
    """
    theses = [_Thesis(record, habits.of(record)) for record in records]
    guesses = guess_languages(text.value for thesis in theses for text in thesis.descriptions)
    for thesis in theses:
        thesis.choose_abstracts(guesses)
    for thesis in theses:
        if thesis.abstracts:  # any other is dropped, whatever its subjects
            thesis.clean_keyphrases(separator)
    spellings = spellings_of([thesis.phrases[:MAX_SUBJECTS] for thesis in theses])
    titles = language_model().scores([thesis.first_title for thesis in theses])
    return list(map(_Thesis.cleaned, theses, spellings, titles))


class _Thesis:
    """A record on its way through the steps, each of which adds its edits to `changes`."""

    def __init__(self, record: Record, habits: Habits) -> None:
        self.record, self.habits = record, habits
        self.changes: list[Change] = []
        self.abstracts: dict[str, str] = {}
        self.phrases: list[Phrase] = []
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
        self.abstracts = choose_abstracts(self.descriptions, guesses, self.listed, self.changes)

    def clean_keyphrases(self, separator: str | None) -> None:
        own, changes = OwnText(self.title_texts, list(self.abstracts.values())), self.changes
        if self.record.subjects and all(subject.is_single for subject in self.record.subjects):
            separator = separator or ""
        subjects = without_platform_headings(self.record, changes)
        self.phrases = clean_keyphrases(subjects, own, separator, self.habits, changes)
        if self.listed and not self.phrases:  # they are the author's, with none of a site's habits
            habits = self.habits.unlearned()
            self.phrases = clean_keyphrases(self.listed, own, separator, habits, changes)

    def cleaned(self, spellings: Scores, title_scores: Scores) -> Cleaned:
        phrases, abstracts, changes = self.phrases, self.abstracts, self.changes
        if len(phrases) > MAX_SUBJECTS:
            return Cleaned((), (), drop=_TOO_MANY)
        if not abstracts:
            return Cleaned((), (), tuple(changes), categories=self.record.categories)
        languages = keyphrase_languages(phrases, spellings, abstracts)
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
