"""From a chosen candidate to its final rows: site labels out, languages joined, and a hash."""

import hashlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec

from kpcorpus.builders.pipeline.mapping.candidates import CandidateKeyphrase, CandidateRow
from kpcorpus.builders.pipeline.mapping.fingerprints import label_fingerprint
from kpcorpus.builders.pipeline.mapping.presence import PRMU, Presence, best_of

SEVERAL_LANGUAGES = "mul"


class FinalRow(NamedTuple):
    language: str
    title: str
    abstract: str
    words: int
    keyphrases: list[CandidateKeyphrase]
    keyphrase_languages: list[str]
    presence: list[Presence]

    @property
    def variants(self) -> list[tuple[str, ...]]:
        return [(keyphrase.text, *keyphrase.variants) for keyphrase in self.keyphrases]

    @property
    def prmu(self) -> list[str]:
        return [PRMU[presence.prmu] for presence in self.presence]


def without_labels(
    keyphrases: list[CandidateKeyphrase], labels: Collection[int]
) -> list[CandidateKeyphrase]:
    if not labels:
        return keyphrases
    return [phrase for phrase in keyphrases if label_fingerprint(phrase.text) not in labels]


def final_row(row: CandidateRow, labels: Collection[int]) -> FinalRow:
    keyphrases = without_labels(row.keyphrases, labels)
    return FinalRow(
        row.language,
        row.title,
        row.abstract,
        row.words,
        keyphrases,
        [row.language] * len(keyphrases),
        [keyphrase.presence[row.language] for keyphrase in keyphrases],
    )


def joined_row(rows: list[FinalRow], keep_repeats: bool) -> FinalRow:
    if len(rows) == 1:
        return rows[0]
    languages = [row.language for row in rows]
    joined = FinalRow(
        SEVERAL_LANGUAGES,
        " / ".join(dict.fromkeys(row.title for row in rows if row.title)),
        " ".join(row.abstract for row in rows),
        sum(row.words for row in rows),
        keyphrases=[],
        keyphrase_languages=[],
        presence=[],
    )
    seen = set()
    for row in rows:
        for keyphrase, own in zip(row.keyphrases, row.presence, strict=True):
            if (folded := keyphrase.text.casefold()) in seen and not keep_repeats:
                continue
            seen.add(folded)
            found = keyphrase.presence
            joined.keyphrases.append(keyphrase)
            joined.keyphrase_languages.append(row.language)
            joined.presence.append(
                best_of(map(found.__getitem__, languages)) if len(found) > 1 else own
            )
    return joined


def document_hash(rows: Iterable[FinalRow]) -> str:
    """The SHA-256 of `[[language, title, abstract, variants], …]` as compact JSON."""
    content = [(row.language, row.title, row.abstract, row.variants) for row in rows]
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()
