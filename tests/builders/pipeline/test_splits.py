"""A text never changes split. Each story is told of six texts, through servers on loopback."""

import hashlib
import shutil

import pyarrow.parquet as pq
import pytest

from harness.items import abstract, keyphrases, page_with, rows, save
from harness.oai_records import dc
from harness.oai_server import Repository
from harness.server import serve
from harness.stores import make_corpus
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.text.fingerprints import fingerprint
from kpcorpus.text.traces import shingle_sample, words_of
from kpcorpus.workflows import compact

TEXTS = range(6)
EVEN = {"split_shares": [1, 1, 1]}


def by_name(document):
    third = 3 * int(hashlib.sha256(document.encode()).hexdigest()[:8], 16) // 2**32
    return ("train", "validation", "test")[third]


def edited(text, words):
    return " ".join(text.split()[:-words]) + " " + abstract(text, words=words).lower()


def record(story, n, text=None, subjects=3, **fields):
    """Its title says which text it is, whatever becomes of its name and abstract."""
    text, subjects = text or abstract(f"{story} {n}"), keyphrases(f"{story}{n}", count=subjects)
    return dc(title=f"{story} {n}", description=text, subject=subjects, **fields)


def page(story, n, canonical=None, text=None):
    tags = [
        ("citation_title", f"{story} {n}"),
        ("DCTERMS.abstract", text or abstract(f"{story} {n}")),
    ]
    tags += [("citation_abstract_html_url", canonical)] if canonical else []
    return page_with(*tags, *(("DC.subject", subject) for subject in keyphrases(f"{story}{n}")))


def repository_on(day, n):
    """By identifier, what each story's text is on that day."""
    text, twin = abstract(f"edited {n}"), abstract(f"near {n}")
    rewritten = abstract(f"rewritten {n} again")
    stories = {
        "moved": [{"a": {}}, {"b": {}}, {"c": {}}, {"d": {}}],
        "twin": [{"a": {}, "b": {}}, {"b": {}, "c": {}}, {"c": {}}, {"c": {}}],
        "near": [
            {"a": {}, "b": {"text": edited(twin, 8)}},
            *3 * [{"b": {"text": edited(twin, 8)}}],
        ],
        "restored": [{"a": {}}, {}, {}, {"b": {}}],
        "edited": [
            {"a": {}},
            {"a": {"text": edited(text, 100)}},
            {"b": {"text": edited(text, 100)}},
            {"c": {"text": "<p>Abstract: " + edited(edited(text, 100), 30)}},
        ],
        "rewritten": [{"a": {}}, {"b": {}}, {"b": {"text": rewritten}}, {"c": {"text": rewritten}}],
        "mended": [
            {"a": {"subjects": 1}},
            {"a": {"subjects": 1}, "b": {}},
            *2 * [{"a": {}, "b": {}}],
        ],
    }
    return {
        f"oai:{name}:{story}-{n}": record(story, n, **fields)
        for story, days in stories.items()
        for name, fields in days[day].items()
    }


def splits_of(folder):
    return {row["title"]: row["split"] for row in rows(folder)}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A corpus and its rows on each of four days. It is compacted on the second."""
    root, repository = tmp_path_factory.mktemp("story"), Repository({}, page_size=50)
    folder, days = root / "corpus", []
    save(folder / "saved", {n: page("renamed", n) for n in TEXTS})
    save(folder / "twins", {n: page("removed", n) for n in TEXTS})
    with serve(repository) as endpoint, serve({}) as site:
        for day in range(4):
            repository.today = f"2024-06-2{day}"
            today = {name: dc for n in TEXTS for name, dc in repository_on(day, n).items()}
            for name in sorted({*repository.records, *today}):
                repository.put(name, today.get(name))
            site.pages = {f"/{n}": page("canonical", n, f"https://x.org/{day}/{n}") for n in TEXTS}
            site.pages |= {f"/id/{n}": page("relisted", n) for n in TEXTS}
            lines = (f"day{day}-{n}\t{site.url}/id/{n}\n" for n in TEXTS)
            (folder / "urls.txt").write_text("".join(lines))
            make_corpus(
                folder,
                {"name": "oai", "kind": "oai", "url": endpoint.url + "/oai"},
                {
                    "kind": "pages",
                    "url": site.url + "/{id}",
                    "ids": [0, TEXTS[-1]],
                    "sweep_days": 0,
                },
                {"name": "listed", "kind": "pages", "urls": "urls.txt"},
                {"name": f"saved{day // 2}", "kind": "files", "path": "saved"},
                {"kind": "files", "path": "twins"}
                | ({"name": "second"} if day else {"name": "first", "split": "train"}),
                build=EVEN,
            )
            assert crawl(folder, allow_shrink=True).complete
            if day == 1:
                shutil.copy(folder / "raw" / "ledger.sqlite", root / "backup")
                compact(folder)
            build(folder, workers=1, allow_shrink=True)
            days.append(rows(folder))
    return folder, days


@pytest.mark.parametrize(
    "kind",
    [
        "moved",
        "twin",
        "near",
        "restored",
        "edited",
        "rewritten",
        "mended",
        "canonical",
        "relisted",
        "renamed",
        "removed",
    ],
)
def test_a_text_keeps_its_split_though_its_name_changes(story, kind):
    own = [[row for row in day if row["title"].split()[0] == kind] for day in story[1]]
    assert len(own[-1]) == len(TEXTS)
    assert len({(row["title"], row["split"]) for day in own for row in day}) == len(TEXTS)
    assert any(row["split"] != by_name(row["document"]) for day in own for row in day)


def test_a_new_text_has_the_split_of_its_name(story):
    first = [row for row in story[1][0] if row["source"] != "first"]
    assert [row["split"] for row in first] == [by_name(row["document"]) for row in first]


def test_the_same_splits_come_cold_after_compact_and_with_an_older_ledger(story, tmp_path):
    corpus = shutil.copytree(story[0], tmp_path / "corpus")
    compact(corpus)
    register = pq.read_table(corpus / "raw" / "register.parquet")
    assert "river" not in str(register.to_pylist())
    shutil.copy(story[0].with_name("backup"), corpus / "raw" / "ledger.sqlite")
    shutil.rmtree(corpus / ".cache")
    build(corpus, workers=1)
    assert splits_of(corpus) == splits_of(story[0])


def harvested(folder, *days, **settings):
    """The splits by title after each day's changes to a repository."""
    repository, found = Repository({}, page_size=100), []
    with serve(repository) as site:
        make_corpus(folder, {"kind": "oai", "url": site.url + "/oai"}, build=EVEN | settings)
        for changes in days:
            for name, metadata in changes.items():
                repository.put(name, metadata)
            crawl(folder, allow_shrink=True)
            build(folder, workers=1, allow_shrink=True)
            found.append(rows(folder))
    return found


