"""A simulated year of daily runs: python -m benchmarks.unattended_year

200 made-up sources of every kind, on loopback, start with five documents each. A seed decides their
additions, twins, edits, deletions and moves, and faults that last from 1 to 40 days. Now and then
the corpus is compacted, its ledger is restored from a backup, or the clock is ten years ahead.

After every run, no live document that was once a row may be missing, and no text may have changed
split. After a healthy run with a sweep due, the rows must equal what the sources hold, and one more
run must change no byte.

It leaves out what cannot be told from a deletion: a source that denies having a few of its records,
or one that changes its identifiers while half indexed. Its feeds get no edits or deletions.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from harness.world.simulation import FIRST_DAY, simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=200)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--haste", type=int, default=1, help="makes everything more frequent")
    parser.add_argument("--keep", type=Path, help="a new folder for the corpus, to look at later")
    options = parser.parse_args()
    shown = 0

    def show_progress(world) -> None:
        nonlocal shown
        for violation in world.outcome.violations[shown:]:
            print(violation, file=sys.stderr)
        shown = len(world.outcome.violations)
        if (day := (world.today - FIRST_DAY).days) % 10 == 0:
            print(f"day {day}, after {time.process_time():.0f} s of processor", file=sys.stderr)

    with tempfile.TemporaryDirectory() as folder:
        corpus = options.keep or Path(folder, "corpus")
        corpus.mkdir(parents=True)
        size = {"sources": options.sources, "days": options.days, "haste": options.haste}
        outcome = simulate(corpus, **size, seed=options.seed, after_run=show_progress)
    for name, count in sorted(outcome.events.items()):
        print(f"{count:>7,}  {name}")
    print("Crawls of a source:", ", ".join(f"{n:,} {state}" for state, n in outcome.states.items()))
    print(f"{outcome.documents:,} documents at the end, and {len(outcome.violations)} violations")
    print(*outcome.violations, sep="\n")
    sys.exit(bool(outcome.violations))


if __name__ == "__main__":
    main()
