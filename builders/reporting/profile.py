"""One pass over the rows, for everything that the page shows of them."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from kpcorpus.builders.occurrences import gaps_of, prmu_classes
from kpcorpus.builders.pipeline.writing.rows import FinalRow
from kpcorpus.builders.pipeline.writing.tallies import split_stats, tally_rows
from kpcorpus.builders.reporting.sample import Sample
from kpcorpus.builders.reporting.subject import Subject
from kpcorpus.data import Example, stream_data
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.stats import SplitStats

SAMPLED_ROWS, ROWS_PER_LANGUAGE = 1000, 5
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")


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
                tallies[split].update(tally_rows([_as_built(example)]))
            if profile.rows % 1000 == 0:
                progress.update("Reading rows", profile.rows, total)
    if not any(profile.keyphrase_counts):
        raise UsageError(f"{subject.data} has no row with keyphrases.")
    measured = {
        split: split_stats(tally) for split, tally in tallies.items() if tally["keyphrases"]
    }
    profile.configs = subject.stats.configs if subject.stats else {subject.config or "": measured}
    return profile


def _rows_expected(subject: Subject) -> int | None:
    if not (subject.stats and subject.config):
        return None
    splits = subject.stats.configs[subject.config]
    return sum(split.rows for name, split in splits.items() if name in subject.splits)


def _as_built(example: Example) -> FinalRow:
    return FinalRow(
        example.language,
        example.title,
        example.abstract,
        words=len(example.abstract.split()),
        keyphrases=[forms[0] for forms in example.variants],
        variants=list(example.variants),
        keyphrase_languages=list(example.keyphrase_languages),
        gaps=gaps_of(example),
    )
