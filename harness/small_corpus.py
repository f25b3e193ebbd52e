"""A small corpus of made-up item pages, built once, for the tests of what reads a dataset."""

import html
import random
import shutil

import pytest
import tomlkit

from harness.stores import make_corpus

CONTACT = "keeper@lab.example"
SITE_LABEL = "Riverine faculty collection"
HEBREW = "DNA של דגי הנהר נבדק במשך שלוש שנים, והתוצאות מראות כי איכות המים משפיעה על מגוון המינים."

_TOPICS = {
    "en": ["beaver dams", "glacial silt", "heron colonies", "tidal marshes", "willow roots"],
    "fr": ["barrages de castors", "limon glaciaire", "héronnières", "marais côtiers", "saulaies"],
}
_OPENINGS = {
    "en": "This thesis follows the {} and the {} of the valley, and shows what they have become.",
    "fr": "Cette thèse étudie les {} et les {} de la vallée, et elle montre leur évolution.",
}
_WORDS = {
    "en": "the river was measured with care while their water slowly changed through each winter",
    "fr": "la rivière est mesurée avec soin pendant que leurs eaux changent lentement chaque hiver",
}
_ABSENT = {"en": "freshwater ecology", "fr": "écologie des milieux humides"}


def item_page(number, title, abstracts, keyphrases):
    tags = [
        ("citation_title", title),
        ("citation_author", "Author, Made-up"),
        ("citation_date", f"{2010 + number % 12}-05-01"),
        ("DC.identifier", f"http://hdl.handle.net/123/{number}"),
        ("citation_abstract_html_url", f"https://repo.example/handle/123/{number}"),
        ("DC.rights", f"{title} is under <b>CC BY</b>"),
        *(("DCTERMS.abstract", abstract) for abstract in abstracts),
        *(("DC.subject", keyphrase) for keyphrase in keyphrases),
    ]
    lines = (f'<meta name="{name}" content="{html.escape(value)}">' for name, value in tags)
    return f'<html><head><meta charset="utf-8">{"".join(lines)}</head><body></body></html>'


def thesis_page(number):
    """In English, in French or in both, by turns."""
    chance = random.Random(number)
    abstracts, keyphrases = [], []
    for language in (["en"], ["fr"], ["en", "fr"])[number % 3]:
        topics = chance.sample(_TOPICS[language], 2)
        filler = " ".join(chance.choices(_WORDS[language].split(), k=40))
        abstracts.append(f"{_OPENINGS[language].format(*topics)} {filler.capitalize()}.")
        keyphrases += [*topics, *([_ABSENT[language]] if number % 2 else [])]
    title = f"Made-up thesis number {number} on {keyphrases[0]}"
    return item_page(number, title, abstracts, [*keyphrases, SITE_LABEL])


def pages(count=60):
    made = {number: thesis_page(number) for number in range(count)}
    made[count] = item_page(count, "דגי הנהר", [HEBREW], ["איכות המים", "מגוון המינים"])
    made[count + 1] = item_page(count + 1, "A thesis with no abstract", [], ["silt", "dams"])
    made[count + 2] = "<html><head><title>Not here</title></head></html>"
    return made


def change_settings(folder, **tables):
    """Replace tables of corpus.toml, or remove those given as None."""
    path = folder / "corpus.toml"
    settings = tomlkit.parse(path.read_text("utf-8")).unwrap() | tables
    kept = {name: table for name, table in settings.items() if table is not None}
    path.write_text(tomlkit.dumps(kept), "utf-8")


def crawl_and_build(folder):
    # Imported late, because every test run imports this module for its fixtures.
    from kpcorpus.builders import build
    from kpcorpus.crawlers import crawl

    crawl(folder)
    return build(folder, workers=1, allow_shrink=True)


@pytest.fixture(scope="session")
def built_corpus(tmp_path_factory):
    """Shared, so never changed. Take `small_corpus` for a copy."""
    folder = make_corpus(
        tmp_path_factory.mktemp("built") / "secret-folder",
        {"kind": "files", "path": "pages"},
        contact=CONTACT,
        dataset={"license": "cc-by-4.0", "description": "Made-up theses, *for tests*."},
    )
    (folder / "pages").mkdir()
    for number, page in pages().items():
        (folder / "pages" / f"{number}.html").write_text(page, "utf-8")
    crawl_and_build(folder)
    return folder


@pytest.fixture
def small_corpus(built_corpus, tmp_path):
    return shutil.copytree(built_corpus, tmp_path / built_corpus.name)
