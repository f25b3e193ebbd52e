"""What a report shows of DATA: the numbers behind its charts and table, and a sample of rows."""

import hashlib
import re
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, zip_longest
from math import ceil
from operator import itemgetter
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

from kpcorpus.builders.sharing.statistics import (
    COMPARED_COLUMNS,
    Statistics,
    TableLine,
    prmu_classes,
)
from kpcorpus.config.settings import DatasetSettings
from kpcorpus.corpus import DATASET_FOLDER, SETTINGS_FILE, Corpus
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import locate, stream_data
from kpcorpus.dataset.schema import JOINED, MULTILINGUAL, STATS_FILE, Dataset
from kpcorpus.dataset.stats import SplitStats, Stats
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress

Item = TypeVar("Item")

SAMPLED_ROWS, _ROWS_PER_GROUP = 1000, 5
_LANGUAGES_NAMED = 6  # in the table, with any others that have a config
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
_MOST_COLUMNS = 36
_ASSIGNMENT_BINS = (1, 2, 3, 4, 5, 6, 11, 21, 51)
_OUTLYING_SHARE = 0.005  # of the rows at an end of a histogram, which share its last column


class Bar(NamedTuple):
    label: str
    value: int
    start: int = 0  # of a bar that does not rest on the axis


class Sample(Generic[Item]):
    """The `size` items with the lowest hashes, and the `per_group` lowest of each group."""

    def __init__(self, size: int, per_group: int) -> None:
        self._size, self._per_group = size, per_group
        self._overall: list[tuple[bytes, Item]] = []
        self._groups: defaultdict[tuple[int, str], list[tuple[bytes, Item]]] = defaultdict(list)

    def offer(self, item: Item, key: str, *groups: str) -> None:
        """Consider an item, which is in one group of each kind, such as a language and a source."""
        rank = hashlib.blake2b(key.encode(), digest_size=8).digest()
        in_groups = ((self._groups[group], self._per_group) for group in enumerate(groups))
        for kept, size in ((self._overall, self._size), *in_groups):
            if len(kept) < size or rank < kept[-1][0]:
                insort(kept, (rank, item), key=itemgetter(0))
                del kept[size:]

    def by_priority(self) -> list[tuple[bytes, Item]]:
        """List ranks and items: one from each group in turn, then the rest. Ranks shuffle them."""
        rounds = zip_longest(*(self._groups[group] for group in sorted(self._groups)))
        drawn = filter(None, chain(*rounds, self._overall))
        return list(dict(drawn).items())[: self._size]


@dataclass
class Language:
    rows: int = 0
    prmu: Counter[str] = field(default_factory=Counter)
    assignments: Counter[str] = field(default_factory=Counter)  # rows, by case-folded keyphrase
    spellings: dict[str, str] = field(default_factory=dict)

    def most_frequent(self, most: int) -> list[Bar]:
        """List the commonest of the keyphrases that are in more than one row."""
        top = self.assignments.most_common(most)
        return [Bar(self.spellings[folded], rows) for folded, rows in top if rows > 1]


