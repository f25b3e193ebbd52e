"""Finding a text again after preprocessing, from fingerprints that hold none of its words.

Public sets are lower-cased and tokenised, mask their numbers, join the title to the abstract and
cut the end off. So texts are compared by runs of plain words, with and without their numbers, and
one is a copy of another if most of the shorter is in the longer.

Runs store these fingerprints: a change to how they are made needs a new format of runs.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kpcorpus.text.fingerprints import shingle_hashes, word_hashes
from kpcorpus.text.matching import spaced_tokens

Hashes = NDArray[np.uint32]

SEARCH_KEYS = 48
_RUN_WORDS = 4
_SAMPLE = 96  # the smallest hashes of a text, which are a fair sample of its runs
_MIN_SHARE = 0.7
_MIN_RUNS = 16  # a shorter text may be a stock sentence, so it is no copy of one that contains it
_MIN_HITS = 3
_NUMBER_MASK = re.compile(r"[<\[] ?(?:digit|num|number) ?[>\]]")
_TOKENISERS_MARK = re.compile(r"[<\[] ?(?:sep|eos|unk|/?s) ?[>\]]|-[lr][rsc]b-")
_DIGITS = re.compile(r"\d+")
_NO_DIGITS = str.maketrans("0123456789", " " * 10)


class Original(NamedTuple):
    row: int  # its place among the fingerprinted texts
    share: float  # of the shorter text that is in the longer; an estimate for long ones


class _Form(NamedTuple):
    """One way to read a text."""

    hashes: Hashes  # sorted and distinct
    titled: bool
    stripped: bool  # of numbers that the text has


@dataclass(frozen=True)
class Fingerprints:
    """Samples of many texts. Each text has one for each form that it is kept in."""

    samples: Hashes  # end to end
    rows: NDArray[np.uint32]
    sizes: NDArray[np.uint32]  # the number of runs that each was drawn from
    stripped: NDArray[np.bool]

    @classmethod
    def of(cls, texts: Iterable[tuple[str, str]]) -> Self:
        """From titles and abstracts."""
        samples, rows, sizes, stripped = [np.empty(0, np.uint32)], [], [], []
        for row, (title, abstract) in enumerate(texts):
            for form in _forms(title, abstract):
                # Beside a long abstract the title hardly counts, so one form serves for both.
                if form.titled or len(form.hashes) < _SAMPLE // 2:
                    samples.append(form.hashes[:_SAMPLE].copy())
                    rows.append(row)
                    sizes.append(len(form.hashes))
                    stripped.append(form.stripped)
        return cls(
            np.concatenate(samples),
            np.array(rows, np.uint32),
            np.array(sizes, np.uint32),
            np.array(stripped, bool),
        )

    @classmethod
    def joined(cls, parts: Sequence["Fingerprints"]) -> Self:
        """Of the texts of all parts, each of which keeps its place within its own."""
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, path: Path) -> Self:
        with path.open("rb") as file, np.load(file) as arrays:
            return cls(*(arrays[field.name] for field in fields(cls)))

    def original_of(self, title: str, abstract: str) -> Original | None:
        """The fingerprinted text that this one is most like, if it is a copy of any."""
        forms = list(_forms(title, abstract))
        has_numbers = any(form.stripped for form in forms)
        found = (each for form in forms for each in self._originals(form.hashes, has_numbers))
        return max(found, key=lambda original: (original.share, -original.row), default=None)

    def _originals(self, hashes: Hashes, has_numbers: bool) -> Iterator[Original]:
        samples, hits = self._hits(hashes)
        if len(hashes) >= _MIN_RUNS:  # then fewer hits make no copy, and most samples have fewer
            samples, hits = samples[hits >= _MIN_HITS], hits[hits >= _MIN_HITS]
        if not len(samples):
            return iter(())
        sizes = self.sizes[samples]
        # A sample speaks only for the hashes up to its largest.
        comparable = np.where(
            sizes > _SAMPLE,
            hashes.searchsorted(self.samples[self._ends[samples] - 1], "right"),
            len(hashes),
        )
        theirs, ours = hits / np.minimum(sizes, _SAMPLE), hits / comparable
        may_be_cut = (np.minimum(sizes, len(hashes)) >= _MIN_RUNS) & (hits >= _MIN_HITS)
        shares = np.where(may_be_cut, np.maximum(theirs, ours), np.minimum(theirs, ours))
        # Where both texts have their numbers, those may be all that tells them apart.
        copies = (shares >= _MIN_SHARE) & ~(self.stripped[samples] & has_numbers)
        return map(Original, self.rows[samples[copies]].tolist(), shares[copies].tolist())

    def _hits(self, hashes: Hashes) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
        """The samples that hold any of the hashes, and how many each holds."""
        known, owners = self._by_hash
        likely = hashes[self._sieve.take(hashes & len(self._sieve) - 1)]
        starts = known.searchsorted(likely)
        counts = known.searchsorted(likely, "right") - starts
        places = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
        return np.unique(owners.take(places), return_counts=True)

    @cached_property
    def _sieve(self) -> NDArray[np.bool]:
        """By a hash's last bits, whether any sample may have it. That is quicker than a search."""
        sieve = np.zeros(2 ** min(len(self.samples).bit_length() + 3, 28), bool)
        sieve[self.samples & len(sieve) - 1] = True
        return sieve

    @cached_property
    def _ends(self) -> NDArray[np.intp]:
        return np.minimum(self.sizes, _SAMPLE).cumsum(dtype=np.intp)

    @cached_property
    def _by_hash(self) -> tuple[Hashes, NDArray[np.uint32]]:
        owners = np.arange(len(self.sizes), dtype=np.uint32).repeat(np.minimum(self.sizes, _SAMPLE))
        order = self.samples.argsort()
        return self.samples[order], owners[order]


