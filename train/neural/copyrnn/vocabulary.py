"""Lower-cased words, and ids for them that reach past the vocabulary into each document."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import regex

PADDING, UNKNOWN, START, END = range(4)
_RESERVED = ("<pad>", "<unk>", "<s>", "</s>")

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_WORD_OR_MARK = regex.compile(rf"[\w--{_UNSPACED}]+|\S", regex.VERSION1)
_NEEDLESS_SPACE = regex.compile(
    rf" (?=[-/'’,.:;)+#%])|(?<=[-/'’(]) |(?<=\d [.,:]) (?=\d)|(?<={_UNSPACED}) (?={_UNSPACED})"
)


def split_words(text: str) -> list[str]:
    """Words and punctuation marks, which show the network where phrases end."""
    return _WORD_OR_MARK.findall(text.lower())


def join_words(words: Iterable[str]) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(words))


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: number for number, word in enumerate(words)}

    @classmethod
    def learn(cls, documents: Iterable[tuple[str, Iterable[str]]], size: int) -> Self:
        """The most frequent words of texts and their keyphrases.

        A word of one document alone is left to be copied, where it can be. Otherwise a small
        corpus would fit whole, and the network would never learn to handle an unknown word.
        """
        uses: Counter[str] = Counter()
        seen: set[str] = set()
        needed: set[str] = set()
        for text, keyphrases in documents:
            source, target = split_words(text), split_words(" ".join(keyphrases))
            uses.update(source + target)
            needed |= seen.intersection(source + target) | set(target).difference(source)
            seen.update(source + target)
        frequent = [word for word, _ in uses.most_common() if word in needed]
        return cls([*_RESERVED, *frequent[:size]])

    def __len__(self) -> int:
        return len(self.words)

    def extension(self, source: Iterable[str]) -> dict[str, int]:
        """Ids, from the vocabulary's end on, for the words of a text that it lacks."""
        unknown = dict.fromkeys(word for word in source if word not in self._ids)
        return {word: number for number, word in enumerate(unknown, start=len(self))}

    def ids(self, words: Iterable[str], extension: dict[str, int]) -> list[int]:
        return [self._ids.get(word) or extension.get(word, UNKNOWN) for word in words]

    def spell(self, ids: Iterable[int], extension: Sequence[str]) -> str:
        return join_words(self.words[i] if i < len(self) else extension[i - len(self)] for i in ids)
