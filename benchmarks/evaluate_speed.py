"""`evaluate` beside a plain NLTK scorer: python -m benchmarks.evaluate_speed

Both score the same abstracts under `standard`, and must agree. The abstracts are those of the
four English test sets, repeated, each copy with ten words of its own so that the vocabulary keeps
growing as a real one does. `evaluate` is timed as a whole command, with its start-up, reading and
bootstrap; the plain scorer gets its rows in memory and computes no intervals.
"""

import argparse
import json
import math
import os
import random
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from harness.command import kpcorpus_json
from harness.data_files import write_lines
from harness.plain_scorer import plain_scores
from kpcorpus.dataset.reader import read_data

SETS = Path(os.environ.get("KPCORPUS_TEST_DATA", "../shared/data"), "benchmarks")
NAMES = ("inspec", "nus", "krapivin", "semeval")
MOST_TIME = 0.5  # of the plain scorer's


def made_rows(count: int) -> tuple[list[dict[str, Any]], list[list[str]]]:
    """Rows, and for each a ranking of some of its gold among pairs of its words."""
    chance = random.Random(0)
    examples = [row for name in NAMES for row in read_data(SETS / f"{name}.jsonl").examples]
    rows, rankings = [], []
    for number, example in enumerate(islice(cycle(examples), count)):
        words = example.abstract.split()
        own = [f"w{number}{word}" for word in chance.choices(words, k=10)]
        rows.append(
            {
                "id": number,
                "title": example.title,
                "abstract": " ".join(words + own),
                "keyphrases": example.keyphrases,
                "language": "en",
            }
        )
        pairs = [" ".join(words[at : at + 2]) for at in chance.choices(range(len(words)), k=12)]
        ranking = [*example.keyphrases[:3], *pairs]
        rankings.append(chance.sample(ranking, len(ranking)))
    return rows, rankings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    rows, rankings = made_rows(parser.parse_args().rows)
    with tempfile.TemporaryDirectory() as folder:
        data = write_lines(Path(folder, "data.jsonl"), rows)
        lines = ({"id": number, "keyphrases": each} for number, each in enumerate(rankings))
        predictions = write_lines(Path(folder, "predictions.jsonl"), lines)
        start = time.perf_counter()
        scores = kpcorpus_json("evaluate", data, predictions)["scores"]
        ours = time.perf_counter() - start
    start = time.perf_counter()
    expected = plain_scores(rows, rankings, "standard")
    plain = time.perf_counter() - start

    print(f"{len(rows):,} abstracts: evaluate {ours:.1f} s, plain NLTK scorer {plain:.1f} s")
    print(f"evaluate takes {ours / plain:.2f} of the time; the aim is under {MOST_TIME}")
    for kind, metrics in expected.items():
        if not all(math.isclose(scores[kind][name], metrics[name]) for name in metrics):
            sys.exit(f"The scorers disagree: {json.dumps([scores[kind], metrics])}")
    sys.exit(ours / plain >= MOST_TIME)


if __name__ == "__main__":
    main()
