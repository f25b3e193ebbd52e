"""A trained ranker: predicting with it, and its files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import lightgbm
import msgspec
import numpy as np
from numpy.typing import NDArray

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.train.ranker.candidates import Candidates, find_candidates
from kpcorpus.train.ranker.features import Columns, describe
from kpcorpus.train.ranker.knowledge import Floats, Knowledge, Numbers
from kpcorpus.train.ranker.memory import Lexicon, Memory
from kpcorpus.train.ranker.text import Phrase, Text

_TREES_FILE = "trees.txt"
_MIN_PRESENT = 5
_ABSENT = 10


@dataclass(frozen=True)
class Ranker:
    memory: Memory
    trees: lightgbm.Booster
    title: bool
    top: int | None = None  # None lets it choose how many keyphrases each text gets

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        knowledge = Knowledge(self.memory, slice(None))
        rankings = []
        for example in examples:
            rankings.append(self._rank(Text.of(example, self.title), knowledge))
            progress.update("Predicting", len(rankings), len(examples))
        return rankings

    def save(self, folder: Path) -> None:
        self.memory.save(folder)
        (folder / _TREES_FILE).write_text(self.trees.model_to_string(), "utf-8")

    @classmethod
    def load(cls, folder: Path, title: bool, top: int | None) -> Self:
        try:
            trees = (folder / _TREES_FILE).read_text("utf-8")
            if "\nend of parameters\n" not in trees:  # LightGBM would crash the process
                raise ValueError(f"{_TREES_FILE} is cut short")
            return cls(Memory.load(folder), lightgbm.Booster(model_str=trees), title, top)
        except (
            OSError,
            ValueError,
            KeyError,
            EOFError,
            BadZipFile,
            msgspec.DecodeError,
            lightgbm.basic.LightGBMError,
        ) as error:
            raise UsageError(f"The ranker in {folder} is damaged: {error}") from None

    def _rank(self, text: Text, knowledge: Knowledge) -> list[str]:
        candidates, columns = examine(text, knowledge)
        if not candidates:
            return []
        chances = np.asarray(self.trees.predict(as_matrix(columns), num_threads=1))
        order = np.argsort(-chances, kind="stable")
        if self.top is None:
            order = order[worth_giving(chances[order], columns["count"][order] > 0)]
        phrases = list(candidates)
        best = (phrases[row] for row in order[: self.top])
        return [_spelling(phrase, candidates[phrase], text, knowledge.lexicon) for phrase in best]


def examine(text: Text, knowledge: Knowledge) -> tuple[Candidates, Columns]:
    votes = knowledge.votes(text)
    candidates = find_candidates(text, knowledge, votes)
    return candidates, describe(candidates, text, knowledge, votes) if candidates else {}


def as_matrix(columns: Columns) -> Floats:
    return np.array(list(columns.values()), dtype=np.float32).T


def worth_giving(chances: Floats, present: NDArray[np.bool]) -> Numbers:
    """Of a ranking, the present phrases that give the best expected F1, and the best absent."""
    rows = np.flatnonzero(present)
    expected_hits = np.cumsum(chances[rows])
    expected_f1 = expected_hits / (np.arange(1, len(rows) + 1) + chances[rows].sum())
    count = max(int(expected_f1.argmax()) + 1, _MIN_PRESENT) if len(rows) else 0
    return np.sort(np.concatenate([rows[:count], np.flatnonzero(~present)[:_ABSENT]]))


def _spelling(phrase: Phrase, positions: list[int], text: Text, lexicon: Lexicon) -> str:
    if positions:
        return text.spelling(positions[0], len(phrase))
    return lexicon.keyphrases[lexicon.phrase_numbers[phrase]]
