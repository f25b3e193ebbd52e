"""A sample of a stream that is the same on every run, and in which no group goes missing."""

import hashlib
from bisect import insort
from collections import defaultdict
from operator import itemgetter
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Sample(Generic[Item]):
    """The `size` items with the lowest hashes, and the `per_group` lowest of each group."""

    def __init__(self, size: int, per_group: int) -> None:
        self._size, self._per_group = size, per_group
        self._overall: list[tuple[bytes, Item]] = []
        self._groups: defaultdict[str, list[tuple[bytes, Item]]] = defaultdict(list)

    def offer(self, item: Item, key: str, group: str) -> None:
        rank = hashlib.blake2b(key.encode(), digest_size=8).digest()
        for kept, size in ((self._overall, self._size), (self._groups[group], self._per_group)):
            insort(kept, (rank, item), key=itemgetter(0))
            del kept[size:]

    def by_priority(self) -> list[tuple[bytes, Item]]:
        """Ranks and items: one from each group in turn, then the rest. Sort by rank to shuffle."""
        turns = [
            kept[turn]
            for turn in range(self._per_group)
            for kept in self._groups.values()
            if turn < len(kept)
        ]
        return list(dict(turns + self._overall).items())[: self._size]
