"""The language of a text or of a source's tag, as an ISO 639-1 code wherever one exists.

The model is py3langid's. Its API scores one text a call, byte by byte, and damps repeated features:
on 687 abstracts and 5,131 subjects it took five times as long, and named another language for one
and 244. Here NumPy scores many texts at once, in whole numbers, so that every machine agrees.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from kpcorpus.dataset.language_tables import STEPS_PER_NAT, model_tables
from kpcorpus.text.language_tags import UNKNOWN_LANGUAGE

Scores = NDArray[np.float64]

_LONGEST_FEATURE = 6  # bytes: the automaton's state depends on no more than these
_MAX_BYTES = 250  # read of each text, so that its costs add up within 16 bits
_TOGETHER = 40  # texts, whose costs then fit in the processor's caches
_STRETCHES = 2_000  # enough for NumPy's work to outweigh the calls

_TABLES = tomllib.loads(files(__package__).joinpath("languages.toml").read_text("utf-8"))
_ALIASES: dict[str, str] = _TABLES["aliases"]
WORD_LISTS: dict[str, str] = _TABLES["word_lists"]
COMMON_LANGUAGES = frozenset(_TABLES["common"])
KNOWN_SCRIPTS = frozenset(_TABLES["scripts"])

_RARE_LANGUAGE_COST = 20.0  # nats, or about two words of evidence
_SAMPLES, _SAMPLE_CHARACTERS = 8, 120


@dataclass(frozen=True)
class LanguageModel:
    labels: list[str]  # one for each column of scores; a language with two scripts has two
    _transitions: NDArray[np.uint32]
    _transition_offsets: NDArray[np.intp]
    _features: NDArray[np.intp]
    _costs: NDArray[np.uint8]

    def scores(self, texts: Sequence[str]) -> Scores:
        """Give each short text's (row) log-likelihood in each language (column), caseless."""
        # No feature holds a zero byte, so none spans two texts.
        encoded = [f"\0 {text.lower()} ".encode(errors="replace")[:_MAX_BYTES] for text in texts]
        features = self._features_at(b"".join(encoded))
        bounds = np.fromiter(accumulate(map(len, encoded), initial=0), np.intp)
        totals = np.empty((len(texts), self._costs.shape[1]), np.uint16)
        for first in range(0, len(texts), _TOGETHER):
            own = bounds[first : first + _TOGETHER + 1]
            costs = self._costs.take(features[own[0] : own[-1]], axis=0).astype(np.uint16)
            # Adding four columns at a time, as one 64-bit number, is four times as fast.
            sums = np.add.reduceat(costs.view(np.uint64), own[:-1] - own[0])
            totals[first : first + _TOGETHER] = sums.view(np.uint16)
        return totals[:, : len(self.labels)] / -STEPS_PER_NAT

    def _features_at(self, text: bytes) -> NDArray[np.intp]:
        """Find the longest feature that ends at each byte, by reading many stretches in step."""
        size, run_up = len(text) // _STRETCHES + 1, _LONGEST_FEATURE - 1
        letters = np.frombuffer(bytes(run_up) + text + bytes(size), np.uint8)
        states = np.zeros((1 + run_up + size, len(text) // size + 1), np.uint32)
        for step in range(run_up + size):
            offsets = self._transition_offsets.take(states[step])
            offsets += letters[step::size][: len(offsets)]
            states[step + 1] = self._transitions.take(offsets)
        return self._features.take(states[-size:].T.ravel()[: len(text)])


@cache
def language_model() -> LanguageModel:
    tables = model_tables()
    arrays = (tables[name] for name in ("transitions", "offsets", "features", "costs"))
    return LanguageModel(tables["labels"].tolist(), *arrays)


def language_of(text: str, presumed: str | None = None) -> str:
    """Name a text's main language, judged from samples if it is long, or `und`.

    A `presumed` language stands unless the text speaks clearly for another.
    """
    stretches = samples(text, _SAMPLES, _SAMPLE_CHARACTERS)
    if not any(map(str.isalpha, "".join(stretches))):
        return presumed or UNKNOWN_LANGUAGE
    scores = language_model().scores(stretches).sum(axis=0, keepdims=True)
    if presumed:
        scores[:, column_languages().index(presumed)] += _RARE_LANGUAGE_COST
    return likeliest(scores)[0]


def samples(text: str, count: int, size: int) -> list[str]:
    """Take evenly spaced stretches of a text, from its start to its end."""
    if len(text) <= count * size:
        return [text[start : start + size] for start in range(0, len(text), size)]
    step = (len(text) - size) // (count - 1)
    return [text[index * step : index * step + size] for index in range(count)]


def likeliest(scores: Scores) -> list[str]:
    """Name the likeliest language for each row of the model's scores."""
    codes = column_languages()
    return [codes[column] for column in (scores + language_priors()).argmax(axis=1).tolist()]


def scores_in(scores: Scores, languages: Sequence[str]) -> Scores:
    """Take from the model's scores a column for each of some languages, in its best script."""
    columns, starts = _columns(tuple(languages))
    return np.maximum.reduceat(scores.take(columns, axis=1), starts, axis=1)


@lru_cache(maxsize=1024)
def tagged_language(tag: str | None) -> str | None:
    """Give the code for a tag such as `pt-BR`, `en_US` or `ger`, or None if it names none."""
    if not tag:
        return None
    from langcodes import Language

    try:
        code = Language.get(tag.strip().replace("_", "-").partition("-")[0][:8]).language or ""
    except ValueError:
        return None
    code = _ALIASES.get(code, code)
    return code if code != UNKNOWN_LANGUAGE and 2 <= len(code) <= 3 else None


@cache
def column_languages() -> Sequence[str]:
    return [_ALIASES.get(label, label) for label in language_model().labels]


@cache
def columns_of(language: str) -> list[int]:
    return [at for at, code in enumerate(column_languages()) if code == language]


@lru_cache(maxsize=1024)
def is_column_of(languages: tuple[str, ...]) -> NDArray[np.bool_]:
    return np.array([code in languages for code in column_languages()])


@lru_cache(maxsize=1024)
def _columns(languages: tuple[str, ...]) -> tuple[list[int], list[int]]:
    """List the model's columns for some languages, and where among them each language starts."""
    each = list(map(columns_of, languages))
    return list(chain(*each)), list(accumulate(map(len, each[:-1]), initial=0))


@cache
def language_priors() -> Scores:
    labels = language_model().labels
    return np.array([0 if label in COMMON_LANGUAGES else -_RARE_LANGUAGE_COST for label in labels])


def best_path(
    scores: Sequence[Sequence[float]], stay: float, switches: Sequence[float]
) -> tuple[float, list[int]]:
    """Find the best total and its states, by Viterbi. `switches[i]` is paid on entering `i`."""
    totals = list(scores[0])
    if len(totals) == 1:
        return sum(row[0] - stay for row in scores) + stay, [0] * len(scores)
    states = range(len(totals))
    origins = []
    for row, switch in zip(scores[1:], switches[1:], strict=True):
        first, second = sorted(states, key=totals.__getitem__, reverse=True)[:2]
        arrivals, origin = list(row), list(states)
        for state in states:
            other = second if state == first else first
            staying, switching = totals[state] - stay, totals[other] - switch
            if staying >= switching:
                arrivals[state] += staying
            else:
                arrivals[state] += switching
                origin[state] = other
        totals = arrivals
        origins.append(origin)
    path = [totals.index(max(totals))]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return max(totals), path[::-1]
