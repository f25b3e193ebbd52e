"""A document's candidate keyphrases: its runs of adjectives and nouns."""

import re
from dataclasses import dataclass

from kpcorpus.train.baselines.tagging import Word

MAX_WORDS = 5
ADJECTIVES_FIRST = re.compile(r"A*N+")  # English
ADJECTIVES_ANYWHERE = re.compile(r"A*N[AN]*")
UNTAGGED = re.compile(r"N{1,3}")  # with no tagger, verbs pass for nouns and runs grow long


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str  # as first written
    stems: tuple[str, ...]
    positions: list[int]  # of its first word, each time that it occurs


@dataclass(frozen=True, slots=True)
class Document:
    words: list[Word]
    candidates: list[Candidate]  # in order of appearance


def find_candidates(text: str, words: list[Word], pattern: re.Pattern[str]) -> Document:
    tags = "".join(word.tag if any(map(str.isalnum, word.text)) else "-" for word in words)
    candidates: dict[tuple[str, ...], Candidate] = {}
    for run in pattern.finditer(tags):
        phrase = words[run.start() : run.end()]
        written = " ".join(text[phrase[0].start : phrase[-1].end].split())
        if len(phrase) <= MAX_WORDS and len(written) > 1:
            key = tuple(word.stem for word in phrase)
            candidates.setdefault(key, Candidate(written, key, [])).positions.append(run.start())
    return Document(words, list(candidates.values()))
