"""Keyphrase languages against depositors' own tags: python -m benchmarks.keyphrase_languages

The tags are hidden from the recipes, and rows are scored before any is filtered.
"""

import sys

from harness.keyphrase_languages import TARGET, f1, tagged_records


def main() -> None:
    records = tagged_records()
    score = f1("theses", records)
    print(f"F1 {score:.3f} on {len(records)} records (target: {TARGET})")
    sys.exit(score < TARGET)


if __name__ == "__main__":
    main()