def test_splits_by_date_go_by_the_first_date(tmp_path):
    dates = ["2021-12-31", "2022", "2023-12", "2024-01-01", "unknown"]
    first = {f"a{n}": record("dated", n, date=date) for n, date in enumerate(dates)}
    later = {
        "a0": record("dated", 0, date="2025"),
        "a1": None,
        "b1": record("dated", 1, date="2025"),
    }
    for day in harvested(tmp_path, first, later, split_dates=["2022", "2024"]):
        assert [row["split"] for row in sorted(day, key=lambda row: row["title"])] == [
            *("train", "validation", "validation", "test", "train")
        ]


@pytest.fixture(scope="module")
def two_days(tmp_path_factory):
    def thesis(n, *languages):
        subjects = [phrase for code in languages for phrase in keyphrases(n, code)]
        texts = [abstract(f"united {n}", code) for code in languages]
        return dc(title=f"united {n}", description=texts, subject=subjects)

    note, placeholder = abstract("note", words=60), abstract("embargo", words=30)
    apart = {f"{code}{n}": thesis(n, code) for n in TEXTS for code in ("en", "fr")}
    first = {f"n{n}": record("noted", n, f"{abstract(n, words=40)} {note}") for n in range(50)}
    first |= {f"z{n:02}": record("embargoed", n, placeholder) for n in range(28)}
    later = {f"z{n}": record("embargoed", n) for n in range(20, 28)}
    later |= dict.fromkeys(apart) | {f"both{n}": thesis(n, "en", "fr") for n in TEXTS}
    return harvested(tmp_path_factory.mktemp("two_days"), first | apart, later)


def test_notes_and_placeholders_tie_no_texts_together(two_days):
    own = [row for row in two_days[1] if "united" not in row["title"]]
    assert len(own) >= 50 + 8
    assert [row["split"] for row in own] == [by_name(row["document"]) for row in own]


def test_a_document_that_unites_texts_of_two_splits_keeps_those_of_one(two_days):
    before, after = (
        {row["abstract"]: row["split"] for row in day if "united" in row["title"]}
        for day in two_days
    )
    agreeing = sum(by_name(f"site:en{n}") == by_name(f"site:fr{n}") for n in TEXTS)
    assert after.items() <= before.items()
    assert len(after) == len(TEXTS) + agreeing < len(before)


def test_a_text_that_is_fetched_again_after_damage_is_still_the_first(tmp_path):
    for name in ("first", "twin"):
        save(tmp_path / "pages", {f"{name}{n}": page("damaged", n) for n in TEXTS})
        crawl(make_corpus(tmp_path, {"kind": "files", "path": "pages"}, build=EVEN))
    min((tmp_path / "raw").glob("*.warc.gz")).unlink()
    assert crawl(tmp_path).damaged_segments
    build(tmp_path, workers=1)
    assert splits_of(tmp_path) == {f"damaged {n}": by_name(f"site:first{n}.html") for n in TEXTS}


def test_fingerprints_never_change():
    words = words_of(["<p>Café&nbsp;one two", "three four five</p>"])
    assert fingerprint(words) == 3897251716176233901
    assert shingle_sample(words) == [3972495941350122865, 9166752877316676288]
