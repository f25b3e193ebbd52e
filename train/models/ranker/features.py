"""A text's candidate keyphrases, and the features that the first stage has of each."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from wordfreq import available_languages, get_frequency_dict

from kpcorpus.train.models.ranker.index import (
    Floats,
    Frequencies,
    Numbers,
    Phrase,
    Text,
    Votes,
    root,
)

Features = dict[str, NDArray[Any]]  # by name, a value for each candidate

_MAX_WORDS = 5
_MIN_EDGE_RATE = 0.004  # a word that is rarer than this at a keyphrase's edge acts as a stop word
_MAX_VOTED, _MAX_SCATTERED = 60, 40
_WORD_LIST, _UNLISTED = "small", 1e-7  # wordfreq's words above 1e-6, and the rate of any other
_LISTED_LANGUAGES = frozenset(available_languages(_WORD_LIST))
_AT_EDGES = ("start_rate", "end_rate", "suffix_start_rate", "suffix_end_rate")


class Candidates:
    """Phrases with their positions in a text, and flat arrays over their words and occurrences."""

    def __init__(self, text: Text, positions: dict[Phrase, list[int]]) -> None:
        self.text = text
        self.phrases, self.positions = list(positions), list(positions.values())
        self.roots = [tuple(map(root, phrase)) for phrase in self.phrases]
        self.lengths = np.array(list(map(len, self.phrases)), np.intp)
        self.counts = np.array(list(map(len, self.positions)), np.intp)
        self.firsts = np.array([at[0] if at else -1 for at in self.positions], np.intp)

        # For each occurrence, its candidate and its span in the text.
        self.owners = np.repeat(np.arange(len(self)), self.counts)
        self.starts = np.array([start for at in self.positions for start in at], np.intp)
        self.ends = self.starts + self.lengths[self.owners]

        # The distinct words, and the number among them of each word of the text and the phrases.
        listed = [word for phrase in self.phrases for word in phrase]
        self.words = list(dict.fromkeys([*text.words, *listed]))
        numbers = {word: number for number, word in enumerate(self.words)}
        self.text_words = np.array([numbers[word] for word in text.words], np.intp)
        self._phrase_words = np.array([numbers[word] for word in listed], np.intp)
        self._offsets = np.cumsum(self.lengths) - self.lengths
        self.first_words = self._phrase_words[self._offsets]
        self.last_words = self._phrase_words[self._offsets + self.lengths - 1]

    def __len__(self) -> int:
        return len(self.phrases)

    @cached_property
    def written_words(self) -> list[str]:
        """Give `words` as the text has them, which differs where training has masked some."""
        spelt = (self.text.written[start:end].lower() for start, end in self.text.spans)
        written = dict(zip(self.text.words, spelt, strict=True))
        return [written.get(word, word) for word in self.words]

    def subset(self, rows: Numbers) -> "Candidates":
        return Candidates(self.text, {self.phrases[row]: self.positions[row] for row in rows})

    def over_words(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Reduce values of the distinct words to one for each phrase."""
        return operation.reduceat(values[self._phrase_words], self._offsets)

    def mean(self, values: NDArray[Any], if_absent: float = 0) -> NDArray[Any]:
        """Average values of the occurrences for each phrase."""
        sums = np.bincount(self.owners, values, len(self))
        return np.where(self.counts > 0, sums / self.counts.clip(min=1), if_absent)


def find_candidates(text: Text, frequencies: Frequencies, votes: Votes) -> Candidates:
    """Gather runs of the text's words, and the known keyphrases that may suit it."""
    lexicon = frequencies.lexicon
    known: defaultdict[Phrase, list[int]] = defaultdict(list)
    for phrase, position in lexicon.find_keyphrases(text):
        if frequencies.assigned[lexicon.phrase_numbers[phrase]]:
            known[phrase].append(position)
    found = _runs(text, frequencies) | known
    voted = _best(np.flatnonzero(votes.keyphrases), votes.keyphrases, _MAX_VOTED)
    scattered = frequencies.scattered_keyphrases(text)
    absent = np.array([lexicon.phrases[number] not in found for number in scattered], bool)
    for number in (*voted, *_best(scattered[absent], frequencies.assigned, _MAX_SCATTERED)):
        found.setdefault(lexicon.phrases[number], [])
    return Candidates(text, found)


def featurize(candidates: Candidates, frequencies: Frequencies, votes: Votes) -> Features:
    of_words = _of_words(candidates, frequencies, votes)
    features = (
        _from_words(candidates, of_words)
        | _from_occurrences(candidates, of_words)
        | _from_roots(candidates)
        | _from_general_frequency(candidates)
        | _from_training(candidates, frequencies, votes)
    )
    features |= _from_other_candidates(candidates.phrases, features)
    of_text = {
        "text_words": candidates.text.abstract_words,
        "similarity": votes.similarity,
        "known": votes.known,
    }
    return features | {name: np.full(len(candidates), value) for name, value in of_text.items()}