def share_of_copy(one: tuple[str, str], other: tuple[str, str]) -> float:
    """Of two titles and abstracts, how much of the shorter is in the longer. 0 if it is no copy."""
    found = (Fingerprints.of([a]).original_of(*b) for a, b in ((one, other), (other, one)))
    return max((original.share for original in found if original), default=0)


def search_keys(words: NDArray[np.uint64]) -> Hashes:
    """From a text's word hashes, the lowest hashes of its runs: enough to find likely copies by."""
    return _run_hashes(words)[:SEARCH_KEYS]


def _forms(title: str, abstract: str) -> Iterator[_Form]:
    """With its numbers if it has kept them, and without. Each after the title, and alone."""
    (title, masks), (abstract, more) = (_unmasked(_plain(part)) for part in (title, abstract))
    plain = [spaced_tokens(title), spaced_tokens(abstract)]
    without = list(map(_without_digits, plain))
    has_numbers = without != plain and not (masks or more)
    for parts in (plain, without) if has_numbers else (without,):
        stripped = has_numbers and parts is without
        title_words, words = map(word_hashes, parts)
        if len(words):
            yield _Form(_run_hashes(np.concatenate([title_words, words])), True, stripped)
            if len(title_words):
                yield _Form(_run_hashes(words), False, stripped)


# Each of the next three runs its pattern only where that may match, which halves their time.
def _plain(text: str) -> str:
    if not (text := html.unescape(text)).isascii():
        decomposed = unicodedata.normalize("NFKD", text).encode("utf-32-le", "replace")
        codes = np.frombuffer(decomposed, "<u4")
        text = codes[(codes < 0x300) | (codes > 0x36F)].tobytes().decode("utf-32-le")  # no accents
    text = text.casefold()
    may_have_marks = "<" in text or "[" in text or "b-" in text
    return (_TOKENISERS_MARK.sub(" ", text) if may_have_marks else text).replace("_", " ")


def _unmasked(text: str) -> tuple[str, int]:
    return _NUMBER_MASK.subn(" ", text) if "<" in text or "[" in text else (text, 0)


def _without_digits(text: str) -> str:
    return text.translate(_NO_DIGITS) if text.isascii() else _DIGITS.sub(" ", text)


def _run_hashes(words: NDArray[np.uint64]) -> Hashes:
    """Sorted and distinct."""
    runs = (shingle_hashes(words, _RUN_WORDS) >> 32).astype(np.uint32)
    runs.sort()
    is_first = np.ones(len(runs), bool)
    np.not_equal(runs[1:], runs[:-1], out=is_first[1:])
    return runs[is_first]
