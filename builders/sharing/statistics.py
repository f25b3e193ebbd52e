"""The table of statistics, as the published card, the report and LaTeX all show it.

Most figures are those that the build stored. Counting the keyphrases that training lacks would
slow every update, so the commands that show that share count it here.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.stats import SplitStats
from kpcorpus.text.presence import PRMU, prmu_class, searched_texts

COMPARED_COLUMNS = ("language", "variants", "keyphrase_languages", "title_language")
MEASURED_COLUMNS = ("abstract", "prmu")


class TableLine(SplitStats):
    new_percent: float | None  # uses of keyphrases that the training rows have in no form
    other_title_percent: float | None  # titles in another language, of those with a known one


@dataclass
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)  # as `SplitStats.of` takes them
    # Case-folded forms are kept as hashes, since a large corpus has millions.
    trained: set[int] = field(default_factory=set)
    tested: Counter[tuple[int, ...]] = field(default_factory=Counter)


class Statistics:
    """Counts the rows of one config, by language and split."""

    def __init__(self) -> None:
        self._tallies: defaultdict[tuple[str, str], _Tally] = defaultdict(_Tally)

    def add(self, split: str, row: Mapping[str, Any], *, is_stored: bool) -> None:
        """Count a row. It needs the `MEASURED_COLUMNS` only if no stored figures cover it."""
        tally = self._tallies[row["language"], split]
        if split == "train":
            tally.trained.update(hash(one.casefold()) for own in row["variants"] for one in own)
        else:
            tally.tested.update(tuple(map(hash, map(str.casefold, own))) for own in row["variants"])
        if stated := row["title_language"]:
            tally.counts["titles"] += 1
            own_languages = row["language"], *row["keyphrase_languages"]
            tally.counts["other_titles"] += stated not in own_languages
        if not is_stored:
            tally.counts.update(_measure(row))

    def lines(
        self, stored: Mapping[str, SplitStats], languages: Container[str] | None = None
    ) -> dict[str, TableLine]:
        """Give a line for each split that has rows in `languages`, by default in any."""
        by_split = defaultdict(list)
        for (language, split), tally in self._tallies.items():
            if languages is None or language in languages:
                by_split[split].append(tally)
        has_training = any(split == "train" for _, split in self._tallies)
        trained = set[int]().union(*(tally.trained for tally in by_split.get("train", ())))
        lines = {}
        for split, tallies in by_split.items():
            counts = sum((tally.counts for tally in tallies), Counter())
            for tally in tallies if has_training else ():
                for forms, uses in tally.tested.items():
                    counts["tested"] += uses
                    counts["new"] += uses * trained.isdisjoint(forms)
            if split in stored or counts["keyphrases"]:
                lines[split] = TableLine(
                    **dict(stored.get(split) or SplitStats.of(counts)),
                    new_percent=_percent(counts["new"], counts["tested"]),
                    other_title_percent=_percent(counts["other_titles"], counts["titles"]),
                )
        return lines


def prmu_classes(example: Example) -> tuple[str, ...]:
    """Give each keyphrase's class as DATA states it, or else as a build would find it."""
    if len(example.prmu) == len(example.keyphrases) and set(example.prmu) <= set(PRMU):
        return example.prmu
    languages = list(set(example.keyphrase_languages))
    searched = searched_texts([(code, example.title, example.abstract) for code in languages])
    texts = dict(zip(languages, searched, strict=True))
    return tuple(
        prmu_class(texts[language].absence(forms))
        for forms, language in zip(example.variants, example.keyphrase_languages, strict=True)
    )


def _measure(row: Mapping[str, Any]) -> Counter[str]:
    """Count from a row's columns what a build counts while it still has the stems at hand."""
    abstract, phrases = row["abstract"].lower(), [forms[0].lower() for forms in row["variants"]]
    return Counter(
        row["prmu"],
        rows=1,
        words=len(abstract.split()),
        keyphrases=len(phrases),
        keyphrase_words=len(" ".join(phrases).split()),
        with_variants=any(forms[1:] for forms in row["variants"]),
        present=sum(phrase in abstract for phrase in phrases),
        broken_present=sum(all(word in abstract for word in one.split()) for one in phrases),
    )


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
