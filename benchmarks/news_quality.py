"""How well news pages are read: python -m benchmarks.news_quality [--keyphrases]

The expected titles, body ends and keyphrases of the known sites are model-labelled. The other
sites' bodies were labelled by the projects that `gold_source` names in news/pages.jsonl. The
publishers' topics, titles, dates and bodies are what fundus's parser for each of them gives.
"""

import argparse
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from harness.news_pages import (
    KNOWN_SITES,
    body_f1,
    body_of,
    faults,
    parsed,
    saved_pages,
)
from harness.papyrus_pages import DATA
from harness.publishers import built_rows, figures, is_held_out, labels_of_publishers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keyphrases", action="store_true", help="list those of the other sites")
    list_keyphrases = parser.parse_args().keyphrases

    known = {
        labels["file"]: faults(labels, parsed(capture))
        for labels, capture in saved_pages(DATA, *KNOWN_SITES)
    }
    for file, wrong in known.items():
        if wrong:
            print(f"{file}: wrong {', '.join(wrong)}")
    print(f"Known sites: {sum(not wrong for wrong in known.values())} of {len(known)} all right")

    scores = []
    for labels, capture in saved_pages(DATA, "other"):
        record = parsed(capture)
        scores.append(body_f1(body_of(record), labels["gold_body"]))
        if list_keyphrases:
            print(f"{labels['file']}: {' | '.join(subject.value for subject in record.subjects)}")
    print(f"Other sites: mean body F1 {mean(scores):.3f} on {len(scores)} pages")

    with TemporaryDirectory() as folder:
        rows = built_rows(DATA, Path(folder))
    pages = labels_of_publishers(DATA)
    held_out = figures(list(filter(is_held_out, pages)), rows)
    print(f"\n{f'Many publishers: {len(rows)} rows of {len(pages)} pages':45}  all  held out")
    for measure, value in figures(pages, rows).items():
        print(f"{measure:45}{value:.3f}  {held_out[measure]:.3f}")


if __name__ == "__main__":
    main()
