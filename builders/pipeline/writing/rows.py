"""From a chosen candidate to its final rows: site labels out, languages joined, and a hash."""

import hashlib
from collections.abc import Collection, Iterable
from functools import reduce
from itertools import compress
from operator import and_

import msgspec

from kpcorpus.builders.pipeline.mapping.candidates import CandidateRow
from kpcorpus.builders.pipeline.mapping.fingerprints import label_fingerprint
from kpcorpus.builders.presence import Gaps
from kpcorpus.dataset import SEVERAL_LANGUAGES


class FinalRow(msgspec.Struct, frozen=True, gc=False):
    language: str
    title: str
    abstract: str
    words: int
    keyphrases: list[str]
    variants: list[tuple[str, ...]]
    keyphrase_languages: list[str]
    gaps: list[Gaps]


def without_labels(row: CandidateRow, labels: Collection[int]) -> CandidateRow:
    if not labels:
        return row
    stays = [label_fingerprint(forms[0]) not in labels for forms in row.variants]
    return msgspec.structs.replace(
        row,
        variants=list(compress(row.variants, stays)),
        gaps={language: list(compress(gaps, stays)) for language, gaps in row.gaps.items()},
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
        row.gaps[row.language],
    )


def joined_row(rows: list[CandidateRow], keep_repeats: bool) -> FinalRow:
    if len(rows) == 1:
        return final_row(rows[0])
    joined = FinalRow(
        SEVERAL_LANGUAGES,
        " / ".join(dict.fromkeys(row.title for row in rows if row.title)),
        " ".join(row.abstract for row in rows),
        sum(row.words for row in rows),
        keyphrases=[],
        variants=[],
        keyphrase_languages=[],
        gaps=[],
    )
    seen = set()
    for row in rows:
        in_each_row = zip(*(row.gaps[searched.language] for searched in rows), strict=True)
        for forms, gaps in zip(row.variants, in_each_row, strict=True):
            if (folded := forms[0].casefold()) not in seen or keep_repeats:
                seen.add(folded)
                joined.keyphrases.append(forms[0])
                joined.variants.append(forms)
                joined.keyphrase_languages.append(row.language)
                joined.gaps.append(reduce(and_, gaps))
    return joined


def document_hash(rows: Iterable[CandidateRow]) -> str:
    """The SHA-256 of `[[language, title, abstract, variants], …]` as compact JSON."""
    content = [(row.language, row.title, row.abstract, row.variants) for row in rows]
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()
