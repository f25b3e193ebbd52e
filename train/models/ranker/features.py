"""A text's candidates, and what the trees see of each: a named column for each feature."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kpcorpus.train.models.ranker.frequencies import Floats, Frequencies, Numbers, Votes
from kpcorpus.train.models.ranker.index import Phrase, Text, root

Candidates = dict[Phrase, list[int]]  # with their positions in the text, if any
Columns = dict[str, NDArray[Any]]

_MAX_WORDS = 5
_MIN_EDGE_RATE = 0.004  # a word that is rarer than this at a keyphrase's edge acts as a stop word
_MAX_VOTED = 60
_AT_EDGES = ("start_rate", "end_rate", "suffix_start_rate", "suffix_end_rate")
_MAX_SCATTERED = 40


def featurize(text: Text, frequencies: Frequencies) -> tuple[Candidates, Columns]:
    votes = frequencies.votes(text)
    candidates = _find_candidates(text, frequencies, votes)
    return candidates, _features(candidates, text, frequencies, votes) if candidates else {}


def as_matrix(columns: Columns) -> Floats:
    return np.array(list(columns.values()), dtype=np.float32).T


def _find_candidates(text: Text, frequencies: Frequencies, votes: Votes) -> Candidates:
    """Runs of the text's words, and keyphrases known from training."""
    known: defaultdict[Phrase, list[int]] = defaultdict(list)
    for phrase, position in frequencies.lexicon.find_keyphrases(text):
        if frequencies.assigned[frequencies.lexicon.phrase_numbers[phrase]]:
            known[phrase].append(position)
    candidates = _runs(text, frequencies) | known
    voted = _best(np.flatnonzero(votes.keyphrases), votes.keyphrases, _MAX_VOTED)
    scattered = frequencies.scattered_keyphrases(text)
    absent = np.array([frequencies.lexicon.phrases[n] not in candidates for n in scattered], bool)
    for number in (*voted, *_best(scattered[absent], frequencies.assigned, _MAX_SCATTERED)):
        candidates.setdefault(frequencies.lexicon.phrases[number], [])
    return candidates


def _runs(text: Text, frequencies: Frequencies) -> Candidates:
    """Every few words that cross no punctuation, and that begin and end as keyphrases can."""
    numbers = frequencies.lexicon.number_words(text.words)
    least = _MIN_EDGE_RATE * frequencies.frequency[numbers]
    can_start = (frequencies.starts[numbers] + 0.5 > least).tolist()
    can_end = (frequencies.ends[numbers] + 0.5 > least).tolist()
    joins = [text.joins(position) for position in range(len(text.words) + 1)]
    runs: Candidates = {}
    for start in np.flatnonzero(can_start).tolist():
        for end in range(start + 1, start + _MAX_WORDS + 1):
            if can_end[end - 1]:
                runs.setdefault(tuple(text.words[start:end]), []).append(start)
            if not joins[end]:
                break
    return runs


def _best(numbers: Numbers, values: Floats, count: int) -> Numbers:
    return numbers[np.argsort(-values[numbers], kind="stable")[:count]]


def _features(
    candidates: Candidates, text: Text, frequencies: Frequencies, votes: Votes
) -> Columns:
    phrases = list(candidates)
    words = list(dict.fromkeys([*text.words, *(word for phrase in phrases for word in phrase)]))
    of_words = _of_words(words, text, frequencies, votes)
    places = {word: place for place, word in enumerate(words)}
    in_text = np.array([places[word] for word in text.words], dtype=np.intp)
    columns = (
        _from_words(phrases, places, of_words)
        | _from_occurrences(candidates, text, {k: v[in_text] for k, v in of_words.items()})
        | _from_roots(phrases, text)
        | _from_training(phrases, frequencies, votes)
    )
    columns |= _among_rivals(candidates, columns)
    whole = {
        "text_words": text.abstract_words,
        "similarity": votes.similarity,
        "known": votes.known,
    }
    return columns | {name: np.full(len(phrases), value) for name, value in whole.items()}


def _of_words(words: list[str], text: Text, frequencies: Frequencies, votes: Votes) -> Columns:
    numbers = frequencies.lexicon.number_words(words)
    documents = frequencies.frequency[numbers] + 2
    counts, roots = Counter(text.words), Counter(map(root, text.words))
    title_roots = set(map(root, text.words[text.abstract_words :]))
    first = {root(word): at for at, word in reversed(list(enumerate(text.words)))}
    rooted = list(map(root, words))
    root_count = np.array([roots[each] for each in rooted])
    suffix_rates = np.array(list(map(frequencies.suffix_rates, words)))
    return {
        "idf": frequencies.idf[numbers],
        "count": np.array([counts[word] for word in words]),
        "root_count": root_count,
        "tfidf": root_count * frequencies.idf[numbers],
        "in_title": np.array([each in title_roots for each in rooted]),
        "position": np.array([first.get(each, len(text.words)) for each in rooted]),
        "keyword_rate": (frequencies.in_present_keyphrase[numbers] + 0.2) / documents,
        "keyword_rate_by_mention": (frequencies.in_present_keyphrase[numbers] + 0.2)
        / (frequencies.word_mentions[numbers] + 1),
        "any_keyword_rate": (frequencies.in_keyphrase[numbers] + 0.2) / documents,
        "vote": votes.words[numbers],
        "letters": np.array([sum(map(str.isalpha, word)) for word in words]),
        "start_rate": (frequencies.starts[numbers] + 0.1) / documents,
        "end_rate": (frequencies.ends[numbers] + 0.1) / documents,
        "suffix_start_rate": suffix_rates[:, 0],
        "suffix_end_rate": suffix_rates[:, 1],
    }


