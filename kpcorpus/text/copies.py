"""Finding a text again after preprocessing, from fingerprints that hold none of its words.

Public sets are lower-cased and tokenised, mask their numbers, join the title to the abstract and
cut the end off. So texts are compared by shingles of plain words, with and without numbers, and
one is a copy of another if most of the shorter is in the longer.

Trained runs store these fingerprints: a change to how they are made needs a new format of run.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kpcorpus.text.fingerprints import shingle_hashes, word_hashes
from kpcorpus.text.matching import spaced_tokens

Hashes = NDArray[np.uint32]

SEARCH_KEYS = 48
_SHINGLE_WORDS = 4
_SAMPLE = 96  # the smallest hashes of a text, which are a fair sample of its shingles
_MIN_SHARE = 0.7
_MIN_SHINGLES = 16  # a shorter text may be a stock sentence, so is no copy of one that holds it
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
    sizes: NDArray[np.uint32]  # the number of shingles that each was drawn from
    stripped: NDArray[np.bool]

    @classmethod
    def of(cls, texts: Iterable[tuple[str, str]]) -> Self:
        """Fingerprint texts, each given as its title and abstract."""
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
        """Join several sets of fingerprints. Each text keeps the `row` that it has in its own."""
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
        """Find the fingerprinted text that a text is most like, if it is a copy of any."""
        if not (forms := _forms(title, abstract)):
            return None
        # All forms are looked up at once. A key is a form's number in its high half, and a hash.
        keys = np.concatenate([one.hashes + np.int64(n << 32) for n, one in enumerate(forms)])
        form, sample, hits = self._hits(keys)
        lengths = np.array([len(one.hashes) for one in forms])[form]
        [enough] = ((hits >= _MIN_HITS) | (lengths < _MIN_SHINGLES)).nonzero()  # few have
        if not len(enough):
            return None
        form, sample, hits, lengths = (each[enough] for each in (form, sample, hits, lengths))
        sizes, first = self.sizes[sample], form << 32
        # A sample speaks only for the hashes up to its largest.
        largest = self.samples[self._ends[sample] - 1]
        below = keys.searchsorted(first + largest, "right") - keys.searchsorted(first)
        ours = hits / np.where(sizes > _SAMPLE, below, lengths)
        theirs = hits / np.minimum(sizes, _SAMPLE)
        may_be_cut = (np.minimum(sizes, lengths) >= _MIN_SHINGLES) & (hits >= _MIN_HITS)
        shares = np.where(may_be_cut, np.maximum(theirs, ours), np.minimum(theirs, ours))
        # Where both texts have their numbers, those may be all that tells them apart.
        has_numbers = any(one.stripped for one in forms)
        copies = (shares >= _MIN_SHARE) & ~(self.stripped[sample] & has_numbers)
        found = map(Original, self.rows[sample[copies]].tolist(), shares[copies].tolist())
        return max(found, key=lambda original: (original.share, -original.row), default=None)

    def _hits(self, keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
        """Give the forms and the samples that share hashes, pair by pair, and how many they do."""
        known, owners = self._by_hash
        likely = keys[self._sieve.take(keys & len(self._sieve) - 1)]
        hashes = likely.astype(np.uint32)
        starts = known.searchsorted(hashes)
        counts = known.searchsorted(hashes, "right") - starts
        places = np.arange(counts.sum()) + (starts - (counts.cumsum() - counts)).repeat(counts)
        pairs = (likely - hashes).repeat(counts) + owners.take(places)
        pairs, hits = np.unique(pairs, return_counts=True)
        return pairs >> 32, pairs & 2**32 - 1, hits

    @cached_property
    def _sieve(self) -> NDArray[np.bool]:
        """A table, by a hash's last bits, of whether a sample may have it. It spares searches."""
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
    """Measure how much of the shorter of two titled texts is in the longer: 0 if it is no copy."""
    found = (Fingerprints.of([a]).original_of(*b) for a, b in ((one, other), (other, one)))
    return max((original.share for original in found if original), default=0)


def search_keys(words: NDArray[np.uint64]) -> Hashes:
    """Give the lowest hashes of a text's shingles, which suffice to find its likely copies."""
    return _distinct(_shingles(words))[:SEARCH_KEYS]


@lru_cache(maxsize=4)  # a pair of texts is compared in both directions
def _forms(title: str, abstract: str) -> list[_Form]:
    """Read a text with any numbers that it has kept and without, and with its title and without."""
    (title, masks), (abstract, more) = _unmasked(_plain(title)), _unmasked(_plain(abstract))
    plain = [spaced_tokens(title), spaced_tokens(abstract)]
    without = list(map(_without_digits, plain))
    has_numbers = without != plain and not (masks or more)
    forms = []
    for parts in (plain, without) if has_numbers else (without,):
        stripped = has_numbers and parts is without
        words, in_title = word_hashes(" ".join(parts)), len(parts[0].split())
        if len(words) > in_title:
            forms.append(_Form(_distinct(shingles := _shingles(words)), True, stripped))
            if in_title:
                is_long = len(words) - in_title >= _SHINGLE_WORDS
                alone = shingles[in_title:] if is_long else _shingles(words[in_title:])
                forms.append(_Form(_distinct(alone), False, stripped))
    return forms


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


def _shingles(words: NDArray[np.uint64]) -> Hashes:
    return (shingle_hashes(words, _SHINGLE_WORDS) >> 32).astype(np.uint32)


def _distinct(hashes: Hashes) -> Hashes:
    """Sort hashes and remove repeats, in a fraction of the time of `np.unique`."""
    (ordered := hashes.copy()).sort()
    is_first = np.empty(len(ordered), bool)
    is_first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return ordered[is_first]
