"""Hide an eighth of Papyrus's keyphrases, and suggest them: python -m benchmarks.suggestions

`pages` is the unpacked folder of the paper's crawl. The suggestions are scored against the hidden
keyphrases under the protocol `standard`: freely, and then within a vocabulary of the keyphrases
that two training rows share. With `--model`, only documents that it has not seen are hidden.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from pathlib import Path

import numpy as np

from harness.small_corpus import crawl_and_build
from harness.stores import make_corpus
from kpcorpus.dataset.reader import read_data
from kpcorpus.train.leakage import seen_in_training
from kpcorpus.train.models.registry import find_model
from kpcorpus.train.scoring.alignment import Aligner
from kpcorpus.train.scoring.protocols import protocol_named
from kpcorpus.workflows import suggest

SUBJECT = re.compile(rb'<meta [^<>]*name="(?:DC\.subject|citation_keywords)"[^<>]*>')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("folder", type=Path, help="a new folder for the corpus and the results")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth page")
    parser.add_argument("--model", type=Path, help="a run to use, in place of training one")
    options = parser.parse_args()
    corpus = make_corpus(options.folder, {"kind": "files", "path": "pages"})
    (corpus / "pages").mkdir()
    for page in options.pages.rglob("*.html"):
        if int(page.stem) % options.every == 0:
            (corpus / "pages" / page.name).write_bytes(page.read_bytes())
    gold = hide_an_eighth(corpus, options.model)
    counts = Counter(k for row in read_data(corpus, split="train").examples for k in row.keyphrases)
    terms = corpus / "terms.txt"
    terms.write_text("\n".join(term for term, count in counts.items() if count > 1), "utf-8")
    for name, vocabulary in (("free", None), ("vocabulary", terms)):
        started, out = time.process_time(), corpus / f"{name}.jsonl"
        result = suggest(corpus, out=out, model=options.model, vocabulary=vocabulary)
        print(f"{name}: {time.process_time() - started:.0f} s of processor, {result}")
        score(out, gold)


def hide_an_eighth(corpus, model):
    """Give the hidden documents' rows, by document and language."""
    crawl_and_build(corpus)
    splits = ("train", "validation", "test")
    rows = [row for split in splits for row in read_data(corpus, split=split).examples]
    documents = {row.document for row in rows}
    seen = set(seen_in_training(find_model(model), rows).ids) if model else set()
    unseen = documents - {row.document for row in rows if row.id in seen}
    hidden = set(random.Random(0).sample(sorted(unseen), len(documents) // 8))
    for document in hidden:
        page = corpus / "pages" / f"{document.rpartition('/')[2]}.html"
        if page.exists():
            page.write_bytes(SUBJECT.sub(b"", page.read_bytes()))
    crawl_and_build(corpus)
    return {(row.document, row.language): row for row in rows if row.document in hidden}


def score(path, gold):
    lines = map(json.loads, path.read_text("utf-8").splitlines())
    found = {(line["document"], line["language"]): line for line in lines}
    chances, right = [], []
    for key in gold.keys() & found.keys():
        own = dict(zip(found[key]["keyphrases"], found[key]["confidences"], strict=True))
        alignment = Aligner(gold[key], protocol_named("standard")).align(own)
        chances += (own[prediction.text] for prediction in alignment.predictions)
        right += (match is not None for match in alignment.matches())
    chances, right = np.array(chances), np.array(right)
    bins = np.minimum(chances * 10, 9).astype(int)
    print(
        f"  {len(gold.keys() & found.keys()):,} of {len(gold):,} hidden rows are covered, "
        f"{sum(bool(found[key]['keyphrases']) for key in gold.keys() & found.keys()):,} with "
        f"{len(right):,} suggestions: precision {right.mean():.3f}, recall "
        f"{right.sum() / sum(len(row.keyphrases) for row in gold.values()):.3f}, mean confidence "
        f"{chances.mean():.3f}, calibration error "
        f"{np.abs(np.bincount(bins, chances - right)).sum() / len(right):.3f}"
    )
    for number in np.unique(bins):
        print(f"  from {number / 10}: {right[bins == number].mean():.2f} of {sum(bins == number)}")


if __name__ == "__main__":
    main()
