"""What a report shows of DATA: its description, and figures and a sample from one pass."""

import hashlib
import re
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import Generic, NamedTuple, Self, TypeVar

from kpcorpus.builders.sharing.occurrences import absences_of, prmu_classes
from kpcorpus.config.settings import DatasetSettings
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import locate, stream_data
from kpcorpus.dataset.schema import JOINED, MULTILINGUAL, STATS_FILE, Dataset
from kpcorpus.dataset.stats import SplitStats, Stats
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.presence import TALLIES, prmu_class, tally_of

Item = TypeVar("Item")

SAMPLED_ROWS, ROWS_PER_LANGUAGE = 1000, 5
_LANGUAGES_NAMED = 6  # in the statistics, with any others that have a config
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

    def stored(self, config: str | None) -> dict[str, SplitStats]:
        """The statistics that the build gave a config, by split. Other data has none."""
        return self.stats.configs.get(config or "", {}) if self.stats else {}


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
class Part:
    """The rows of one language in one split."""

    tally: Counter[str] = field(default_factory=Counter)  # `TALLIES`, unless the build has them
    forms: Counter[tuple[str, ...]] = field(default_factory=Counter)  # of keyphrases, case-folded
    titles: Counter[bool] = field(default_factory=Counter)  # by whether in another language

    def add(self, example: Example) -> None:
        self.forms.update([tuple(map(str.casefold, forms)) for forms in example.variants])
        if stated := example.other_columns.get("title_language"):
            self.titles[stated not in (example.language, *example.languages)] += 1


class StatisticsLine(NamedTuple):
    group: str  # a language, `others`, `all` or `joined`
    split: str
    stats: SplitStats
    new_percent: float | None  # keyphrases that the group's training rows lack in every form
    other_title_percent: float | None  # titles in another language, of those with a known one


@dataclass
class Profile:
    rows: int = 0
    language_assumed: bool = False
    languages: defaultdict[str, Language] = field(default_factory=lambda: defaultdict(Language))
    years: Counter[int] = field(default_factory=Counter)
    keyphrase_counts: Counter[int] = field(default_factory=Counter)  # rows, by their number
    sample: Sample[Sampled] = field(default_factory=lambda: Sample(SAMPLED_ROWS, ROWS_PER_LANGUAGE))
    # By language and split.
    parts: defaultdict[tuple[str, str], Part] = field(default_factory=lambda: defaultdict(Part))

    @property
    def ranked_languages(self) -> list[str]:
        """The one with the most rows first."""
        return sorted(self.languages, key=lambda code: (-self.languages[code].rows, code))

    def parts_of(self, languages: Iterable[str], split: str) -> list[Part]:
        return [self.parts[code, split] for code in languages if (code, split) in self.parts]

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
    """Read the rows once. Only the statistics that a build has not stored are worked out."""
    profile = Profile()
    total = _rows_expected(subject)
    for split in subject.splits or ("",):
        rows = stream_data(subject.data, config=subject.config, split=split, language=language)
        for example in rows:
            part = profile.parts[example.language, split]
            part.add(example)
            if not subject.stored(_config_of(example.language, subject)):
                absences = absences_of(example)
                tally = tally_of(len(example.abstract.split()), example.variants, absences)
                part.tally.update(dict(zip(TALLIES, tally, strict=True)))
                example = replace(example, prmu=example.prmu or tuple(map(prmu_class, absences)))
            profile.add(example, split)
            if profile.rows % 1000 == 0:
                progress.update("Reading rows", profile.rows, total)
    if not any(profile.keyphrase_counts):
        raise UsageError(f"{subject.data} has no row with keyphrases.")
    return profile


def statistics_of(subject: Subject, profile: Profile, progress: Progress) -> list[StatisticsLine]:
    """The lines of a paper's table: each language's splits, then those of all rows."""
    ranked = profile.ranked_languages
    if subject.config == JOINED or len(ranked) == 1:
        groups = [(JOINED if subject.config == JOINED else ranked[0], ranked, subject.config)]
    else:
        named = [c for n, c in enumerate(ranked) if n < _LANGUAGES_NAMED or subject.stored(c)]
        groups = [(code, [code], code) for code in named]
        if others := [code for code in ranked if code not in named]:
            groups.append(("others" if others[1:] else others[0], others, None))
        groups.append(("all", ranked, subject.config))
    training = profile
    if "train" not in subject.splits and "train" in locate(subject.data, subject.config).splits:
        training = profile_of(replace(subject, splits=("train",)), ranked[0], progress)
    lines = [line for group in groups for line in _lines(subject, profile, training, *group)]
    if subject.config == MULTILINGUAL and subject.stored(JOINED):
        joined = replace(subject, config=JOINED)
        lines += statistics_of(joined, profile_of(joined, None, progress), progress)
    return lines


def _lines(
    subject: Subject,
    profile: Profile,
    training: Profile,
    group: str,
    languages: list[str],
    config: str | None,
) -> Iterator[StatisticsLine]:
    # All rows are set against all of training, also its languages that they lack.
    learned = training.parts_of(
        training.languages if config == subject.config else languages, "train"
    )
    is_trained = bool(training.parts_of(training.languages, "train"))
    trained = {form for part in learned for forms in part.forms for form in forms}
    for split, stats in (subject.stored(config) or _measured(profile, languages)).items():
        if own := profile.parts_of(languages, split):
            forms = [pair for part in own for pair in part.forms.items()]
            new = sum(count for spellings, count in forms if trained.isdisjoint(spellings))
            comparable = sum(count for _, count in forms) if is_trained and split != "train" else 0
            titles = sum((part.titles for part in own), Counter())
            shares = _percent(new, comparable), _percent(titles[True], titles.total())
            yield StatisticsLine(group, split, stats, *shares)


def _config_of(language: str, subject: Subject) -> str | None:
    """The config whose statistics cover the subject's rows in a language."""
    return language if subject.config == MULTILINGUAL else subject.config


def _measured(profile: Profile, languages: Iterable[str]) -> dict[str, SplitStats]:
    wanted, tallies = set(languages), defaultdict[str, Counter[str]](Counter)
    for (language, split), part in profile.parts.items():
        if language in wanted:
            tallies[split].update(part.tally)
    return {split: SplitStats.of(tally) for split, tally in tallies.items() if tally["keyphrases"]}


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None


def _rows_expected(subject: Subject) -> int | None:
    if not (subject.stats and subject.config):
        return None
    splits = subject.stats.configs[subject.config]
    return sum(split.rows for name, split in splits.items() if name in subject.splits)
