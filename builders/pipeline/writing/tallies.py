"""Counts that workers keep while they write, and that add up to stats.json."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain

from kpcorpus.builders.pipeline.mapping.candidates import Candidate, CandidateRow
from kpcorpus.builders.pipeline.writing.rows import FinalRow
from kpcorpus.builders.presence import PRMU, has_every_word, is_substring, prmu_class
from kpcorpus.stats import SplitStats


@dataclass
class DocumentTally:
    removed_keyphrases: Counter[str] = field(default_factory=Counter)
    removed_abstracts: Counter[str] = field(default_factory=Counter)
    keyword_lists: int = 0
    rights: Counter[str] = field(default_factory=Counter)
    captures: dict[str, tuple[datetime, datetime]] = field(default_factory=dict)  # by source

    def add(self, source: str, candidate: Candidate, rows: list[CandidateRow]) -> None:
        """Count a document that stays with these rows."""
        kept = {row.language: len(row.variants) for row in rows}
        self.removed_keyphrases.update(candidate.removed_keyphrases)
        for row in candidate.rows:
            rule = "site_label" if row.language in kept else "in_removed_row"
            self.removed_keyphrases[rule] += len(row.variants) - kept.get(row.language, 0)
        self.removed_abstracts.update(candidate.removed_abstracts)
        self.keyword_lists += candidate.keyword_lists
        if candidate.rights:
            self.rights[candidate.rights] += 1
        self._add_captures(source, candidate.captured_at)

    def merge(self, other: "DocumentTally") -> None:
        self.removed_keyphrases += other.removed_keyphrases
        self.removed_abstracts += other.removed_abstracts
        self.keyword_lists += other.keyword_lists
        self.rights += other.rights
        for source, times in other.captures.items():
            self._add_captures(source, *times)

    def _add_captures(self, source: str, *times: datetime) -> None:
        times += self.captures.get(source, ())
        self.captures[source] = min(times), max(times)


def tally_rows(rows: list[FinalRow]) -> Counter[str]:
    found = Counter(chain.from_iterable(row.gaps for row in rows))
    tally = Counter(
        rows=len(rows),
        words=sum(row.words for row in rows),
        keyphrases=found.total(),
        keyphrase_words=sum(len(" ".join(row.keyphrases).split()) for row in rows),
        with_variants=sum(sum(map(len, row.variants)) > len(row.variants) for row in rows),
    )
    for gaps, count in found.items():
        tally[prmu_class(gaps)] += count
        tally["present"] += count * is_substring(gaps)
        tally["broken_present"] += count * has_every_word(gaps)
    return tally


def split_stats(tally: Counter[str]) -> SplitStats:
    def per(name: str, total: str, scale: int = 1) -> float:
        return round(scale * tally[name] / tally[total], 2)

    return SplitStats(
        rows=tally["rows"],
        words=per("words", "rows"),
        keyphrases=per("keyphrases", "rows"),
        words_per_keyphrase=per("keyphrase_words", "keyphrases"),
        present_percent=per("present", "keyphrases", 100),
        broken_present_percent=per("broken_present", "keyphrases", 100),
        absent_percent=round(100 - per("P", "keyphrases", 100), 2),
        prmu_percent={name: per(name, "keyphrases", 100) for name in PRMU},
        variants_percent=per("with_variants", "rows", 100),
    )
