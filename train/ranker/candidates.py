"""The phrases worth ranking: runs of the text's words, and keyphrases known from training."""

from collections import defaultdict

import numpy as np

from kpcorpus.train.ranker.knowledge import Floats, Knowledge, Numbers, Votes
from kpcorpus.train.ranker.text import Phrase, Text

Candidates = dict[Phrase, list[int]]  # with their positions in the text, if any

_MAX_WORDS = 5
_MIN_EDGE_RATE = 0.004  # a word that is rarer than this at a keyphrase's edge acts as a stop word
_MAX_VOTED = 60
_MAX_SCATTERED = 40


def find_candidates(text: Text, knowledge: Knowledge, votes: Votes) -> Candidates:
    known: defaultdict[Phrase, list[int]] = defaultdict(list)
    for phrase, position in knowledge.lexicon.find_keyphrases(text):
        if knowledge.assigned[knowledge.lexicon.phrase_numbers[phrase]]:
            known[phrase].append(position)
    candidates = _runs(text, knowledge) | known
    voted = _best(np.flatnonzero(votes.keyphrases), votes.keyphrases, _MAX_VOTED)
    scattered = knowledge.scattered_keyphrases(text)
    absent = np.array([knowledge.lexicon.phrases[n] not in candidates for n in scattered], bool)
    for number in (*voted, *_best(scattered[absent], knowledge.assigned, _MAX_SCATTERED)):
        candidates.setdefault(knowledge.lexicon.phrases[number], [])
    return candidates


def _runs(text: Text, knowledge: Knowledge) -> Candidates:
    """Every few words that cross no punctuation, and that begin and end as keyphrases can."""
    numbers = knowledge.lexicon.number_words(text.words)
    least = _MIN_EDGE_RATE * knowledge.frequency[numbers]
    can_start = (knowledge.starts[numbers] + 0.5 > least).tolist()
    can_end = (knowledge.ends[numbers] + 0.5 > least).tolist()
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