@dataclass
class Profile:
    """One DATA of a report. `locate` finds it, and `read` then counts its rows."""

    data: str | Path
    name: str
    folder: Path  # where its report goes by default
    config: str | None
    splits: tuple[str, ...]  # that the report covers; a file has none
    has_training: bool
    dataset: Dataset | None  # unless DATA was not built by kpcorpus
    corpus: Corpus | None

    rows: int = 0
    language_assumed: bool = False
    languages: defaultdict[str, Language] = field(default_factory=lambda: defaultdict(Language))
    years: Counter[int] = field(default_factory=Counter)
    keyphrase_counts: Counter[int] = field(default_factory=Counter)  # rows, by their number
    sample: Sample[tuple[str, Example]] = field(  # with each row's split
        default_factory=lambda: Sample(SAMPLED_ROWS, _ROWS_PER_GROUP)
    )
    _statistics: Statistics = field(default_factory=Statistics)

    @classmethod
    def locate(cls, data: str | Path, config: str | None, split: str | None) -> Self:
        location, path = locate(data, config), Path(data)
        # A corpus's dataset/ is replaced whole, so the report belongs beside it.
        if (whole := path.resolve()).name == DATASET_FOLDER and (
            whole.with_name(SETTINGS_FILE).is_file()
        ):
            path = whole.parent
        corpus = Corpus.open(path) if (path / SETTINGS_FILE).is_file() else None
        name = corpus.settings.dataset.name if corpus else None
        return cls(
            data=data,
            name=name or (path.resolve().name if path.exists() else str(data)),
            folder=path if path.is_dir() else Path(),
            config=location.config,
            splits=(split,) if split and location.splits else location.splits,
            has_training="train" in location.splits,
            dataset=Dataset.open(path) if corpus or (path / STATS_FILE).is_file() else None,
            corpus=corpus,
        )

    @property
    def stats(self) -> Stats | None:
        return self.dataset.stats if self.dataset else None

    @property
    def about(self) -> DatasetSettings:
        return self.corpus.settings.dataset if self.corpus else DatasetSettings()

    @property
    def ranked_languages(self) -> list[str]:
        return sorted(self.languages, key=lambda code: (-self.languages[code].rows, code))

    def read(self, language: str | None, progress: Progress) -> None:
        """Read each row once. `language` is for rows that state none."""
        stored = self._stored(self.config)
        total = sum(stored[split].rows for split in stored.keys() & self.splits) or None
        for split in self.splits or ("",):
            for row in stream_data(self.data, config=self.config, split=split, language=language):
                self._add(split, row)
                if self.rows % 1000 == 0:
                    progress.update("Reading rows", self.rows, total)
        if not any(self.keyphrase_counts):
            raise UsageError(f"{self.data} has no row with keyphrases.")
        if self.has_training and "train" not in self.splits:  # to tell which keyphrases are new
            for row in stream_data(self.data, config=self.config, split="train", language=language):
                self._statistics.add("train", _columns(row), is_stored=True)

    def _add(self, split: str, row: Example) -> None:
        self.rows += 1
        self.language_assumed |= row.language_assumed
        self.keyphrase_counts[len(row.keyphrases)] += 1
        if year := _YEAR.search(row.date or ""):
            self.years[int(year[0])] += 1
        self.sample.offer((split, row), f"{split} {row.id}", row.language, row.source or "")
        language, classes = self.languages[row.language], prmu_classes(row)
        language.rows += 1
        language.prmu.update(classes)
        for folded, spelling in {one.casefold(): one for one in row.keyphrases}.items():
            language.assignments[folded] += 1
            language.spellings.setdefault(folded, spelling)
        is_stored = bool(self._stored(row.language if self.config == MULTILINGUAL else self.config))
        self._statistics.add(split, _columns(row) | {"prmu": classes}, is_stored=is_stored)

    def _stored(self, config: str | None) -> dict[str, SplitStats]:
        """Give the figures that the build stored for a config, by split."""
        return self.stats.configs.get(config or "", {}) if self.stats else {}

    def table(self) -> dict[str, dict[str, TableLine]]:
        """Give a paper's table, by group and split. The groups are languages, and all rows."""
        ranked, lines = self.ranked_languages, self._statistics.lines
        whole = lines(self._stored(self.config))
        if self.config == JOINED or len(ranked) == 1:
            table = {JOINED if self.config == JOINED else ranked[0]: whole}
        else:
            named = [c for n, c in enumerate(ranked) if n < _LANGUAGES_NAMED or self._stored(c)]
            table = {code: lines(self._stored(code), [code]) for code in named}
            if others := [code for code in ranked if code not in named]:
                table["others" if others[1:] else others[0]] = lines({}, others)
            table["all"] = whole
        if self.dataset and self.config == MULTILINGUAL and (stored := self._stored(JOINED)):
            joined = Statistics()
            for split in stored:
                for row in self.dataset.rows(JOINED, split, COMPARED_COLUMNS):
                    joined.add(split, row, is_stored=True)
            table[JOINED] = joined.lines(stored)
        covered = self.splits or ("",)
        return {group: {s: own[s] for s in covered if s in own} for group, own in table.items()}

    def language_bars(self, most: int) -> list[Bar]:
        bars = [Bar(code, self.languages[code].rows) for code in self.ranked_languages]
        if len(bars) <= most:
            return bars
        others = bars[most - 1 :]
        return [*bars[: most - 1], Bar(f"{len(others)} others", sum(bar.value for bar in others))]

    def assignment_bars(self) -> list[Bar]:
        """Count distinct keyphrases by the number of rows that have them."""
        times = Counter(n for own in self.languages.values() for n in own.assignments.values())
        return _binned(times, [start for start in _ASSIGNMENT_BINS if start <= max(5, *times)])


def funnel(stats: Stats) -> list[Bar]:
    """Give a bar for each reason for a drop, placed at the end of what the larger ones leave."""
    bars, left = [], stats.records
    for reason, records in Counter(stats.dropped).most_common():
        left -= records
        bars.append(Bar(reason, records, left))
    return bars


def histogram(counts: Counter[int]) -> list[Bar]:
    """Give a column for each value or, where values are too many, for each of equal ranges."""
    if not counts:
        return []
    low, high = min(counts), max(counts)
    if high - low >= _MOST_COLUMNS:
        low, high = (_past_outliers(counts, reverse) for reverse in (False, True))
    return _binned(counts, range(low, high + 1, ceil((high - low + 1) / _MOST_COLUMNS)))


def _past_outliers(counts: Counter[int], reverse: bool) -> int:
    spare = _OUTLYING_SHARE * counts.total()
    for value in sorted(counts, reverse=reverse):
        spare -= counts[value]
        if spare < 0:
            break
    return value


def _binned(counts: Counter[int], starts: Sequence[int]) -> list[Bar]:
    """Sum counts into bins. The first and the last take all that lies beyond them."""
    edges = [min(starts[0], *counts), *starts[1:], max(starts[-1], *counts) + 1]
    return [
        Bar(
            f"{start}–{end - 1}" if end - 1 > start else str(start),
            sum(count for value, count in counts.items() if start <= value < end),
        )
        for start, end in pairwise(edges)
    ]


def _columns(row: Example) -> dict[str, Any]:
    return {
        "abstract": row.abstract,
        "language": row.language,
        "variants": row.variants,
        "keyphrase_languages": row.keyphrase_languages,
        "title_language": row.other_columns.get("title_language"),
    }
