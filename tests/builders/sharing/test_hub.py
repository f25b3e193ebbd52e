"""Whatever the Hub does, the repository holds the old version or the new, and the user knows."""

import pytest
from huggingface_hub import constants

from harness.command import kpcorpus
from harness.server import Reply, serve
from harness.small_corpus import change_settings
from kpcorpus import KpcorpusError
from kpcorpus.builders import publish
from kpcorpus.builders.sharing import hub as client

REPO = "lab/theses"


@pytest.fixture
def old(small_corpus, hub):
    """The repository, with a URL-only release that the dataset with text is about to replace."""
    publish(small_corpus, repo=REPO, with_text=False)
    change_settings(small_corpus, publish={"repo": REPO, "with_text": True})
    return hub.repo(REPO).at()


def assert_new_version(hub, corpus, result, commits):
    repo, dataset = hub.repo(REPO), corpus / "dataset"
    for path in (*dataset.glob("*/*.parquet"), *dataset.glob("urls/*.tsv")):
        assert repo.files()[path.relative_to(dataset).as_posix()] == path.read_bytes()
    assert (result.committed, result.commit) == (True, repo.at().sha)
    assert (len(repo.commits), repo.tags) == (commits, {"v2": repo.at().sha})


@pytest.mark.parametrize("route", ["info", "resolve", "validate", "commit", "tag"])
def test_a_passing_503_ends_in_one_commit(small_corpus, hub, old, route):
    hub.on_next(route, 503, 503)
    assert_new_version(hub, small_corpus, publish(small_corpus, repo=REPO, tag="v2"), commits=3)
    assert not hub.faults[route]


def test_a_lasting_503_leaves_the_old_version(small_corpus, hub, old):
    hub.on_next("commit", *[503] * 10)
    with pytest.raises(KpcorpusError, match=r"the Hub answered 503.*Run the command again later"):
        publish(small_corpus, repo=REPO, tag="v2")
    assert (hub.repo(REPO).at(), hub.repo(REPO).tags) == (old, {})


@pytest.mark.parametrize("route", ["commit", "tag"])
def test_a_timeout_after_landing_is_not_repeated(small_corpus, hub, old, monkeypatch, route):
    monkeypatch.setattr(client, "SILENCE_SECONDS", 1.0)
    hub.requests.clear()
    hub.on_next(route, "silence")
    assert_new_version(hub, small_corpus, publish(small_corpus, repo=REPO, tag="v2"), commits=3)
    assert [sent for sent, _, _ in hub.requests].count(route) == 1


def test_a_moved_head_keeps_the_other_commit(small_corpus, hub, old):
    theirs = {"NOTES.md": b"theirs", "urls/test.tsv": b"spoilt"}
    hub.on_next("commit", lambda: hub.put(REPO, theirs))
    assert_new_version(hub, small_corpus, publish(small_corpus, repo=REPO, tag="v2"), commits=4)
    assert hub.repo(REPO).files()["NOTES.md"] == b"theirs"
    assert hub.repo(REPO).files()["urls/test.tsv"] == old.files["urls/test.tsv"]


@pytest.mark.parametrize(
    ("route", "status", "message"),
    [
        ("commit", 401, "does not accept your token"),
        ("lfs_upload", 403, r"may not write to lab/theses \(403\): Forbidden"),
        ("commit", 413, r"refused lab/theses \(413\)"),
    ],
)
def test_a_refusal_is_final(small_corpus, hub, old, route, status, message):
    hub.on_next(route, status)
    with pytest.raises(KpcorpusError, match=message):
        publish(small_corpus, repo=REPO)
    assert hub.repo(REPO).at() == old


@pytest.mark.parametrize(
    ("token", "message"), [("", "needs a Hugging Face token"), ("hf_tôken", "stray character")]
)
def test_a_missing_or_broken_token_sends_nothing(small_corpus, hub, monkeypatch, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(KpcorpusError, match=f"{message}.*hf auth login"):
        publish(small_corpus, repo=REPO)
    assert not hub.requests


def test_command_reports_a_wrong_token_without_showing_it(small_corpus, hub, old):
    done = kpcorpus("publish", small_corpus, "--repo", REPO, status=1, env={"HF_TOKEN": "hf_wrong"})
    assert "does not accept your token (401)" in done.stderr
    assert "hf_wrong" not in done.stdout + done.stderr
    assert hub.repo(REPO).at() == old


def test_a_licence_that_the_hub_does_not_know_is_named(small_corpus, hub, old):
    change_settings(small_corpus, dataset={"license": "cc-by-5.0"})
    with pytest.raises(KpcorpusError, match=r"correct `license` under \[dataset\]"):
        publish(small_corpus, repo=REPO)
    assert hub.repo(REPO).at() == old


@pytest.mark.parametrize("reply", [Reply("<html>Sign in</html>"), Reply("{}", cut_at=1)])
def test_a_server_that_is_no_hub(small_corpus, hub, monkeypatch, reply):
    with serve(lambda request: reply) as site:
        monkeypatch.setattr(constants, "ENDPOINT", site.url)
        with pytest.raises(KpcorpusError, match="Could not finish publishing"):
            publish(small_corpus, repo=REPO)
        assert "README.md" in publish(small_corpus, repo=REPO, dry_run=True).added


def test_any_number_of_files_is_one_commit_and_a_renamed_one_is_not_sent_again(hub, tmp_path):
    def shards(count):
        return {f"train-{n:05}-of-{count:05}.parquet": b"shard %d" % n for n in range(count)}

    repository = client.Repository(REPO, "dataset", tmp_path).create(private=False)
    repository.add_commit(shards(110), [], "First")
    hub.requests.clear()
    repository.at().add_commit(shards(111), shards(110), "Second")

    assert hub.repo(REPO).files().keys() == {".gitattributes", *shards(111)}
    assert hub.repo(REPO).files().items() >= shards(111).items()
    assert [body for route, _, body in hub.requests if route == "lfs_upload"] == [b"shard 110"]
    assert len(hub.repo(REPO).commits) == 3
