"""A release is as open as its records allow, and all that it says is true of what it holds."""

import json
import shutil

import pytest

from harness.data_files import write_lines
from harness.exports import paper, scopus_csv
from harness.hub.publishing import (
    REPO,
    command,
    everything_sent,
    page_stating,
    published_stats,
    with_text,
)
from harness.items import abstract, crawled, item_page, rows, save
from harness.small_corpus import change_settings
from harness.stores import make_corpus
from kpcorpus import UsageError
from kpcorpus.builders import publish
from kpcorpus.dataset.stats import Stats

BOTH = ("en", "fr")
PAGES = {
    0: page_stating(0),
    1: page_stating(1, DC_rights="CC BY 4.0"),
    2: page_stating(2, DC_rights="CC0"),
    3: page_stating(3, robots="noarchive"),
    4: page_stating(4, BOTH, DC_rights="CC BY-NC-ND 4.0"),
    5: page_stating(5, DC_rights="Thesis 5 is under a Creative Commons licence"),
    6: page_stating(6, BOTH, DC_rights="All rights reserved to the author of Thesis 6"),
    7: page_stating(7, DC_rights="CC BY 4.0", robots="noai"),
}
SOURCES = [
    {"name": "site", "kind": "files", "path": "files/pages"},
    {"name": "scopus", "kind": "files", "path": "files/scopus.csv", "split": "extra"},
    {"name": "news", "kind": "files", "path": "files/kptimes.jsonl"},
]
OPEN = {f"site:9999/{number}" for number in range(4)}
WITHHELD = {
    "all_rights_reserved": 1,
    "license_conflict": 2,
    "opted_out": 1,
    "news": 1,
    "database": 2,
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed") / "corpus"
    save(folder / "files" / "pages", PAGES)
    (folder / "files" / "scopus.csv").write_text(scopus_csv([paper(1), paper(2)]), "utf-8")
    article = {"id": "ny0000001", "categories": ["world"], "date": "2017/01/02", "title": "Floods"}
    article |= {"abstract": abstract("news"), "keyword": "Deluge;Mudflat,Mudflats;Levee"}
    (folder / "files" / "kptimes.jsonl").write_text(json.dumps(article) + "\n", "utf-8")
    command("run", make_corpus(folder, *SOURCES, dataset={"license": "cc-by-4.0"}))
    change_settings(folder, publish={"repo": REPO})
    return folder


@pytest.fixture
def corpus(built, tmp_path):
    return shutil.copytree(built, tmp_path / "corpus")


def leaks(corpus, hub, but=frozenset()):
    sent = everything_sent(hub)
    allowed = str([row for row in rows(corpus) if row["document"] in but]).casefold()
    withheld = (row for row in rows(corpus) if row["document"] not in but)
    texts = (
        t for row in withheld for t in (row["title"], row["abstract"][:60], *row["keyphrases"])
    )
    return [text for text in map(str.casefold, texts) if text in sent and text not in allowed]


def test_restricted_text_is_listed_and_counted_but_stays_here(corpus, hub):
    dry_run, summary = command("publish", corpus, "--dry-run"), command("publish", corpus)
    for shown in (dry_run, summary):
        assert "The text of 7 of 11 documents is withheld" in shown
        assert "  2 under a licence that conflicts with the dataset's" in shown
    assert with_text(hub) == OPEN
    assert published_stats(hub)["withheld"] == WITHHELD
    assert leaks(corpus, hub, but=OPEN) == []
    card = hub.repo(REPO).files()["README.md"].decode()
    assert "4 scholarly documents" in card
    assert "The text of 7 more is [withheld]" in card
    assert all(f"| `{cause}` | {count} |" in card for cause, count in WITHHELD.items())
    assert "is up to date" in command("run", corpus)
    assert len(hub.repo(REPO).commits) == 2


def test_the_open_part_loads_and_has_the_figures_of_a_corpus_of_it_alone(corpus, hub, tmp_path):
    command("publish", corpus)
    save(tmp_path / "alone" / "pages", {number: PAGES[number] for number in range(4)})
    command("run", make_corpus(tmp_path / "alone", {"kind": "files", "path": "pages"}))
    alone = json.loads((tmp_path / "alone" / "dataset" / "stats.json").read_bytes())
    stats = published_stats(hub)
    assert stats["configs"].keys() == {"multilingual", "en", "joined"}  # all French is withheld
    for config, splits in stats["configs"].items():
        assert splits == alone["configs"]["multilingual"]
        assert hub.load_dataset(REPO, config).num_rows == {k: v["rows"] for k, v in splits.items()}
    assert (stats["languages"], stats["rights"]) == (alone["languages"], alone["rights"])
    assert stats["records"] == stats["documents"] + sum(stats["dropped"].values())
    croissant = json.loads(hub.repo(REPO).files()["croissant.json"])
    assert [records["name"] for records in croissant["recordSet"]] == list(stats["configs"])


def test_rebuild_completes_the_set(corpus, hub, tmp_path):
    command("publish", corpus)
    shown = command("rebuild", REPO, tmp_path / "copy", "--files", corpus / "files")
    assert "11 verified, 0 changed, 0 missing" in shown


def test_a_sources_word_needs_no_build_and_false_is_never(corpus, hub):
    site, scopus, news = SOURCES
    change_settings(
        corpus, source=[site, scopus | {"with_text": True}, news | {"with_text": False}]
    )
    assert "2 documents goes up only on your word" in command("publish", corpus)
    assert {name.partition(":")[0] for name in with_text(hub) - OPEN} == {"scopus"}
    command("publish", corpus, "--with-text")
    assert published_stats(hub)["withheld"] == {"source": 1}
    assert "deluge" not in everything_sent(hub)


def test_a_word_is_remembered_but_not_for_a_later_source(corpus, hub, tmp_path):
    change_settings(corpus, source=SOURCES[:1], publish={"repo": REPO, "private": True})
    command("build", corpus, "--allow-shrink")
    command("publish", corpus, "--with-text")
    fresh = tmp_path / "fresh"
    shutil.copytree(corpus / "files", fresh / "files")
    shutil.copy(corpus / "corpus.toml", fresh)
    change_settings(fresh, source=SOURCES)
    command("run", fresh)
    assert published_stats(hub)["withheld"] == {"news": 1, "database": 2}
    command("publish", fresh, "--open-text")
    command("run", corpus, "--allow-shrink")  # which alone remembers the word
    assert with_text(hub) == OPEN


@pytest.mark.parametrize(
    ("license", "numbers"),
    [
        ("cc-by-nc-nd-4.0", [0, 1, 2, 3, 4]),
        ("cc0-1.0", [0, 2, 3]),
        ("other", [0, 1, 2, 3]),
        ("For research only", [0, 1, 2, 3]),
        ("CC BY-CN-ND", [0, 1, 2, 3]),
    ],
)
def test_a_licence_of_unknown_terms_lets_no_more_through(corpus, hub, license, numbers):
    change_settings(corpus, dataset={"license": license})
    assert sum(publish(corpus, dry_run=True).withheld.values()) == 11 - len(numbers)


def test_if_all_is_withheld_it_is_a_release_of_urls_and_needs_no_licence(corpus, hub):
    change_settings(corpus, source=SOURCES[1:], dataset=None)
    command("build", corpus, "--allow-shrink")
    assert "Published the URL lists, without text," in command("publish", corpus)
    assert sum(hub.load_dataset(REPO).num_rows.values()) == 3
    assert leaks(corpus, hub) == []


def test_what_was_typed_for_a_withheld_document_is_withheld(corpus, hub):
    lines = ["id,keyphrases", "site:9999/1#en,open words|more", "site:9999/6#en,barred words|more"]
    (corpus / "sheet.csv").write_text("\n".join(lines), "utf-8")
    change_settings(corpus, build={"corrections": "sheet.csv"})
    assert "What you typed to correct 1 document is withheld" in command("run", corpus)
    assert b"open words" in hub.repo(REPO).files()["urls/release.toml"]
    assert "barred words" not in everything_sent(hub)


def test_a_shard_that_loses_no_row_goes_up_as_it_is_and_so_does_the_register(corpus, hub):
    change_settings(corpus, source=[SOURCES[0] | {"with_text": True}, *SOURCES[1:]])
    dataset = corpus / "dataset"
    register = dataset / "urls" / "register.txt"
    command("publish", corpus)
    for path in (*dataset.glob("fr/*.parquet"), register):
        assert hub.repo(REPO).files()[path.relative_to(dataset).as_posix()] == path.read_bytes()
    command("publish", corpus, "--urls-only")
    assert hub.repo(REPO).files()["urls/register.txt"] == register.read_bytes()


def test_a_link_in_the_dataset_is_not_followed(corpus, hub, tmp_path):
    (corpus / "dataset" / "raw").symlink_to(corpus / "raw")
    (corpus / "dataset" / "urls" / "notes.tsv").write_text("my notes")
    save(corpus / "files" / "pages", {8: page_stating(8)})
    command("run", corpus)
    assert [path for path in hub.repo(REPO).files() if "raw" in path or "notes" in path] == []
    hub.delete(REPO)
    (tmp_path / "secret").write_text("document\turl\tlocator\tcaptured_at\tsha256\n")
    (corpus / "dataset" / "urls" / "train.tsv").unlink()
    (corpus / "dataset" / "urls" / "train.tsv").symlink_to(tmp_path / "secret")
    with pytest.raises(UsageError, match="is a link"):
        command("publish", corpus)
    assert not hub.repos


def test_no_card_or_statistics_show_a_records_e_mail_address(built):
    stats = json.loads((built / "dataset" / "stats.json").read_bytes())
    quoted = {"rights": {"Ask ada@lab.example": 2, "Ask bo@lab.example": 1}}
    quoted |= {"site_labels": {"site": ["ada@lab.example"]}}
    masked = Stats.model_validate(stats | quoted)
    assert (masked.rights, masked.site_labels) == ({"Ask [email]": 3}, {"site": ["[email]"]})


def test_no_subject_of_a_dropped_record_goes_up(hub, tmp_path):
    pages = {0: item_page(0), 1: item_page(1, subjects=["https://terms.example/quince"])}
    command("build", crawled(tmp_path / "corpus", pages, dataset={"license": "cc-by-4.0"}))
    assert "quince" in (tmp_path / "corpus/dataset/stats.json").read_text()
    command("publish", tmp_path / "corpus", "--repo", REPO)
    assert with_text(hub)
    assert "quince" not in everything_sent(hub)


@pytest.mark.parametrize("rights", ["CC BY 4.0", "All rights reserved"])
def test_the_published_card_counts_new_keyphrases_in_the_rows_that_go_up(hub, tmp_path, rights):
    row = {"title": "On the silt that the dams of beavers hold back", "language": "en"}
    lines = {
        "train": [["dams", "silt"], ["mud", "clay"]],
        "test": [["Dams", "mud", "reeds", "herons"]],
    }
    for split, own in lines.items():
        records = (
            row | {"abstract": abstract(f"{split} {n}"), "keyphrases": phrases, "rights": stated}
            for n, phrases in enumerate(own)
            for stated in [rights if "mud" in phrases and split == "train" else "CC BY 4.0"]
        )
        write_lines(tmp_path / f"{split}.jsonl", records)
    sources = ({"name": s, "kind": "files", "path": f"../{s}.jsonl", "split": s} for s in lines)
    command("run", make_corpus(tmp_path / "corpus", *sources, dataset={"license": "cc-by-4.0"}))
    command("publish", tmp_path / "corpus", "--repo", REPO)
    card = hub.repo(REPO).files()["README.md"].decode().splitlines()
    [line] = (one for one in card if one.startswith("| `multilingual` | `test` |"))
    assert line.endswith(f"| {'50.0' if rights.startswith('CC') else '75.0'} | 0.0 |")
