"""Made-up item pages, and corpora that are built from them."""

import random
from datetime import UTC, datetime
from html import escape

import pyarrow.parquet as pq

from harness.stores import make_corpus
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.schema import Dataset

CAPTURED_AT = datetime(2024, 5, 1, tzinfo=UTC)
_WORDS = {
    "en": "the study shows that water quality in northern rivers depends on forest cover and "
    "farming while our results suggest how people could measure these changes with simple methods "
    "which were tested during three years of field work",
    "fr": "cette étude montre que la qualité des rivières du nord dépend de la forêt et des "
    "pratiques agricoles tandis que nos résultats suggèrent comment mesurer ces changements avec "
    "des méthodes simples qui ont été éprouvées pendant trois années sur le terrain",
}
_TOPICS = {
    "en": ("river habitat", "forest growth", "soil health", "weather station", "drinking water"),
    "fr": ("habitat des rivières", "croissance des forêts", "santé des sols", "eau potable"),
}


def abstract(seed, language="en", words=120):
    """Words of one language in an order of their own, so that no two texts are alike."""
    chosen = random.Random(f"{seed}").choices(_WORDS[language].split(), k=words)
    return " ".join(chosen).capitalize() + "."


def keyphrases(number, language="en", count=3):
    topics = _TOPICS[language]
    return [f"{topics[place % len(topics)]} {number}-{place}" for place in range(count)]


def page_with(*tags):
    head = "".join(f'<meta name="{name}" content="{escape(value)}">' for name, value in tags)
    return f'<html><head><meta charset="utf-8">{head}</head><body></body></html>'


def item_page(number, abstracts=None, subjects=None, languages=("en",), prefix="9999"):
    if abstracts is None:
        abstracts = [abstract(number, language) for language in languages]
    if subjects is None:
        subjects = [phrase for language in languages for phrase in keyphrases(number, language)]
    return page_with(
        ("citation_title", f"Thesis {number}"),
        ("DC.identifier", f"http://hdl.handle.net/{prefix}/{number}"),
        *(("DCTERMS.abstract", text) for text in abstracts),
        *(("DC.subject", subject) for subject in subjects),
    )


def save(folder, pages):
    """Save pages, given by name, in a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, page in pages.items():
        (folder / f"{name}.html").write_bytes(page.encode() if isinstance(page, str) else page)


def crawled(corpus, pages, source=None, **settings):
    """Add pages to a corpus whose source `site` is a folder, write its settings, and crawl."""
    save(corpus / "pages", pages)
    make_corpus(corpus, {"kind": "files", "path": "pages"} | (source or {}), **settings)
    crawl(corpus)
    return corpus


def built(corpus, pages, source=None, **settings):
    return build(crawled(corpus, pages, source, **settings), workers=1)


def rows(corpus, config="multilingual"):
    """Every row, with its `split`."""
    dataset = Dataset.open(corpus)
    return [
        row | {"split": split}
        for split in dataset.stats.configs[config]
        for row in dataset.rows(config, split)
    ]


def drops(corpus):
    lines = pq.read_table(corpus / "dropped.parquet").to_pylist()
    return {line["document"]: (line["reason"], line["detail"]) for line in lines}


def dataset_bytes(corpus):
    paths = [*(corpus / "dataset").rglob("*.*"), corpus / "dropped.parquet"]
    return {str(path.relative_to(corpus)): path.read_bytes() for path in paths}
