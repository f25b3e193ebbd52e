"""A corpus of 0.1.0 keeps the splits that it has, even those that 0.1.0 had moved.

0.1.0 made tests/released/history-1 from days 0 and 1 of `pages_on`, under two names of the source.
"""

import shutil
from pathlib import Path

import pytest

from harness.items import abstract, keyphrases, page_with, rows, save
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import compact

HISTORY_1 = Path(__file__).parents[2] / "released" / "history-1"
TEXTS = range(4)


def pages_on(day):
    def page(kind, n, name, text=None, subjects=3):
        return page_with(
            ("citation_title", f"{kind} {n}"),
            ("citation_abstract_html_url", f"https://x.org/{name}"),
            ("DCTERMS.abstract", text or abstract(f"{kind} {n}")),
            *(("DC.subject", subject) for subject in keyphrases(f"{kind}{n}", count=subjects)),
        )

    pages = {}
    for n in TEXTS:
        near = abstract(f"near {n}") + " One more line."
        half = abstract(f"whole {n}", words=60) + " " + abstract(n, words=60)
        for kind, days, name, options in [
            ("moved", [day], f"m{day}", {}),
            ("twin", [0, 1], "a", {}),
            ("twin", [day], "b", {}),
            ("near", [0, 1], "c", {}),
            ("near", [day], "d", {"text": near}),
            ("mended", [day], "e", {"subjects": 3 * (day == 2)}),
            ("mended", [day], "f", {}),
            ("whole", [0, 1], "g", {}),
            ("half", [day], "h", {"text": half}),
            ("restored", [0, 2], f"r{day}", {}),
        ]:
            if day in days:
                pages[f"{name}-{n}"] = page(kind, n, f"{name}-{n}", **options)
        pages[f"home-{n}"] = page("home", n, "")
    return pages


def splits_of(corpus):
    return {row["title"]: row["split"] for row in rows(corpus)}


@pytest.mark.parametrize("has_dataset", [True, False])
def test_no_text_changes_split_with_the_upgrade_or_after_it(tmp_path, has_dataset):
    corpus, before = shutil.copytree(HISTORY_1, tmp_path / "corpus"), splits_of(HISTORY_1)
    if not has_dataset:
        shutil.rmtree(corpus / "dataset")
        build(corpus, workers=1)
        assert before.items() <= splits_of(corpus).items()
        shutil.rmtree(corpus / "dataset")
    save(corpus / "pages", pages_on(2))
    [source] = crawl(corpus).sources
    assert source.changed == len(TEXTS)
    compact(corpus)
    build(corpus, workers=1, allow_shrink=True)
    first = dict(line.split("\t") for line in (corpus / "day-0.tsv").read_text().splitlines())
    expected = {title: split for title, split in (first | before).items() if "whole" not in title}
    assert expected.items() <= splits_of(corpus).items()
    assert len(rows(corpus)) == 7 * len(TEXTS)


def test_a_twin_that_a_build_had_put_in_its_originals_split_stays_there(tmp_path):
    corpus, before = shutil.copytree(HISTORY_1, tmp_path / "corpus"), splits_of(HISTORY_1)
    for table in (corpus / "dataset" / "urls").glob("*.tsv"):  # as after a filter on the originals
        table.write_text(table.read_text().replace("x.org/a-", "x.org/b-").replace("\ta-", "\tb-"))
    save(corpus / "pages", pages_on(2))
    crawl(corpus)
    build(corpus, workers=1, allow_shrink=True)
    assert all(splits_of(corpus)[f"twin {n}"] == before[f"twin {n}"] for n in TEXTS)
