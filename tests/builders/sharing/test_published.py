"""Publishing never widens what was asked, and never destroys what is on the Hub."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import DatasetCard

from harness.hub.publishing import REPO, command, page_stating, published_stats, with_text
from harness.items import abstract, item_page, save
from harness.small_corpus import change_settings
from harness.stores import make_corpus
from kpcorpus import KpcorpusError, UsageError, __version__

SOURCE = {"name": "site", "kind": "files", "path": "pages"}
SETTINGS = {"dataset": {"license": "cc-by-4.0"}, "publish": {"repo": REPO}}
PAGES = {n: page_stating(n, DC_rights="CC BY 4.0") if n % 2 else item_page(n) for n in range(12)}


def corpus_of(folder, numbers, **settings):
    save(folder / "pages", {number: PAGES.get(number) or item_page(number) for number in numbers})
    return make_corpus(folder, SOURCE, **SETTINGS | settings)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = corpus_of(tmp_path_factory.mktemp("open") / "corpus", PAGES)
    command("crawl", folder)
    command("build", folder)
    return folder


@pytest.fixture
def corpus(built, tmp_path):
    return shutil.copytree(built, tmp_path / "corpus")


def test_a_scheduled_run_of_an_open_corpus_publishes_with_no_flag(corpus, hub):
    save(corpus / "pages", {12: item_page(12)})
    shown = command("run", corpus)
    assert (len(with_text(hub)), published_stats(hub)["withheld"]) == (13, {})
    assert "warning" not in shown
    assert not (corpus / "published.json").exists()


@pytest.mark.parametrize("setting", [{}, {"with_text": True}])
def test_urls_only_stays_until_asked_otherwise(corpus, hub, tmp_path, setting):
    change_settings(corpus, publish={"repo": REPO} | setting)
    command("publish", corpus, "--urls-only")
    assert "until you give --open-text or --with-text" in command("publish", corpus)
    fresh = corpus_of(tmp_path / "fresh", PAGES, publish={"repo": REPO} | setting)
    command("run", fresh)
    assert not with_text(hub)
    hub.delete(REPO)
    command("run", corpus)
    assert not with_text(hub)
    command("publish", corpus, "--open-text")
    assert "is up to date" in command("publish", corpus)
    assert len(with_text(hub)) == 12


def test_urls_only_holds_though_that_publish_failed(corpus, hub):
    hub.on_next("create", 403)
    with pytest.raises(KpcorpusError):
        command("publish", corpus, "--urls-only")
    command("publish", corpus)
    assert not with_text(hub)


def test_the_settings_word_is_for_its_own_repository(corpus, hub):
    change_settings(
        corpus, dataset={"license": "cc0-1.0"}, publish={"repo": REPO, "with_text": True}
    )
    command("publish", corpus)
    command("publish", corpus, "--repo", "lab/other")
    assert (len(with_text(hub)), len(with_text(hub, "lab/other"))) == (12, 6)
    change_settings(corpus, publish={"repo": REPO})
    command("publish", corpus)
    assert len(with_text(hub)) == 6


@pytest.mark.parametrize("made", ["by the flag", "private", "gated"])
def test_a_deleted_repository_comes_back_private(corpus, hub, made):
    command("publish", corpus, *["--private"] * (made == "by the flag"))
    if made != "by the flag":
        setattr(hub.repo(REPO), made, True)
        command("publish", corpus)
    hub.delete(REPO)
    assert "which is private" in command("publish", corpus)
    assert hub.repo(REPO).private

    hub.delete(REPO)
    hub.put(REPO, {})
    with pytest.raises(UsageError, match="exists and is public"):
        command("publish", corpus)


def test_a_repository_that_its_owner_has_opened_is_kept_current(corpus, hub):
    command("publish", corpus, "--private")
    hub.repo(REPO).private = False
    save(corpus / "pages", {12: item_page(12)})
    command("run", corpus)
    assert len(with_text(hub)) == 13


def edit_sheet(corpus):
    (corpus / "sheet.csv").write_text("id,keyphrases\nsite:9999/1#en,", "utf-8")


def edit_test_set(corpus):
    (corpus / "test.jsonl").write_text(f'{{"abstract": "{abstract(1)}"}}\n', "utf-8")


def crawl_more(corpus):
    save(corpus / "pages", {12: item_page(12)})
    command("crawl", corpus)


def test_any_edit_of_what_a_build_reads_makes_it_stale(corpus, hub, tmp_path):
    (corpus / "sheet.csv").write_text("id,keyphrases\nsite:9999/1#en,one|two", "utf-8")
    (corpus / "test.jsonl").write_text(f'{{"abstract": "{abstract("other")}"}}\n', "utf-8")
    named = {"corrections": "sheet.csv", "exclude": ["test.jsonl"]}
    change_settings(corpus, build=named)
    command("build", corpus)
    edits = [
        {"build": named | {"drop_opted_out": True}},
        {"build": named | {"licenses": ["cc-by"]}},
        {"build": named | {"exclude_documents": ["site:9999/1"]}},
        {"source": [SOURCE | {"ignore_patterns": ["soil*"]}]},
        {"source": [SOURCE | {"name": "other"}]},
        {"recipe": "news"},
        *(edit_sheet, edit_test_set, crawl_more),
    ]
    for number, edit in enumerate(edits):
        copy = shutil.copytree(corpus, tmp_path / str(number))
        edit(copy) if callable(edit) else change_settings(copy, **edit)
        with pytest.raises(UsageError, match="Build it first"):
            command("publish", copy)
    assert not hub.requests
    change_settings(corpus, dataset={"license": "mit"}, source=[SOURCE | {"paused": True}])
    assert "Published" in command("publish", corpus)


def test_a_withdrawal_leaves_the_hub_and_a_fresh_machine_does_not_undo_it(hub, tmp_path):
    corpus = corpus_of(tmp_path / "corpus", range(4))
    command("run", corpus)
    shutil.copytree(corpus / "dataset", tmp_path / "before")
    command("withdraw", corpus, "site:9999/1", "--yes")
    assert "The text of 1 document that this version leaves out" in command("publish", corpus)
    command("run", corpus_of(tmp_path / "fresh", range(4)))
    shutil.copytree(tmp_path / "before", corpus / "dataset", dirs_exist_ok=True)
    with pytest.raises(UsageError, match="Build it first"):
        command("publish", corpus)
    assert len(with_text(hub)) == 3


@pytest.mark.parametrize(
    "theirs",
    [
        {"README.md": b"Theirs", "en/train-00000-of-00002.parquet": b"theirs"},
        {"stats.json": b'{"format_version": 1}'},
        {"notes.txt": b"theirs"},
    ],
)
def test_a_repository_that_kpcorpus_never_wrote_is_refused(corpus, hub, theirs):
    head = hub.put(REPO, theirs)
    for flags in ([], ["--dry-run"], ["--allow-shrink"]):
        with pytest.raises(UsageError, match="files that kpcorpus did not write"):
            command("publish", corpus, *flags)
    assert hub.repo(REPO).at().sha == head


def test_anothers_file_in_our_repository_is_not_replaced(corpus, hub):
    command("publish", corpus, "--urls-only")
    hub.put(REPO, {"croissant.json": b"theirs"})
    assert "is up to date" in command("publish", corpus)
    with pytest.raises(UsageError, match=r"such as croissant\.json"):
        command("publish", corpus, "--open-text")


def test_what_was_added_to_the_card_stays(corpus, hub):
    command("run", corpus)
    card = hub.repo(REPO).files()["README.md"].decode()
    card = card.replace("---\n", "---\nextra_gated_prompt: Say who you are.\n", 1)
    card = card.replace("tags: [", "tags: [hydrology, ")
    card = card.replace("## Sources", "## Ethics\n\nA board agreed.\n\n## Sources")
    hub.put(REPO, {"README.md": f"{card}\n## Thanks\n\nTo the library.\n".encode()})
    assert "is up to date" in command("run", corpus)
    for number in (12, 13):
        save(corpus / "pages", {number: item_page(number)})
        command("run", corpus)
    card = DatasetCard(hub.repo(REPO).files()["README.md"].decode())
    assert card.data["extra_gated_prompt"] == "Say who you are."
    assert "hydrology" in card.data["tags"]
    assert card.text.count("## Ethics\n\nA board agreed.\n\n## Sources") == 1
    assert card.text.count("## Thanks\n\nTo the library.") == 1
    assert card.text.count("scholarly documents") == card.text.count("14 scholarly documents") == 1


@pytest.mark.parametrize("numbers", [range(3), range(20, 32)], ids=["fewer", "others"])
def test_max_shrink_holds_against_the_hub(corpus, hub, tmp_path, numbers):
    command("publish", corpus)
    fresh, head = corpus_of(tmp_path / "fresh", numbers), hub.repo(REPO).at()
    for name in ("run", "publish"):
        with pytest.raises(
            KpcorpusError, match=r"has 12 documents, and would lose.*--allow-shrink"
        ):
            command(name, fresh)
    assert hub.repo(REPO).at() == head
    command("run" if len(numbers) == 3 else "publish", fresh, "--allow-shrink")
    assert len(with_text(hub)) == len(numbers)


def test_a_fall_that_a_new_filter_explains_needs_no_flag(corpus, hub, tmp_path):
    command("publish", corpus)
    filters = {"licenses": ["cc-by"]}
    with pytest.raises(KpcorpusError, match="--allow-shrink"):
        command("run", corpus_of(tmp_path / "fresh", range(4), build=filters))
    change_settings(corpus, build=filters)
    command("build", corpus)
    command("publish", corpus)
    assert len(with_text(hub)) == 6


def test_a_trial_gets_no_tag(hub, tmp_path):
    corpus = corpus_of(tmp_path, range(5))
    command("run", corpus, "--limit", 2)
    with pytest.raises(UsageError, match="stops at --limit"):
        command("publish", corpus, "--tag", "v1")
    command("crawl", corpus)
    with pytest.raises(UsageError, match="Build it first"):
        command("publish", corpus, "--tag", "v1")
    assert not hub.repos
    command("build", corpus)
    command("publish", corpus, "--tag", "v1")
    assert list(hub.repo(REPO).tags) == ["v1"]


def test_an_upgrade_gives_the_true_count_and_the_version(corpus, hub, tmp_path):
    old = shutil.copytree(corpus, tmp_path / "old")
    shard = old / "dataset" / "multilingual" / "train-00000-of-00001.parquet"
    table = pq.read_table(shard)
    rows = table.to_pylist()
    for row in rows[:5]:
        row["categories"] = ["As an earlier version read it"]
    pq.write_table(pa.Table.from_pylist(rows, table.schema), shard)
    release = old / "dataset" / "urls" / "release.toml"
    release.write_text(release.read_text("utf-8").replace(__version__, "0.0.9"), "utf-8")
    command("publish", old)

    counts = "0 added, 5 changed, 0 removed"
    upgrade = f"with kpcorpus {__version__} in place of 0.0.9"
    assert f"{counts}, built {upgrade}" in command("publish", corpus)
    assert hub.repo(REPO).at().summary == f"Update to 12 documents: {counts}, built {upgrade}"
    for shown in (command("diff", old, corpus), command("build", old)):
        assert f"5 changed, 0 removed, 7 unchanged. Built {upgrade}" in shown


@pytest.mark.parametrize("has_text", [True, False])
def test_a_release_of_an_earlier_kpcorpus_is_taken_over_as_it_was(hub, tmp_path, has_text):
    corpus = shutil.copytree(Path(__file__).parents[2] / "released" / "format-2", tmp_path / "old")
    earlier = shutil.copytree(corpus / "dataset", tmp_path / "on-hub")
    for path in () if has_text else (*earlier.glob("*/*.parquet"), earlier / "croissant.json"):
        path.unlink()
    with (earlier / "README.md").open("a", encoding="utf-8") as card:
        card.write("\n## Thanks\n\nTo the library.\n")
    hub.put(REPO, earlier)
    with pytest.raises(UsageError, match=r"an earlier kpcorpus.*Build it first"):
        command("publish", corpus, "--repo", REPO)
    command("build", corpus)
    command("publish", corpus, "--repo", REPO)
    assert bool(with_text(hub)) == has_text
    assert ("database" if has_text else "urls_only") in published_stats(hub)["withheld"]
    card = hub.repo(REPO).files()["README.md"].decode()
    assert [card.count(words) for words in ("To the library.", "## Cite", "@misc")] == [1, 1, 1]