def _from_words(phrases: list[Phrase], places: dict[str, int], of_words: Columns) -> Columns:
    lengths = np.array(list(map(len, phrases)))
    starts = np.cumsum(lengths) - lengths
    flat = np.array([places[word] for phrase in phrases for word in phrase])
    columns = {"words": lengths}
    for name, values in of_words.items():
        each = values[flat].astype(np.float32)
        if name in _AT_EDGES:
            columns[f"first_{name}"] = each[starts]
            columns[f"last_{name}"] = each[starts + lengths - 1]
        else:
            columns[f"min_{name}"] = np.minimum.reduceat(each, starts)
            columns[f"max_{name}"] = np.maximum.reduceat(each, starts)
            columns[f"mean_{name}"] = np.add.reduceat(each, starts) / lengths
    return columns


def _from_occurrences(candidates: Candidates, text: Text, of_positions: Columns) -> Columns:
    counts = np.array(list(map(len, candidates.values())))
    owners = np.repeat(np.arange(len(counts)), counts)
    starts = np.array([at for positions in candidates.values() for at in positions], dtype=np.intp)
    ends = starts + np.repeat(list(map(len, candidates)), counts)

    def mean(values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.bincount(owners, values, len(counts)) / counts.clip(min=1))

    def of_gaps(marks: str) -> NDArray[Any]:
        return ~np.array(list(map(set(marks).isdisjoint, text.gaps)))

    # A phrase is whole where its neighbours are not words that keyphrases contain.
    joins = np.array([text.joins(at) for at in range(len(text.words) + 1)])
    before = np.append(0, of_positions["start_rate"]) * joins
    after = np.append(of_positions["end_rate"], 0) * joins
    capital = np.array([text.written[start].isupper() for start, _ in text.spans], dtype=bool)
    brackets, hyphens, commas = of_gaps('(«“"'), of_gaps("-"), of_gaps(",;")
    first = np.array([at[0] if at else -1 for at in candidates.values()])
    in_title = np.bincount(owners, starts >= text.abstract_words, len(counts))
    return {
        "count": counts - in_title,
        "in_title": in_title,
        "first": first,
        "first_share": first / (text.abstract_words + 1),
        "spread": np.array([at[-1] - at[0] if at else -1 for at in candidates.values()]),
        "word_before": mean(before[starts]),
        "word_after": mean(after[ends]),
        "cut_before": mean(~joins[starts]),
        "cut_after": mean(~joins[ends]),
        "capital": mean(capital[starts] & ~of_gaps(".|")[starts]),
        "last_capital": mean(capital[ends - 1]),
        "bracket_before": mean(brackets[starts]),
        "bracket_after": mean(brackets[ends]),
        "hyphen_outside": mean(hyphens[starts] | hyphens[ends]),
        "hyphen_inside": mean(np.cumsum(hyphens)[ends - 1] - np.cumsum(hyphens)[starts]),
        "comma_outside": mean(commas[starts] | commas[ends]),
    }


def _from_roots(phrases: list[Phrase], text: Text) -> Columns:
    roots = tuple(map(root, text.words))
    rooted = [tuple(map(root, phrase)) for phrase in phrases]
    lengths = set(map(len, phrases))

    def counts_in(part: Phrase) -> NDArray[Any]:
        runs = Counter(part[at : at + n] for n in lengths for at in range(len(part) - n + 1))
        return np.array([runs.get(phrase, 0) for phrase in rooted])

    return {
        "root_count": counts_in(roots[: text.abstract_words]),
        "roots_in_title": counts_in(roots[text.abstract_words :]),
    }


def _from_training(phrases: list[Phrase], frequencies: Frequencies, votes: Votes) -> Columns:
    lexicon = frequencies.lexicon
    numbers = frequencies.number_assigned(phrases)
    rooted = [lexicon.phrase_root_numbers.get(tuple(map(root, phrase)), 0) for phrase in phrases]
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
        "likeness": votes.likeness[numbers],
        "near_assigned": near_assigned,
        "mean_near_assigned": near_assigned / assigned.clip(min=1),
        "near_keyphraseness": near_assigned / (near_occurs + 0.01),
    }


def _among_rivals(candidates: Candidates, columns: Columns) -> Columns:
    """How a candidate stands against the document's others, and those that it overlaps."""
    count = columns["count"] + columns["in_title"]
    tfidf = count * columns["max_idf"]
    promise = np.sqrt(count + 0.1) * (columns["keyphraseness"] + 0.1 * columns["min_keyword_rate"])
    rivals = {"tfidf_share": tfidf / (tfidf.max() or 1), "promise": promise}
    for name, values in (("tfidf", tfidf), ("promise", promise), ("vote", columns["vote"])):
        rivals[f"{name}_rank"] = np.searchsorted(np.sort(-values), -values)
    longer, shorter = _nestings(list(candidates))
    for name, own, other in (("longer", shorter, longer), ("shorter", longer, shorter)):
        for feature, values in (("count", count), ("keyphraseness", columns["keyphraseness"])):
            rivals[f"{name}_{feature}"] = most = np.zeros(len(count))
            np.maximum.at(most, own, values[other] * (count[other] > 0))
    rivals["longer_count"] /= count.clip(min=1)
    rivals["shorter_count"] /= count.clip(min=1)
    return rivals


def _nestings(phrases: Sequence[Phrase]) -> NDArray[np.intp]:
    """The pairs in which one phrase begins or ends with another, as two rows."""
    rows = {phrase: row for row, phrase in enumerate(phrases)}
    pairs = [
        (row, rows[part])
        for row, phrase in enumerate(phrases)
        for cut in range(1, len(phrase))
        for part in (phrase[:cut], phrase[cut:])
        if part in rows
    ]
    return np.array(pairs, dtype=np.intp).reshape(-1, 2).T
