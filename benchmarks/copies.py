"""How many rewritten copies `overlap` finds, and how many unrelated abstracts it takes for copies.

python -m benchmarks.copies CORPUS, with a corpus that was built without duplicates.
"""

import random
import sys
import time

from harness.rewritten_copies import rewritten
from kpcorpus.dataset.reader import read_data
from kpcorpus.train import overlap

COPIES, UNRELATED = 300, 3_000


def main(corpus):
    rows = list(read_data(corpus, config="en", split="train").examples)
    random.Random(0).shuffle(rows)
    unrelated, known = rows[:UNRELATED], rows[UNRELATED:]
    copies = [
        dict(zip(("title", "abstract"), rewritten(row.title, row.abstract, number), strict=True))
        | {"id": f"copy of {row.id}"}
        for number, row in enumerate(known[:COPIES])
    ]
    started = time.process_time()
    pairs = overlap(known, copies + unrelated).pairs
    found = [pair for pair in pairs if pair.b.startswith("copy of ")]
    print(f"Among {len(known):,} rows, in {time.process_time() - started:.0f} s of processor time:")
    print(f"{len(found)} of {COPIES} copies, {len(pairs) - len(found)} of {UNRELATED:,} others")
    for pair in pairs:
        if pair.b != f"copy of {pair.a}":
            print(pair)


if __name__ == "__main__":
    main(sys.argv[1])
