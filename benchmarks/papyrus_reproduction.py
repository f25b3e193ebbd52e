"""Reproduce the Papyrus dataset from the paper's pages: python -m benchmarks.papyrus_reproduction

The pages are served on loopback, crawled, built with `papyrus-2022`, and compared with the
paper's table and its published validation files. They are then read through `files` too.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from harness.papyrus_pages import PAGES, use_installed_fasttext_model
from harness.papyrus_reproduction import (
    INCONSISTENT_IN_PAPER,
    reproduce,
)


def main() -> None:
    use_installed_fasttext_model()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=PAGES, help="use only the first so many")
    with tempfile.TemporaryDirectory() as folder:
        checks = reproduce(Path(folder), parser.parse_args().pages)
    print(f"{'':40}{'ours':>10}{'expected':>10}{'within':>8}")
    for check in checks:
        figures = f"{check.ours:>10,.5g}{check.expected:>10,.5g}{check.tolerance:>8.2g}"
        print(f"{check.name:40}{figures}  {'ok' if check.passes else 'MISSED'}")
    missed = {check.name for check in checks if not check.passes}
    if INCONSISTENT_IN_PAPER in missed:
        print(
            f"\n{INCONSISTENT_IN_PAPER}: `joined` holds exactly the keyphrases of `multilingual`, "
            "yet the paper gives 1.9 for one and 1.8 for the other. No dataset can match both."
        )
    sys.exit(bool(missed - {INCONSISTENT_IN_PAPER}))


if __name__ == "__main__":
    main()