def as_matrix(features: Features, names: Sequence[str]) -> Floats:
    return np.array([features[name] for name in names], dtype=np.float32).T


def ranks(values: NDArray[Any]) -> Numbers:
    """Count, for each value, those that are higher."""
    return np.searchsorted(np.sort(-values), -values)


def _runs(text: Text, frequencies: Frequencies) -> dict[Phrase, list[int]]:
    """Find the n-grams that cross no punctuation, and that begin and end as keyphrases can."""
    numbers = frequencies.lexicon.number_words(text.words)
    least = _MIN_EDGE_RATE * frequencies.frequency[numbers]
    can_end, joins = (frequencies.ends[numbers] + 0.5 > least).tolist(), text.joins.tolist()
    runs: dict[Phrase, list[int]] = {}
    for start in np.flatnonzero(frequencies.starts[numbers] + 0.5 > least).tolist():
        for end in range(start + 1, start + _MAX_WORDS + 1):
            if can_end[end - 1]:
                runs.setdefault(tuple(text.words[start:end]), []).append(start)
            if not joins[end]:
                break
    return runs


def _best(numbers: Numbers, values: Floats, count: int) -> Numbers:
    return numbers[np.argsort(-values[numbers], kind="stable")[:count]]


def _of_words(candidates: Candidates, frequencies: Frequencies, votes: Votes) -> Features:
    words, text = candidates.words, candidates.text
    numbers = np.array(frequencies.lexicon.number_words(words))
    documents = frequencies.frequency[numbers] + 2
    roots, text_roots = list(map(root, words)), list(map(root, text.words))
    root_counts, title_roots = Counter(text_roots), set(text_roots[text.abstract_words :])
    first = {each: at for at, each in reversed(list(enumerate(text_roots)))}
    root_count = np.array([root_counts.get(each, 0) for each in roots])
    in_keyphrase = frequencies.in_present_keyphrase[numbers] + 0.2
    suffix_rates = np.array(list(map(frequencies.suffix_rates, words)))
    return {
        "idf": frequencies.idf[numbers],
        "count": np.bincount(candidates.text_words, minlength=len(words)),
        "root_count": root_count,
        "tfidf": root_count * frequencies.idf[numbers],
        "in_title": np.array([each in title_roots for each in roots]),
        "position": np.array([first.get(each, len(text.words)) for each in roots]),
        "keyword_rate": in_keyphrase / documents,
        "keyword_rate_by_mention": in_keyphrase / (frequencies.word_mentions[numbers] + 1),
        "any_keyword_rate": (frequencies.in_keyphrase[numbers] + 0.2) / documents,
        "vote": votes.words[numbers],
        "letters": np.array([sum(map(str.isalpha, word)) for word in words]),
        "start_rate": (frequencies.starts[numbers] + 0.1) / documents,
        "end_rate": (frequencies.ends[numbers] + 0.1) / documents,
        "suffix_start_rate": suffix_rates[:, 0],
        "suffix_end_rate": suffix_rates[:, 1],
    }


def _from_words(candidates: Candidates, of_words: Features) -> Features:
    features = {"words": candidates.lengths}
    for name, each in of_words.items():
        values = each.astype(np.float32)
        if name in _AT_EDGES:
            features[f"first_{name}"] = values[candidates.first_words]
            features[f"last_{name}"] = values[candidates.last_words]
        else:
            features[f"min_{name}"] = candidates.over_words(np.minimum, values)
            features[f"max_{name}"] = candidates.over_words(np.maximum, values)
            features[f"mean_{name}"] = candidates.over_words(np.add, values) / candidates.lengths
    return features


def _from_occurrences(candidates: Candidates, of_words: Features) -> Features:
    text, mean, starts, ends = candidates.text, candidates.mean, candidates.starts, candidates.ends
    # A phrase is whole where its neighbours are not words that keyphrases contain.
    before = np.append(0, of_words["start_rate"][candidates.text_words]) * text.joins
    after = np.append(of_words["end_rate"][candidates.text_words], 0) * text.joins
    capital = np.array([text.written[start].isupper() for start, _ in text.spans], dtype=bool)
    brackets, hyphens, commas, stops = map(text.gaps_with, ('(«“"', "-", ",;", ".|"))
    in_title = np.bincount(candidates.owners, starts >= text.abstract_words, len(candidates))
    return {
        "count": candidates.counts - in_title,
        "in_title": in_title,
        "first": candidates.firsts,
        "first_share": candidates.firsts / (text.abstract_words + 1),
        "spread": np.array([at[-1] - at[0] if at else -1 for at in candidates.positions]),
        "word_before": mean(before[starts]),
        "word_after": mean(after[ends]),
        "cut_before": mean(~text.joins[starts]),
        "cut_after": mean(~text.joins[ends]),
        "capital": mean(capital[starts] & ~stops[starts]),
        "last_capital": mean(capital[ends - 1]),
        "bracket_before": mean(brackets[starts]),
        "bracket_after": mean(brackets[ends]),
        "hyphen_outside": mean(hyphens[starts] | hyphens[ends]),
        "hyphen_inside": mean(np.cumsum(hyphens)[ends - 1] - np.cumsum(hyphens)[starts]),
        "comma_outside": mean(commas[starts] | commas[ends]),
    }


