"""`build` beside the Papyrus paper's method, on the same pages: python -m benchmarks.build_speed

The baseline is that method written plainly: one process, BeautifulSoup's html.parser, langdetect
and fastText. It is timed on an even sample, with its models already loaded, and it neither splits
nor writes anything. `build` is timed as a whole command, start-up included.
"""

import argparse
import hashlib
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import ftlangdetect
import langdetect
from bs4 import BeautifulSoup

from benchmarks.measuring import Cost, measure
from harness.papyrus_pages import PAGES, unpack, use_installed_fasttext_model
from harness.stores import make_corpus
from kpcorpus.builders.pipeline.learn import HABITS_FILE
from kpcorpus.crawlers import crawl
from kpcorpus.store.register import STORED_FILE

BASELINE_SAMPLE = 1_000


def papers_method(page: Path) -> dict[str, tuple[str, list[str]]]:
    """The abstract and the keyphrases in each language."""
    soup = BeautifulSoup(page.read_text("utf-8"), "html.parser")
    titles, abstracts, subjects = (
        [str(tag.get("content", "")) for tag in soup.find_all("meta", attrs={"name": name})]
        for name in ("citation_title", "DCTERMS.abstract", "DC.subject")
    )
    if not (titles and abstracts and subjects):
        return {}
    rows: dict[str, tuple[str, list[str]]] = {}
    for abstract in sorted(abstracts, key=len):
        with suppress(langdetect.LangDetectException):  # it has no words
            rows[langdetect.detect(abstract)] = abstract, []
    for subject in subjects:
        if "(UMI" in subject or "[JEL" in subject or not subject.strip():
            continue
        languages = [code for code, (text, _) in rows.items() if subject.lower() in text.lower()]
        if not languages and len(rows) > 1:
            guesses = ftlangdetect.detect(subject, low_memory=True, k=15)
            languages = [guess["lang"] for guess in guesses if guess["lang"] in rows][:1]
        for language in languages or rows:
            rows[language][1].append(subject)
    return rows


def baseline_seconds(pages: list[Path]) -> float:
    langdetect.detect("load the profiles")
    ftlangdetect.detect("load the model", low_memory=True)
    sample = pages[:: max(1, len(pages) // BASELINE_SAMPLE)]
    start = time.perf_counter()
    for page in sample:
        papers_method(page)
    return (time.perf_counter() - start) * len(pages) / len(sample)


def forget_builds(corpus: Path) -> None:
    for name in (".cache", "dataset"):
        shutil.rmtree(corpus / name, ignore_errors=True)
    for name in (HABITS_FILE, STORED_FILE):
        (corpus / "raw" / name).unlink()


def output_digest(corpus: Path) -> str:
    paths = [*sorted((corpus / "dataset").rglob("*.*")), corpus / "dropped.parquet"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def corpus_behind_its_crawl(folder: Path, pages: list[Path]) -> Path:
    """A corpus that has been built, and has since crawled the last 1% of its pages."""
    corpus = make_corpus(folder / "behind", {"kind": "files", "path": "../pages"})
    latecomers = pages[50::100]
    for page in latecomers:
        page.rename(folder / page.name)
    crawl(corpus)
    measure("build", corpus)
    for page in latecomers:
        (folder / page.name).rename(page)
    crawl(corpus)
    return corpus


def compare(folder: Path, count: int, rounds: int) -> None:
    pages = sorted(unpack(folder / "pages", count).iterdir(), key=lambda path: int(path.stem))
    behind, digests = corpus_behind_its_crawl(folder, pages), set()

    def build(workers: int, *, cold: bool) -> Cost:
        corpus = shutil.copytree(behind, folder / "corpus")
        if cold:
            forget_builds(corpus)
        os.sync()  # or the build would wait while the copy is written out
        cost = measure("build", corpus, "--workers", workers)
        if cold:
            digests.add(output_digest(corpus))
        shutil.rmtree(corpus)
        return cost

    speeds, shares = [], []
    for _ in range(rounds):
        baseline = baseline_seconds(pages)
        cold, incremental = build(2, cold=True), build(2, cold=False)
        speeds.append(baseline / cold.seconds)
        shares.append(incremental.seconds / cold.seconds)
        print(f"baseline: {baseline:.0f} s, {1000 * baseline / count:.1f} ms a page")
        print(f"  cold: {cold}; {speeds[-1]:.1f} times as fast")
        print(f"  after 1% new records: {incremental}; {shares[-1]:.0%} of the cold time")
    print(f"medians: {median(speeds):.1f} times as fast; {median(shares):.0%} of the cold time")
    print(f"cold, --workers 1: {build(1, cold=True)}")
    print(f"all cold builds give the same bytes: {len(digests) == 1}")


def main() -> None:
    use_installed_fasttext_model()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=PAGES, help="use only the first so many")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder), options.pages, options.rounds)


if __name__ == "__main__":
    main()
