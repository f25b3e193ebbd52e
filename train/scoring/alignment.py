"""One document's predictions against its gold: what is present, and what matches what."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kpcorpus.dataset.examples import Example
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.matching import BOUNDARY, Prmu, StemmedText, spellings, stems, tokens
from kpcorpus.train.scoring.protocols import Protocol

# A phrase as it is compared: a language, and the phrase's stems in that language.
Key = tuple[str, str]
Rankings = Sequence[Sequence[str]]  # for each example, its predicted keyphrases, best first


@dataclass(frozen=True, slots=True)
class Gold:
    keys: set[Key]  # one for each variant, and for each language that listed it
    present: bool
    prmu: Prmu
    forms: tuple[str, ...]  # as written

    @property
    def text(self) -> str:
        return self.forms[0]


@dataclass(frozen=True, slots=True)
class Prediction:
    keys: frozenset[Key]  # one for each language of the row, since a prediction states none
    present: bool
    text: str


class Outcome(NamedTuple):
    """Each gold keyphrase is matched or missed, and each prediction matches or is wrong."""

    matched: list[tuple[Prediction, Gold]]
    missed: list[Gold]
    wrong: list[Prediction]


@dataclass(frozen=True, slots=True)
class Alignment:
    """A document's gold and one ranking for it, in the form in which they are compared."""

    gold: list[Gold]
    predictions: list[Prediction]  # ranked and distinct

    def only(self, present: bool) -> "Alignment":
        return Alignment(
            [gold for gold in self.gold if gold.present == present],
            [prediction for prediction in self.predictions if prediction.present == present],
        )

    def in_language(self, language: str) -> "Alignment":
        """Keep one language's gold, and the predictions that match it or match nothing at all."""
        own = [gold for gold in self.gold if any(code == language for code, _ in gold.keys)]
        own_keys, all_keys = _keys_of(own), _keys_of(self.gold)
        kept = [p for p in self.predictions if p.keys & own_keys or not p.keys & all_keys]
        return Alignment(own, kept)

    def matches(self) -> list[Gold | None]:
        """Give the gold keyphrase that each prediction matches, or None. A gold matches once."""
        unmatched = list(self.gold)
        wanted = _keys_of(unmatched)
        return [
            None if wanted.isdisjoint(prediction.keys) else _take(unmatched, prediction)
            for prediction in self.predictions
        ]

    def outcome(self) -> Outcome:
        pairs = list(zip(self.predictions, self.matches(), strict=True))
        found = {id(gold) for _, gold in pairs}  # a protocol may keep two that are equal
        return Outcome(
            matched=[(prediction, gold) for prediction, gold in pairs if gold],
            missed=[gold for gold in self.gold if id(gold) not in found],
            wrong=[prediction for prediction, gold in pairs if not gold],
        )


class Aligner:
    """Stems one document and its gold once, to align any number of rankings with them."""

    def __init__(self, example: Example, protocol: Protocol) -> None:
        self._protocol = protocol
        self._languages = example.languages
        self._example = example
        whole = (example.title, example.abstract)
        self._for_prmu = {code: self._text(whole, code, stem=True) for code in self._languages}
        self._searched = self._for_prmu
        if not (protocol.search_title and protocol.stem):
            parts = whole if protocol.search_title else whole[1:]
            self._searched = {c: self._text(parts, c, protocol.stem) for c in self._languages}
        self._gold = self._read_gold(example)

    def align(self, ranking: Iterable[str]) -> Alignment:
        predictions = []
        seen: set[Key] = set()
        gold_keys = _keys_of(self._gold)
        for text in ranking:
            is_as_row = unicodedata.is_normalized("NFC", text) or not self._is_composed
            form = text if is_as_row else unicodedata.normalize("NFC", text)
            keys = self._keys([form], self._languages)
            # Two phrases that are alike in one language may still be two keyphrases of another.
            if keys and (seen.isdisjoint(keys) or (keys & gold_keys) - seen):
                seen |= keys
                # Where it matches, a prediction has its gold's language.
                predictions.append(Prediction(keys, self._present(keys & gold_keys or keys), text))
        return Alignment(self._gold, predictions)

    @cached_property
    def _is_composed(self) -> bool:
        """True if the row's accents are composed. The papers' protocols never change a row's."""
        texts = (self._example.title, self._example.abstract, *self._example.keyphrases)
        return all(unicodedata.is_normalized("NFC", text) for text in texts)

    def _text(self, parts: Sequence[str], language: str, stem: bool) -> StemmedText:
        stemmer = language if stem else None
        if self._protocol.normalise:
            return StemmedText.spelt_in(language, parts, stemmer)
        return StemmedText([word for part in parts for word in (*tokens(part), BOUNDARY)], stemmer)

    def _read_gold(self, example: Example) -> list[Gold]:
        """Stem and classify a row's keyphrases, merging repeats if the protocol does."""
        golds: list[Gold] = []
        for forms, language in zip(example.variants, example.keyphrase_languages, strict=True):
            if not (keys := set(self._keys(forms, [language]))):
                continue
            prmu = min(map(self._for_prmu[language].prmu, forms), key="PRMU".index)
            gold = Gold(keys, self._present(keys), prmu, tuple(filter(tokens, forms)))
            # A keyphrase that a joined row lists in two languages is a repeat too.
            anywhere = self._keys(forms, self._languages) if self._protocol.merge_gold else set()
            repeated = next((at for at, other in enumerate(golds) if other.keys & anywhere), None)
            if repeated is None:
                golds.append(gold)
            else:
                golds[repeated] = _merged(golds[repeated], gold)
        return golds

    def _keys(self, forms: Sequence[str], languages: Sequence[str]) -> frozenset[Key]:
        stem, normalise = self._protocol.stem, self._protocol.normalise
        return frozenset(
            (language, " ".join(stems(words, language) if stem else words))
            for language in languages
            for words in map(tokens, spellings(forms, language) if normalise else forms)
            if words
        )

    def _present(self, keys: Iterable[Key]) -> bool:
        return any(self._searched[language].has_run(stemmed) for language, stemmed in keys)


def align(
    examples: Sequence[Example], rankings: Rankings, protocol: Protocol, progress: Progress = SILENT
) -> list[Alignment]:
    documents = []
    for example, ranking in zip(examples, rankings, strict=True):
        documents.append(Aligner(example, protocol).align(ranking))
        progress.update("Scoring", len(documents), len(examples))
    return documents


def _keys_of(golds: Iterable[Gold]) -> set[Key]:
    return {key for gold in golds for key in gold.keys}


def _merged(first: Gold, second: Gold) -> Gold:
    prmu = min(first.prmu, second.prmu, key="PRMU".index)
    return Gold(first.keys | second.keys, first.present or second.present, prmu, first.forms)


def _take(unmatched: list[Gold], prediction: Prediction) -> Gold | None:
    for index, gold in enumerate(unmatched):
        if gold.keys & prediction.keys:
            return unmatched.pop(index)
    return None
