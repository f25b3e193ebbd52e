import json
import shutil

import pytest

from harness.command import kpcorpus
from harness.hub.publishing import command, everything_sent
from harness.server import serve
from harness.small_corpus import (
    CONTACT,
    SITE_LABEL,
    change_settings,
    crawl_and_build,
    pages,
    thesis_page,
)
from harness.stores import make_corpus
from kpcorpus import UsageError, workflows
from kpcorpus.builders import publish
from kpcorpus.builders.pipeline import shards
from kpcorpus.dataset.release import read_release
from kpcorpus.dataset.schema import Dataset

REPO = "lab/theses"


def all_rows(folder, config="multilingual"):
    dataset = Dataset.open(folder)
    return {split: list(dataset.rows(config, split)) for split in dataset.stats.configs[config]}


def loaded_rows(hub, *arguments, **options):
    return {
        split: list(rows) for split, rows in hub.load_dataset(REPO, *arguments, **options).items()
    }


def test_publish_load_crawl_again_and_load_both_tags(small_corpus, hub):
    first = publish(small_corpus, repo=REPO, tag="v1")
    assert (first.committed, first.content, first.commit) == (
        True,
        "text",
        hub.repo(REPO).tags["v1"],
    )
    assert set(Dataset.open(small_corpus).stats.configs) == {"multilingual", "en", "fr", "joined"}
    for config in Dataset.open(small_corpus).stats.configs:
        assert loaded_rows(hub, config) == all_rows(small_corpus, config)
        assert loaded_rows(hub, config, streaming=True) == all_rows(small_corpus, config)
    old_rows = all_rows(small_corpus)

    saved = small_corpus / "pages"
    (saved / "100.html").write_text(thesis_page(100), "utf-8")
    (saved / "1.html").write_text(thesis_page(1).replace("Made-up thesis", "Revised"), "utf-8")
    (saved / "2.html").unlink()
    crawl_and_build(small_corpus)
    publish(small_corpus, repo=REPO, tag="v2")

    _, _, update = hub.repo(REPO).commits
    assert update.summary == "Update to 61 documents: 1 added, 1 changed, 1 removed"
    assert "- en: 39 rows (-1)" in update.description
    assert 'Removed:\n\n    "site:123/2"' in update.description
    assert loaded_rows(hub, revision="v1") == old_rows != all_rows(small_corpus)
    assert loaded_rows(hub, revision="v2") == loaded_rows(hub) == all_rows(small_corpus)


def test_nothing_changed_means_no_commit(small_corpus, hub):
    first = publish(small_corpus, repo=REPO, tag="v1")
    again = publish(small_corpus, repo=REPO, tag="v1")
    renamed = publish(small_corpus, repo=REPO, tag="paper")
    assert (again.committed, renamed.committed, len(hub.repo(REPO).commits)) == (False, False, 2)
    assert hub.repo(REPO).tags == {"v1": first.commit, "paper": first.commit}


def test_stale_shards_go_and_other_peoples_files_stay(small_corpus, built_corpus, hub, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 10_000)
    monkeypatch.setattr("kpcorpus.builders.pipeline.stats.CONFIG_ROWS", 1)
    shutil.rmtree(small_corpus / "dataset")
    crawl_and_build(small_corpus)
    publish(small_corpus, repo=REPO)
    before = set(hub.repo(REPO).files())
    theirs = ["LICENSE", "fr/notes.parquet", "urls/extra.tsv", "data/train-00000-of-00001.parquet"]
    hub.put(REPO, dict.fromkeys(theirs, b"theirs"))

    shutil.rmtree(small_corpus / "dataset")
    shutil.copytree(built_corpus / "dataset", small_corpus / "dataset")
    result = publish(small_corpus, repo=REPO)

    dataset = small_corpus / "dataset"
    ours = {path.relative_to(dataset).as_posix() for path in dataset.rglob("*.*")}
    assert set(hub.repo(REPO).files()) == {*ours, *theirs, ".gitattributes"}
    assert set(result.deleted) == before - ours - {".gitattributes"}
    assert {path.partition("/")[0] for path in result.deleted} >= {"he", "fr"}
    assert loaded_rows(hub, "fr") == all_rows(small_corpus, "fr")


def test_url_only_release_holds_no_title_abstract_or_keyphrase(small_corpus, hub):
    rows = [row for split in all_rows(small_corpus).values() for row in split]
    texts = {SITE_LABEL}
    for row in rows:
        texts |= {row["title"], row["abstract"][:30], row["abstract"][-30:], *row["keyphrases"]}

    publish(small_corpus, repo=REPO, with_text=False)

    assert set(hub.repo(REPO).files()) == {
        *(".gitattributes", "README.md", "stats.json", "urls/release.toml", "urls/register.txt"),
        *(f"urls/{split}.tsv" for split in ("train", "validation", "test")),
    }
    sent = everything_sent(hub)
    assert [text for text in texts if text.casefold() in sent] == []
    listed = {row["url"] for split in loaded_rows(hub).values() for row in split}
    assert listed == {row["url"] for row in rows}

    publish(small_corpus, repo=REPO, with_text="open")  # the search does find them then
    assert SITE_LABEL.casefold() in everything_sent(hub)
    assert rows[0]["title"][:20].casefold() in everything_sent(hub)