def _from_roots(candidates: Candidates) -> Features:
    text, lengths = candidates.text, set(candidates.lengths.tolist())
    roots = tuple(map(root, text.words))

    def counts_in(part: Phrase) -> NDArray[Any]:
        runs = Counter(part[at : at + n] for n in lengths for at in range(len(part) - n + 1))
        return np.array([runs.get(phrase, 0) for phrase in candidates.roots])

    return {
        "root_count": counts_in(roots[: text.abstract_words]),
        "roots_in_title": counts_in(roots[text.abstract_words :]),
    }


def _from_general_frequency(candidates: Candidates) -> Features:
    """Look up how common the words are in their language, which training may not have had."""
    zipf = np.full(len(candidates.words), np.nan)
    if (language := candidates.text.language) in _LISTED_LANGUAGES:
        rates = get_frequency_dict(language, _WORD_LIST)
        zipf = 9 + np.log10([rates.get(w.casefold(), _UNLISTED) for w in candidates.written_words])
    return {
        "min_zipf": candidates.over_words(np.fmin, zipf),
        "max_zipf": candidates.over_words(np.fmax, zipf),
        "first_zipf": zipf[candidates.first_words],
        "last_zipf": zipf[candidates.last_words],
    }


def _from_training(candidates: Candidates, frequencies: Frequencies, votes: Votes) -> Features:
    numbers = frequencies.number_assigned(candidates.phrases)
    rooted = [frequencies.lexicon.phrase_root_numbers.get(each, 0) for each in candidates.roots]
    assigned, present = frequencies.assigned[numbers], frequencies.assigned_and_occurs[numbers]
    occurs = frequencies.occurs[numbers]
    near_assigned, near_occurs = frequencies.nearness(numbers, votes)
    return {
        "assigned": assigned,
        "assigned_absent": assigned - present,
        "assigned_by_root": frequencies.assigned_by_root[rooted],
        "occurs": occurs,
        "keyphraseness": present / (occurs + 2),
        "keyphraseness_by_mention": (present + 0.05) / (frequencies.mentions[numbers] + 1),
        "any_keyphraseness": assigned / (occurs + 2),
        "vote": votes.keyphrases[numbers],
        "close_vote": votes.close_keyphrases[numbers],
        "occurrence_vote": votes.occurrences[numbers],
        "likeness": votes.coverage[numbers],
        "near_assigned": near_assigned,
        "mean_near_assigned": near_assigned / assigned.clip(min=1),
        "near_keyphraseness": near_assigned / (near_occurs + 0.01),
    }


def _from_other_candidates(phrases: Sequence[Phrase], own: Features) -> Features:
    """Rank each candidate among the text's others, and compare it with those that it overlaps."""
    count = own["count"] + own["in_title"]
    tfidf = count * own["max_idf"]
    promise = np.sqrt(count + 0.1) * (own["keyphraseness"] + 0.1 * own["min_keyword_rate"])
    features = {"tfidf_share": tfidf / (tfidf.max() or 1), "promise": promise}
    for name, values in (("tfidf", tfidf), ("promise", promise), ("vote", own["vote"])):
        features[f"{name}_rank"] = ranks(values)
    longer, shorter = _nestings(phrases)
    for name, rows, others in (("longer", shorter, longer), ("shorter", longer, shorter)):
        for feature, values in (("count", count), ("keyphraseness", own["keyphraseness"])):
            features[f"{name}_{feature}"] = most = np.zeros(len(count))
            np.maximum.at(most, rows, values[others] * (count[others] > 0))
        features[f"{name}_count"] /= count.clip(min=1)
    return features


def _nestings(phrases: Sequence[Phrase]) -> Numbers:
    """Find the pairs in which one phrase begins or ends with another, as two rows."""
    rows = {phrase: row for row, phrase in enumerate(phrases)}
    pairs = [
        (row, rows[part])
        for row, phrase in enumerate(phrases)
        for cut in range(1, len(phrase))
        for part in (phrase[:cut], phrase[cut:])
        if part in rows
    ]
    return np.array(pairs, dtype=np.intp).reshape(-1, 2).T
