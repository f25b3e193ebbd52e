"""One document's predictions against its gold: what is present, and what matches what."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kpcorpus.dataset.examples import Example
from kpcorpus.text.matching import Prmu, StemmedText, stems, tokens
from kpcorpus.train.scoring.protocols import Protocol

# A phrase as it is compared: a language, and the phrase's stems in that language.
Key = tuple[str, str]

_BOUNDARY = "|"  # no token, so no keyphrase runs from the title into the abstract


@dataclass(frozen=True, slots=True)
class Gold:
    keys: set[Key]  # one for each variant, and for each language that listed it
    present: bool
    prmu: Prmu
    forms: tuple[str, ...]  # as written


@dataclass(frozen=True, slots=True)
class Prediction:
    keys: frozenset[Key]  # one for each language of the row, since a prediction states none
    present: bool
    text: str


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
        """A prediction that is right in another language is left out; a wrong one stays."""
        own = [gold for gold in self.gold if any(code == language for code, _ in gold.keys)]
        own_keys, all_keys = _keys_of(own), _keys_of(self.gold)
        kept = [p for p in self.predictions if p.keys & own_keys or not p.keys & all_keys]
        return Alignment(own, kept)

    def matches(self) -> list[Gold | None]:
        """What each prediction matches. A gold keyphrase is matched once."""
        unmatched = list(self.gold)
        wanted = _keys_of(unmatched)
        return [
            None if wanted.isdisjoint(prediction.keys) else _take(unmatched, prediction)
            for prediction in self.predictions
        ]


class Aligner:
    """Holds what is known of one document, for any number of rankings."""

    def __init__(self, example: Example, protocol: Protocol) -> None:
        self._protocol = protocol
        self._languages = example.languages
        abstract = tokens(example.abstract)
        whole = [*tokens(example.title), _BOUNDARY, *abstract]
        searched = whole if protocol.search_title else abstract
        self._for_prmu = {language: StemmedText(whole, language) for language in self._languages}
        self._searched = self._for_prmu
        if not (protocol.search_title and protocol.stem):
            self._searched = {
                language: StemmedText(searched, language if protocol.stem else None)
                for language in self._languages
            }
        self._gold = self._read_gold(example)

    def align(self, ranking: Iterable[str]) -> Alignment:
        predictions = []
        seen: set[Key] = set()
        gold_keys = _keys_of(self._gold)
        for text in ranking:
            words = tokens(text)
            keys = self._keys(words, self._languages)
            if words and not self._repeats(keys, seen, gold_keys):
                seen |= keys
                # Where it matches, a prediction has its gold's language.
                predictions.append(Prediction(keys, self._present(keys & gold_keys or keys), text))
        return Alignment(self._gold, predictions)

    def _read_gold(self, example: Example) -> list[Gold]:
        golds: list[Gold] = []
        for forms, language in zip(example.variants, example.keyphrase_languages, strict=True):
            variants = [words for words in map(tokens, forms) if words]
            if not variants:
                continue
            keys = {key for words in variants for key in self._keys(words, [language])}
            prmu = min(map(self._for_prmu[language].prmu, forms), key="PRMU".index)
            gold = Gold(keys, self._present(keys), prmu, tuple(filter(tokens, forms)))
            twin = self._twin(variants, golds) if self._protocol.merge_gold else None
            if twin is None:
                golds.append(gold)
            else:
                golds[twin] = _merged(golds[twin], gold)
        return golds

    def _twin(self, variants: list[list[str]], golds: list[Gold]) -> int | None:
        keys = {key for words in variants for key in self._keys(words, self._languages)}
        return next((index for index, gold in enumerate(golds) if gold.keys & keys), None)

    @staticmethod
    def _repeats(keys: frozenset[Key], seen: set[Key], gold_keys: set[Key]) -> bool:
        """Two phrases that are alike in one language may still be two keyphrases of another."""
        return not (seen.isdisjoint(keys) or (keys & gold_keys) - seen)

    def _keys(self, words: list[str], languages: Sequence[str]) -> frozenset[Key]:
        stem = self._protocol.stem
        return frozenset(
            (language, " ".join(stems(words, language) if stem else words))
            for language in languages
        )

    def _present(self, keys: Iterable[Key]) -> bool:
        return any(self._searched[language].has_run(stemmed) for language, stemmed in keys)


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
