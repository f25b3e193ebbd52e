"""`papyrus-2022` and `theses` on the whole Papyrus crawl: python -m benchmarks.compare_recipes

The faults are sought in the finished datasets, with none of the build's own patterns or sketches.
"""

import argparse
import re
import tempfile
import unicodedata
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from harness.keyphrase_languages import f1, tagged_records
from harness.papyrus_pages import archive, use_installed_fasttext_model
from harness.stores import make_corpus
from kpcorpus.dataset.schema import MULTILINGUAL, SPLITS, Dataset
from kpcorpus.workflows import run

RECIPES = ("papyrus-2022", "theses")
LOOK_ALIKES = {("1866/4129", "E1"), ("1866/21866", "M1 and M2 macrophages")}
JACCARD = 0.85

_NAMED_CODE = re.compile(r"\bUMI\b|\bJEL\b|\(0\d{3}\)")
_BARE_CODES = re.compile(r"(?:[A-Z] ?\d{1,3}(?:[,; ]+|$))+")
_KEYWORD_LIST = re.compile(r"(?i)(?:key[\s-]*words?|mots?[\s-]*cl[eé]f?s?|palabras clave)\s*:")
_UNCOMPOSED = re.compile("[\ufb00-\ufb06]|[a-zA-Z][\u0300-\u0303\u0308\u0327]")
_COLUMNS = ("document", "abstract", "keyphrases")

Row = dict[str, Any]


def figures(corpus: Path) -> dict[str, int]:
    dataset = Dataset.open(corpus)
    rows = [
        row | {"split": split}
        for split in SPLITS
        for row in dataset.rows(MULTILINGUAL, split, _COLUMNS)
    ]
    listed = [(row, keyphrase) for row in rows for keyphrase in row["keyphrases"]]
    pairs = similar_pairs(rows)
    return {
        "Documents": dataset.stats.documents,
        "Rows": len(rows),
        "Rows that repeat a keyphrase": sum(map(_repeats, rows)),
        "Keyphrases that name UMI or JEL": sum(
            bool(_NAMED_CODE.search(text)) for _, text in listed
        ),
        "Keyphrases shaped like a JEL code, and not in the abstract": sum(
            bool(_BARE_CODES.fullmatch(text)) and text not in row["abstract"]
            for row, text in listed
        ),
        "Look-alikes kept, of `E1` and `M1 and M2 macrophages`": len(
            LOOK_ALIKES & {(row["document"].partition(":")[2], text) for row, text in listed}
        ),
        "Keyphrases that hold a semicolon or end in a comma": sum(
            ";" in text or text.endswith(",") for _, text in listed
        ),
        "Abstracts with “Keywords:” or a translation of it": sum(
            bool(_KEYWORD_LIST.search(unicodedata.normalize("NFC", row["abstract"])))
            for row in rows
        ),
        "Abstracts with decomposed accents or ligatures": sum(
            bool(_UNCOMPOSED.search(row["abstract"])) for row in rows
        ),
        f"Pairs of documents' abstracts at Jaccard {JACCARD} or more": len(pairs),
        "Those across splits": sum(first["split"] != second["split"] for first, second in pairs),
    }


def _repeats(row: Row) -> bool:
    spellings = [unicodedata.normalize("NFC", text).casefold() for text in row["keyphrases"]]
    return len(set(spellings)) < len(spellings)


def similar_pairs(rows: list[Row]) -> list[tuple[Row, Row]]:
    """Exactly: every pair of the few rows that share enough of their shingles with any other."""
    shingles = [np.fromiter(_shingles(row), np.int64) for row in rows]
    values, counts = np.unique(np.concatenate(shingles), return_counts=True)
    shared = set(values[counts > 1].tolist())
    suspects = [
        (row, set(own.tolist()))
        for row, own in zip(rows, shingles, strict=True)
        if len(own) and len(shared.intersection(own.tolist())) >= JACCARD * len(own)
    ]
    return [
        (first, second)
        for (first, ours), (second, theirs) in combinations(suspects, 2)
        if first["document"] != second["document"] and _jaccard(ours, theirs) >= JACCARD
    ]


def _shingles(row: Row) -> set[int]:
    words = re.findall(r"\w+", row["abstract"].lower())
    return set(map(hash, zip(*(words[start:] for start in range(5)), strict=False)))


def _jaccard(first: set[int], second: set[int]) -> float:
    return len(first & second) / len(first | second)


def _built(folder: Path, recipe: str) -> Path:
    corpus = make_corpus(folder / recipe, {"kind": "files", "path": str(archive())}, recipe=recipe)
    run(corpus)
    return corpus


def main() -> None:
    use_installed_fasttext_model()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--built", nargs=2, type=Path, metavar=RECIPES, help="reuse two corpora")
    corpora = parser.parse_args().built
    with tempfile.TemporaryDirectory() as folder:
        paper, ours = map(figures, corpora or [_built(Path(folder), name) for name in RECIPES])
    records = tagged_records()
    print("| | `papyrus-2022` | `theses` |\n|---|--:|--:|")
    scores = " | ".join(f"{f1(recipe, records):.3f}" for recipe in RECIPES)
    print(f"| Keyphrase-language F1, on {len(records)} tagged records | {scores} |")
    for name in ours:
        print(f"| {name} | {paper[name]:,} | {ours[name]:,} |")


if __name__ == "__main__":
    main()