def test_no_token_contact_or_local_path_is_sent(small_corpus, hub):
    publish(small_corpus, repo=REPO)
    sent = everything_sent(hub) + str(all_rows(small_corpus)).casefold()
    for private in (hub.token, CONTACT, small_corpus.name, str(small_corpus.parent)):
        assert private.casefold() not in sent


@pytest.mark.parametrize(
    "url",
    [
        "https://me:pw@repo.example/",
        "https://t0ken@repo.example/",
        "https://repo.example/?keeper%40lab.example",
    ],
)
def test_addresses_with_a_password_or_the_contact_are_refused(small_corpus, hub, url):
    listed = small_corpus / "dataset" / "urls" / "test.tsv"
    listed.write_text(listed.read_text("utf-8").replace("https://repo.example/", url), "utf-8")
    with pytest.raises(UsageError, match="hold a password or your contact address"):
        publish(small_corpus, repo=REPO)
    assert not hub.requests


def test_text_needs_a_licence_which_needs_no_new_build(small_corpus, hub, tmp_path):
    change_settings(small_corpus, dataset=None)
    with pytest.raises(UsageError, match="never published without a licence"):
        publish(small_corpus, repo=REPO)
    assert not hub.repos
    assert publish(small_corpus, repo=REPO, with_text=False).committed

    change_settings(small_corpus, dataset={"license": "cc-by-sa-4.0"})
    publish(small_corpus, repo=REPO, with_text="open")
    files = hub.repo(REPO).files()
    assert b"license: cc-by-sa-4.0" in files["README.md"]
    assert f'load_dataset("{REPO}"'.encode() in files["README.md"]
    (tmp_path / "release.toml").write_bytes(files["urls/release.toml"])
    assert read_release(tmp_path).license == "cc-by-sa-4.0"


def test_private_never_reaches_a_public_repository(small_corpus, hub):
    publish(small_corpus, repo=REPO, private=True)
    assert hub.repo(REPO).private
    hub.put("lab/open", {})
    with pytest.raises(UsageError, match="exists and is public"):
        publish(small_corpus, repo="lab/open", private=True)
    assert list(hub.repo("lab/open").files()) == [".gitattributes"]


def test_a_tag_never_moves(small_corpus, hub):
    first = publish(small_corpus, repo=REPO, tag="v1")
    with pytest.raises(UsageError, match="names another version"):
        publish(small_corpus, repo=REPO, tag="v1", with_text=False)
    assert hub.repo(REPO).at().sha == hub.repo(REPO).tags["v1"] == first.commit


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say where to publish"),
        ({"repo": "theses"}, "Write it as OWNER/NAME"),
        ({"repo": "https://huggingface.co/datasets/lab/theses"}, "Write it as OWNER/NAME"),
        ({"repo": REPO, "tag": "main"}, "cannot be a tag"),
        ({"repo": REPO, "tag": "first version"}, "cannot be a tag"),
    ],
)
def test_wrong_calls_send_nothing(small_corpus, hub, options, message):
    with pytest.raises(UsageError, match=message):
        publish(small_corpus, **options)
    assert not hub.requests


def test_command_shows_a_dry_run_then_publishes_then_withdraws_the_text(small_corpus, hub):
    shown = kpcorpus("publish", small_corpus, "--repo", REPO, "--dry-run", env={"HF_TOKEN": ""})
    assert "  added   fr/train-00000-of-00001.parquet" in shown.stdout
    assert not hub.repos

    result = json.loads(command("publish", small_corpus, "--repo", REPO, "--tag", "v1", "--json"))
    assert (result["commit"], result["tag"]) == (hub.repo(REPO).at().sha, "v1")

    shown = command("publish", small_corpus, "--repo", REPO, "--urls-only")
    assert "Published the URL lists, without text," in shown
    assert "The text of 61 documents that this version leaves out stays in earlier" in shown
    assert not any(path.endswith(".parquet") for path in hub.repo(REPO).files())


def test_run_publishes_after_a_complete_crawl_and_others_can_rebuild(tmp_path, hub):
    with serve({f"/{number}": page for number, page in pages(6).items()}) as site:
        source = {"kind": "pages", "url": site.url + "/{id}", "ids": [0, 8]}
        settings = {"contact": CONTACT, "publish": {"repo": REPO, "with_text": False}}
        folder = make_corpus(tmp_path / "corpus", source, **settings)
        partial = workflows.run(folder, limit=4, workers=1)
        assert (partial.crawl.complete, partial.publish, hub.requests) == (False, None, [])

        assert workflows.run(folder, workers=1).publish.committed
        assert hub.repo(REPO).at().summary == "Publish the URLs of 7 documents"

        options = {"delay": 0, "contact": CONTACT, "allow_local": True, "workers": 1}
        rebuilt = workflows.rebuild(REPO, tmp_path / "copy", **options)
    assert (rebuilt.verified, rebuilt.changed, rebuilt.missing) == (7, 0, 0)
