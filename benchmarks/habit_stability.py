"""How often one more record changes the others: python -m benchmarks.habit_stability

Each of 30 repositories is learned without one random record, and then with it, ten times over.
"""

import random
import tempfile
from pathlib import Path

from harness import oai_sample
from harness.habits import LearnedSource
from harness.papyrus_pages import DATA

ADDITIONS = 10  # to each source


def effects(records):
    """For each addition, how many other records get other rows."""
    after = LearnedSource(records)
    for added in random.Random(0).sample(records, ADDITIONS):
        others = [record for record in records if record is not added]
        before = LearnedSource(others)
        again = others if before.habits != after.habits else []
        yield sum(before.clean(one).rows != after.clean(one).rows for one in again)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        oai_sample.unpack(Path(folder), DATA)
        sources = oai_sample.records_by_source(Path(folder))
    counts = [effect for records in sources.values() for effect in effects([*records.values()])]
    print(
        f"Other records changed after {sum(map(bool, counts))} of {len(counts)} additions: "
        f"{sum(counts)} in all, and at most {max(counts)}."
    )


if __name__ == "__main__":
    main()
