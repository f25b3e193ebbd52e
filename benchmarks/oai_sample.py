"""The `theses` recipe on random records of 30 repositories: python -m benchmarks.oai_sample

Each repository is a source with no setting of its own. A record is right when it gives exactly the
labelled rows. The build is repeated without the rules that name a platform, and without habits.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from harness import oai_sample
from harness.papyrus_pages import DATA
from kpcorpus.builders.cleaning import theses


def _without_platform_rules(corpus, samples):
    shutil.rmtree(corpus / ".cache")
    with patch.object(theses, "without_platform_headings", lambda record, _: record.subjects):
        return oai_sample.judge(corpus, *samples)


def _without_habits(corpus, samples):
    shutil.rmtree(corpus / ".cache")
    oai_sample.configure(corpus, habits={"learn": False})
    return oai_sample.judge(corpus, *samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", type=Path, help="more samples, in the same form")
    paths = [DATA / "oai" / "sample.jsonl", *parser.parse_args().labels]
    samples = list(map(oai_sample.read_labels, paths))
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder)
        oai_sample.crawl_repositories(corpus, DATA)
        results = {
            "as it is": (scores := oai_sample.judge(corpus, *samples)),
            "without the rules that name a platform": _without_platform_rules(corpus, samples),
            "without learned habits": _without_habits(corpus, samples),
        }
    for index, path in enumerate(paths):
        print(path.name)
        for identifier, faults in scores[index].faults.items():
            print(f"  {identifier}: {'; '.join(faults)}")
        for name, found in results.items():
            score = found[index]
            print(f"  {name}: {score.right} of {score.records} right, keyphrase F1 {score.f1:.3f}")
    first = scores[0]
    sys.exit(first.right < oai_sample.MIN_RIGHT * first.records or first.f1 < oai_sample.MIN_F1)


if __name__ == "__main__":
    main()
