"""What a report shows of DATA: its description, and figures and a sample from one pass."""

import hashlib
import re
from bisect import insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Generic, NamedTuple, Self, TypeVar

from kpcorpus.builders.sharing.occurrences import absences_of, prmu_classes
from kpcorpus.config.settings import DatasetSettings
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import locate, stream_data
from kpcorpus.dataset.schema import STATS_FILE, Dataset
from kpcorpus.dataset.stats import SplitStats, Stats
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.presence import TALLIES, tally_of

Item = TypeVar("Item")

SAMPLED_ROWS, ROWS_PER_LANGUAGE = 1000, 5
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")


@dataclass(frozen=True)
class Subject:
    data: str | Path
    name: str
    folder: Path  # where its report goes
    config: str | None
    splits: tuple[str, ...]  # a file has none
    stats: Stats | None
    about: DatasetSettings
    corpus: Corpus | None

    @classmethod
    def of(cls, data: str | Path, config: str | None, split: str | None) -> Self:
        location, path = locate(data, config), Path(data)
        # A corpus's dataset/ is replaced whole, so the report belongs beside it.
        if path.resolve().name == "dataset" and (path.resolve().parent / SETTINGS_FILE).is_file():
            path = path.resolve().parent
        corpus = Corpus.open(path) if (path / SETTINGS_FILE).is_file() else None
        built = corpus or (path / STATS_FILE).is_file()
        about = corpus.settings.dataset if corpus else DatasetSettings()
        return cls(
            data=data,
            name=about.name or (path.resolve().name if path.exists() else str(data)),
            folder=path if path.is_dir() else Path(),
            config=location.config,
            splits=(split,) if split and location.splits else location.splits,
            stats=Dataset.open(path).stats if built else None,
            about=about,
            corpus=corpus,
        )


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


class Sampled(NamedTuple):
    split: str
    example: Example


@dataclass
class Language:
    rows: int = 0
    prmu: Counter[str] = field(default_factory=Counter)
    assignments: Counter[str] = field(default_factory=Counter)  # rows, by case-folded keyphrase
    spellings: dict[str, str] = field(default_factory=dict)


@dataclass
class Profile:
    rows: int = 0
    language_assumed: bool = False
    languages: defaultdict[str, Language] = field(default_factory=lambda: defaultdict(Language))
    years: Counter[int] = field(default_factory=Counter)
    keyphrase_counts: Counter[int] = field(default_factory=Counter)  # rows, by their number
    configs: dict[str, dict[str, SplitStats]] = field(default_factory=dict)
    sample: Sample[Sampled] = field(default_factory=lambda: Sample(SAMPLED_ROWS, ROWS_PER_LANGUAGE))

    def add(self, example: Example, split: str) -> None:
        self.rows += 1
        self.language_assumed |= example.language_assumed
        self.keyphrase_counts[len(example.keyphrases)] += 1
        if year := _YEAR.search(example.date or ""):
            self.years[int(year[0])] += 1
        self.sample.offer(Sampled(split, example), f"{split} {example.id}", example.language)
        language = self.languages[example.language]
        language.rows += 1
        language.prmu.update(prmu_classes(example))
        spellings = {phrase.casefold(): phrase for phrase in example.keyphrases}
        for folded, spelling in spellings.items():
            language.assignments[folded] += 1
            language.spellings.setdefault(folded, spelling)


def profile_of(subject: Subject, language: str | None, progress: Progress) -> Profile:
    """A built dataset has its statistics already. Those of other data are worked out here."""
    profile = Profile()
    tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    total = _rows_expected(subject)
    for split in subject.splits or ("",):
        rows = stream_data(subject.data, config=subject.config, split=split, language=language)
        for example in rows:
            profile.add(example, split)
            if not subject.stats:
                tally = tally_of(
                    len(example.abstract.split()), example.variants, absences_of(example)
                )
                tallies[split].update(dict(zip(TALLIES, tally, strict=True)))
            if profile.rows % 1000 == 0:
                progress.update("Reading rows", profile.rows, total)
    if not any(profile.keyphrase_counts):
        raise UsageError(f"{subject.data} has no row with keyphrases.")
    measured = {
        split: SplitStats.of(tally) for split, tally in tallies.items() if tally["keyphrases"]
    }
    profile.configs = subject.stats.configs if subject.stats else {subject.config or "": measured}
    return profile


def _rows_expected(subject: Subject) -> int | None:
    if not (subject.stats and subject.config):
        return None
    splits = subject.stats.configs[subject.config]
    return sum(split.rows for name, split in splits.items() if name in subject.splits)
