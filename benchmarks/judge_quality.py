"""The judge of subjects on true labels: python -m benchmarks.judge_quality PUBMED_FILE

Each database's lists are given as the `dc:subject` of three repositories: the authors' keywords
alone, those and then the index terms, and the index terms alone. A fourth has whichever of them
each record has, and a fifth is the same as RIS that is known to be mixed. They are built with
weights that were learned without that database, and with those that are shipped.
"""

import argparse
import re
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from benchmarks import train_judge
from harness import oai_records
from harness.items import rows
from harness.marked_lists import Marked, marked_lists
from harness.stores import make_corpus
from kpcorpus.builders import build
from kpcorpus.builders.cleaning import judge
from kpcorpus.crawlers import crawl
from kpcorpus.errors import KpcorpusError


def _folded(terms: list[str]) -> set[str]:
    return {" ".join(re.findall(r"\w+", term.casefold())) for term in terms}


def _reply(lists: dict[int, list[str]], records: list[Marked]) -> bytes:
    fields = (
        (n, oai_records.dc(title=records[n].title, description=records[n].abstract, subject=terms))
        for n, terms in lists.items()
    )
    return oai_records.list_records(
        *(oai_records.record(f"oai:x.org:r{n}", dc) for n, dc in fields)
    )


def _ris(lists: dict[int, list[str]], records: list[Marked]) -> bytes:
    return "".join(
        f"TY  - JOUR\nTI  - {records[n].title}\nAB  - {records[n].abstract}\nDO  - 10.5555/r{n}\n"
        + "".join(f"KW  - {term}\n" for term in terms)
        + "DB  - Scopus\nER  - \n\n"
        for n, terms in lists.items()
    ).encode()


def _built(content: bytes, name: str) -> dict[int, set[str]]:
    """The keyphrases of each record that gives a row."""
    with tempfile.TemporaryDirectory() as folder:
        limits = {"min_keyphrases": 1, "max_keyphrases": 1000}
        corpus = make_corpus(Path(folder), {"kind": "files", "path": name}, build=limits)
        (corpus / name).write_bytes(content)
        crawl(corpus)
        found = defaultdict(set)
        with suppress(KpcorpusError):  # no row at all
            build(corpus, workers=1)
            for row in rows(corpus):
                found[int(row["document"].rpartition("r")[2])] |= _folded(row["keyphrases"])
        return found


def figures(records: list[Marked]) -> str:
    # Where an author typed a whole list into one box, the export does not show its items.
    records = [one for one in records if len(one.authors) != 1 or "," not in one.authors[0]]
    own = {n: record.authors for n, record in enumerate(records)}
    index = {n: [t for terms in one.indexes for t in terms] for n, one in enumerate(records)}

    def f1(found: dict[int, set[str]], numbers) -> float:
        pairs = [(found.get(n, set()), _folded(own[n])) for n in numbers]
        return (
            2 * sum(len(a & b) for a, b in pairs) / max(sum(len(a) + len(b) for a, b in pairs), 1)
        )

    alone = {n: terms for n, terms in own.items() if terms}
    joined = {n: own[n] + index[n] for n in alone if index[n]}
    indexed = {n: terms for n, terms in index.items() if terms}
    either = {n: own[n] + index[n] for n in own}
    first, second, third, fourth = (
        _built(_reply(lists, records), "a.xml") for lists in (alone, joined, indexed, either)
    )
    mixed = _built(_ris(either, records), "a.ris")
    return (
        f"authors' F1 {f1(first, alone):.3f} ({len(alone)} records), "
        f"joined F1 {f1(second, joined):.3f} ({len(joined)}), "
        f"index terms that give rows {len(third) / len(indexed):.1%} ({len(indexed)}), "
        f"either F1 {f1(fourth, either):.3f} ({len(either)}), "
        f"mixed RIS {len(mixed)} rows of {len(alone)} with F1 {f1(mixed, mixed):.3f}"
    )


def report(name: str, records: list[Marked], layers) -> None:
    with patch.object(judge, "weights", return_value=[layer / 256 for layer in layers]):
        print(f"{name}, left out: {figures(records)}", flush=True)
    print(f"{name}, as shipped: {figures(records)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pubmed", type=Path)
    databases = marked_lists(parser.parse_args().pubmed)
    examples = train_judge.examples_by_origin(databases)
    for name, records in databases.items():
        others = [part for origin, parts in examples.items() if origin != name for part in parts]
        report(name, records, train_judge.train(others))


if __name__ == "__main__":
    main()
