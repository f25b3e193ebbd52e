"""What the report takes from dropped.parquet: a sample, and why each source's records went."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from kpcorpus.builders.sharing.profile import Sample
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.schema import read_drops

SAMPLED_DROPS, DROPS_PER_GROUP = 500, 50

Drop = Mapping[str, Any]  # a line of dropped.parquet

_PARTICULARS = re.compile(r"(?<!\S)[^\s\d/]*[\d/]\S*")  # numbers, and the names of documents


@dataclass
class Cause:
    """Records that one rule emptied or, without a `rule`, that have much the same detail."""

    rule: str | None
    detail: str  # that of the first
    records: int = 0


@dataclass
class Drops:
    by_reason: Sample[Drop] = field(default_factory=lambda: Sample(SAMPLED_DROPS, 1))
    by_source: Sample[Drop] = field(default_factory=lambda: Sample(SAMPLED_DROPS, DROPS_PER_GROUP))
    # By source and reason, then by the rule or else by the detail without its particulars.
    _causes: defaultdict[tuple[str, str], dict[str, Cause]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    @classmethod
    def of(cls, corpus: Corpus | None) -> Self:
        drops = cls()
        for number, drop in enumerate(read_drops(corpus.dropped) if corpus else ()):
            drops._add(drop, key=f"{number} {drop['document']}")  # a duplicate's name may repeat
        return drops

    def causes(self, source: str, reason: str) -> list[Cause]:
        """The commonest first."""
        return sorted(self._causes[source, reason].values(), key=lambda cause: -cause.records)

    def _add(self, drop: Drop, key: str) -> None:
        source, reason, detail = source_of(drop), drop["reason"], drop["detail"] or ""
        self.by_reason.offer(drop, key, reason)
        self.by_source.offer(drop, key, f"{source} {reason}")
        rule = next(iter(drop["rules"]), None)
        known, kind = self._causes[source, reason], rule or _PARTICULARS.sub("", detail)
        known.setdefault(kind, Cause(rule, detail)).records += 1


def source_of(drop: Drop) -> str:
    return str(drop["document"]).partition(":")[0]
