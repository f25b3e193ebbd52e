"""What the encoder says of a text's candidates. None of it needs the words to be in training."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kpcorpus.train.models.ranker.encoder import Encoder, unit
from kpcorpus.train.models.ranker.features import Candidates, Columns
from kpcorpus.train.models.ranker.frequencies import Floats, Numbers
from kpcorpus.train.models.ranker.index import Text

ENCODER_COLUMN = "centrality"  # trees that read it need the encoder
_OPENING_WORDS = 40
_LEADING_WORDS = 6
_AKIN = 0.3  # the cosine from which two words count as related
_EDGE_DIMENSIONS = 64


class Meanings:
    def __init__(self, text: Text, candidates: Candidates, encoder: Encoder) -> None:
        listed = [word for phrase in candidates for word in phrase]
        places = {word: place for place, word in enumerate(dict.fromkeys([*text.words, *listed]))}
        written = {
            w: text.written[a:b].lower() for w, (a, b) in zip(text.words, text.spans, strict=True)
        }
        self._words = words = encoder.words([written.get(word, word) for word in places])
        self._rates = (words.traits @ encoder.probe).clip(min=0.01)
        self._in_text = np.array([places[word] for word in text.words], np.intp)
        self._flat = np.array([places[word] for word in listed], np.intp)
        self._lengths = np.array(list(map(len, candidates)))
        self._starts = np.cumsum(self._lengths) - self._lengths

        # The word before and after each occurrence; one past the last word is punctuation.
        counts = np.array(list(map(len, candidates.values())))
        owners = np.repeat(np.arange(len(counts)), counts)
        at = np.array([at for positions in candidates.values() for at in positions], np.intp)
        joins = np.array([text.joins(position) for position in range(len(text.words) + 1)])
        before = np.where(joins, np.append(0, self._in_text), len(places))[at]
        after = np.where(joins, np.append(self._in_text, 0), len(places))[
            at + self._lengths[owners]
        ]
        shares, shape = (1 / counts[owners]).astype(np.float32), (len(counts), len(places) + 1)
        self._before = sparse.csr_array((shares, (owners, before)), shape)[:, :-1]
        self._after = sparse.csr_array((shares, (owners, after)), shape)[:, :-1]

        # The words of the same sentence that lead up to each candidate's first occurrence.
        sentences = np.cumsum(["." in gap for gap in text.gaps[:-1]])
        self._firsts = np.array(
            [positions[0] if positions else -1 for positions in candidates.values()]
        )
        self._sentence_starts = sentences.searchsorted(sentences)

        self._weights = self._rates[:, 2] * words.rarity.clip(max=20) / 20
        weighted = words.vectors * self._weights[:, None]
        self._phrases = unit(np.add.reduceat(weighted[self._flat], self._starts))
        self._whole = unit(weighted[self._in_text].sum(axis=0))
        self._opening = unit(weighted[self._in_text[:_OPENING_WORDS]].sum(axis=0))

    def columns(self) -> Columns:
        words, flat, starts = self._words, self._flat, self._starts
        own, counts = np.unique(self._in_text, return_counts=True)
        cosines = words.vectors @ words.vectors[own].T
        cosines[own, np.arange(len(own))] = 0
        related = (cosines - _AKIN).clip(min=0) @ counts
        in_text = np.bincount(self._in_text, minlength=len(related))
        of_words = {
            "rarity": words.rarity,
            "likely_start": self._rates[:, 0],
            "likely_end": self._rates[:, 1],
            "likely_keyword": self._rates[:, 2],
            "centrality": words.vectors @ self._whole,
            "related_words": related,
            "nearest_word": np.where(in_text > 0, 1, cosines.max(axis=1, initial=0)),
            "weight": (related + in_text) * self._weights,
        }
        columns = {}
        for name, values in of_words.items():
            columns[f"min_{name}"] = np.minimum.reduceat(values[flat], starts)
            columns[f"max_{name}"] = np.maximum.reduceat(values[flat], starts)
        for name in ("rarity", "likely_start", "likely_end"):
            values = of_words[name]
            columns[f"first_{name}"] = values[flat[starts]]
            columns[f"last_{name}"] = values[flat[starts + self._lengths - 1]]
            columns[f"{name}_before"] = self._before @ values
            columns[f"{name}_after"] = self._after @ values
        centrality = self._phrases @ self._whole
        return columns | {
            ENCODER_COLUMN: centrality,
            "centrality_rank": np.searchsorted(np.sort(-centrality), -centrality) / len(starts),
            "like_opening": self._phrases @ self._opening,
        }

    def against_rivals(self, rows: Numbers, chances: Floats) -> Columns:
        """How near each of these candidates is to the likely ones, in meaning."""
        cosines = self._phrases[rows] @ self._phrases[rows].T
        np.fill_diagonal(cosines, 0)
        return {
            "like_the_likely": cosines @ chances / chances.sum(),
            "like_a_likelier": (cosines * (chances > chances[:, None])).max(axis=1),
            "likely_synonyms": (cosines - _AKIN).clip(min=0) @ chances,
        }

    def vectors(self, rows: Numbers) -> NDArray[np.int8]:
        """For the network: each candidate, its edges, its neighbours and its text, in bytes."""
        edges = unit(self._words.vectors[:, :_EDGE_DIMENSIONS])
        endings = unit(self._words.endings[:, :_EDGE_DIMENSIONS])
        starts = self._starts[rows]
        sums = np.vstack([np.zeros_like(edges[:1]), edges[self._in_text].cumsum(axis=0)])
        firsts = self._firsts[rows].clip(min=0)
        leads = np.maximum(self._sentence_starts[firsts], firsts - _LEADING_WORDS)
        parts = (
            self._phrases[rows],
            edges[self._flat[starts]],
            endings[self._flat[starts + self._lengths[rows] - 1]],
            self._before[rows] @ edges,
            self._after[rows] @ edges,
            unit(sums[firsts] - sums[leads]),
            np.tile(self._whole[:_EDGE_DIMENSIONS], (len(rows), 1)),
        )
        return np.asarray((np.hstack(parts) * 127).round(), np.int8)
