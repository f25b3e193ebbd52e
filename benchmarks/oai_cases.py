"""The `theses` recipe on 34 hard OAI-PMH records: python -m benchmarks.oai_cases

The replies of each host are one source, with no setting of its own. A case is right when its
keyphrases and the starts, ends and languages of its abstracts are all as expected.
"""

import sys
import tempfile
from pathlib import Path

from harness.oai_cases import TARGET, judge


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        faults = judge(Path(folder))
    for identifier, wrong in faults.items():
        if wrong:
            print(f"{identifier}: {'; '.join(wrong)}")
    right = sum(not wrong for wrong in faults.values())
    print(f"{right} of {len(faults)} cases are right (target: {TARGET})")
    sys.exit(right < TARGET)


if __name__ == "__main__":
    main()
