"""A document's final rows, and the counts of them that add up to stats.json."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import reduce
from itertools import chain, compress
from operator import and_

import msgspec

from kpcorpus.builders.pipeline.map.candidates import Candidate, CandidateRow
from kpcorpus.dataset.schema import SEVERAL_LANGUAGES
from kpcorpus.dataset.stats import SplitStats
from kpcorpus.opt_outs import refusals
from kpcorpus.text.fingerprints import label_fingerprint
from kpcorpus.text.licenses import UNKNOWN, counted_as
from kpcorpus.text.presence import Absence, has_every_word, is_substring, prmu_class


class FinalRow(msgspec.Struct, frozen=True, gc=False):
    language: str
    title: str
    abstract: str
    words: int
    keyphrases: list[str]
    variants: list[tuple[str, ...]]
    keyphrase_languages: list[str]
    absences: list[Absence]
    title_language: str | None = None


@dataclass
class SourceTally:
    licenses: Counter[str] = field(default_factory=Counter)
    opt_outs: Counter[str] = field(default_factory=Counter)
    opted_out: int = 0
    captures: tuple[datetime, ...] = ()  # the first and the last

    def add(self, candidate: Candidate) -> None:
        metadata = candidate.metadata
        self.licenses[counted_as(metadata["license"], metadata["rights"])] += 1
        if signals := metadata["opt_out"]:
            self.opt_outs.update(signals)
            self.opted_out += bool(refusals(signals))
        self._add_captures(candidate.captured_at)

    def merge(self, other: "SourceTally") -> None:
        self.licenses += other.licenses
        self.opt_outs += other.opt_outs
        self.opted_out += other.opted_out
        self._add_captures(*other.captures)

    def _add_captures(self, *times: datetime) -> None:
        times += self.captures
        self.captures = min(times), max(times)


@dataclass
class DocumentTally:
    removed_keyphrases: Counter[str] = field(default_factory=Counter)
    removed_abstracts: Counter[str] = field(default_factory=Counter)
    keyword_lists: int = 0
    rights: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)
    sources: dict[str, SourceTally] = field(default_factory=lambda: defaultdict(SourceTally))

    def add(self, source: str, candidate: Candidate, rows: list[CandidateRow]) -> None:
        """Count a document that stays with these rows."""
        kept = {row.language: len(row.variants) for row in rows}
        self.removed_keyphrases.update(candidate.removed_keyphrases)
        for row in candidate.rows:
            rule = "site_label" if row.language in kept else "in_removed_row"
            self.removed_keyphrases[rule] += len(row.variants) - kept.get(row.language, 0)
        self.removed_abstracts.update(candidate.removed_abstracts)
        self.keyword_lists += candidate.keyword_lists
        if rights := candidate.metadata["rights"]:
            self.rights[rights] += 1
        self.types[candidate.metadata["type"] or UNKNOWN] += 1
        self.sources[source].add(candidate)

    def merge(self, other: "DocumentTally") -> None:
        self.removed_keyphrases += other.removed_keyphrases
        self.removed_abstracts += other.removed_abstracts
        self.keyword_lists += other.keyword_lists
        self.rights += other.rights
        self.types += other.types
        for name, source in other.sources.items():
            self.sources[name].merge(source)


def without_labels(row: CandidateRow, labels: Collection[int]) -> CandidateRow:
    if not labels:
        return row
    stays = [label_fingerprint(forms[0]) not in labels for forms in row.variants]
    return msgspec.structs.replace(
        row,
        variants=list(compress(row.variants, stays)),
        absences={
            language: list(compress(absences, stays)) for language, absences in row.absences.items()
        },
    )


def final_row(row: CandidateRow) -> FinalRow:
    return FinalRow(
        row.language,
        row.title,
        row.abstract,
        row.words,
        [forms[0] for forms in row.variants],
        row.variants,
        [row.language] * len(row.variants),
        row.absences[row.language],
        row.title_language,
    )


def joined_row(rows: list[CandidateRow], keep_repeats: bool) -> FinalRow:
    if len(rows) == 1:
        return final_row(rows[0])
    titles = {row.title: row.title_language for row in rows if row.title}
    in_titles = set(titles.values())
    joined = FinalRow(
        SEVERAL_LANGUAGES,
        " / ".join(titles),
        " ".join(row.abstract for row in rows),
        sum(row.words for row in rows),
        keyphrases=[],
        variants=[],
        keyphrase_languages=[],
        absences=[],
        title_language=SEVERAL_LANGUAGES if len(in_titles) > 1 else next(iter(in_titles), None),
    )
    seen = set()
    for row in rows:
        in_each_row = zip(*(row.absences[searched.language] for searched in rows), strict=True)
        for forms, absences in zip(row.variants, in_each_row, strict=True):
            if (folded := forms[0].casefold()) not in seen or keep_repeats:
                seen.add(folded)
                joined.keyphrases.append(forms[0])
                joined.variants.append(forms)
                joined.keyphrase_languages.append(row.language)
                joined.absences.append(reduce(and_, absences))
    return joined


def document_hash(rows: Iterable[CandidateRow]) -> str:
    """The SHA-256 of `[[language, title, abstract, variants], …]` as compact JSON."""
    content = [(row.language, row.title, row.abstract, row.variants) for row in rows]
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()


def tally_rows(rows: list[FinalRow]) -> Counter[str]:
    found = Counter(chain.from_iterable(row.absences for row in rows))
    tally = Counter(
        rows=len(rows),
        words=sum(row.words for row in rows),
        keyphrases=found.total(),
        keyphrase_words=sum(len(" ".join(row.keyphrases).split()) for row in rows),
        with_variants=sum(sum(map(len, row.variants)) > len(row.variants) for row in rows),
    )
    for absences, count in found.items():
        tally[prmu_class(absences)] += count
        tally["present"] += count * is_substring(absences)
        tally["broken_present"] += count * has_every_word(absences)
    return tally


split_stats = SplitStats.of
