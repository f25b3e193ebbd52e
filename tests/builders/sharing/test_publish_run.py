"""`publish RUN` sends only what `train` wrote, and a ranker follows its corpus's policy."""

import json
import shutil
from pathlib import Path

import pytest

from harness.data_files import write_lines
from harness.hub.publishing import command
from harness.items import built, rows
from harness.small_corpus import change_settings, pages
from kpcorpus import UsageError
from kpcorpus.builders import publish
from kpcorpus.train.models.ranker.model import Ranker

REPO = "lab/generator"
RELEASED = Path(__file__).parents[2] / "released"


def model_files(hub):
    return hub.repo(REPO, "model").files().keys() - {".gitattributes"}


@pytest.fixture
def run(tmp_path):
    """The files of a neural run of format 2 that went on from a local model."""
    settings = {"model": "/home/keeper/bart", "base": "facebook/bart"}
    record = {"format_version": 2, "kpcorpus": "0.2.0", "kind": "seq2seq", "settings": settings}
    files = {
        "run.json": json.dumps(record),
        "config.json": json.dumps({"_name_or_path": "C:\\Users\\keeper\\bart", "token": "/s"}),
        "README.md": "---\ntags: [kpcorpus]\n---\n| model | `/home/keeper/bart` |\n",
        "tokenizer.json": json.dumps({"vocab": {"/home": 1}}),
        "model.safetensors": "weights",
        "predictions-1.jsonl": "phrases of keeper's test rows",
        "training_args.bin": "/home/keeper",
        "env.sh": "keeper's token",
        "checkpoint-10/optimizer.pt": "state",
        ".lock": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_run_goes_up_without_checkpoints_or_local_paths(run, hub):
    result = publish(run, repo=REPO, tag="v1")
    files = hub.repo(REPO, "model").files("v1")
    assert result.url == f"{hub.url}/{REPO}"
    wanted = "README.md config.json model.safetensors run.json tokenizer.json"
    assert result.added == tuple(wanted.split())
    assert not any(b"keeper" in content for content in files.values())
    assert json.loads(files["run.json"])["settings"] == {"model": "bart", "base": "facebook/bart"}
    assert json.loads(files["config.json"]) == {"_name_or_path": "bart", "token": "/s"}
    assert files["tokenizer.json"] == (run / "tokenizer.json").read_bytes()
    assert not publish(run, repo=REPO).committed
    assert publish(run, repo=REPO, with_text=True).added == ("predictions-1.jsonl",)


def test_old_weights_go_and_other_files_stay(run, hub):
    publish(run, repo=REPO)
    hub.put(REPO, {"model.onnx": b"theirs"}, "model")
    (run / "model.safetensors").rename(run / "model-00001-of-00001.safetensors")
    assert publish(run, repo=REPO).deleted == ("model.safetensors",)


def test_a_run_stays_private_and_out_of_anothers_repository(run, hub):
    command("publish", run, "--repo", REPO, "--private")
    hub.delete(REPO, "model")
    command("publish", run, "--repo", REPO)
    assert hub.repo(REPO, "model").private
    hub.put("lab/bart", {"model.safetensors": b"theirs", "run.json": b"{}"}, "model")
    with pytest.raises(UsageError, match="did not write"):
        command("publish", run, "--repo", "lab/bart")


def test_what_is_no_finished_run_is_refused(run, hub):
    with pytest.raises(UsageError, match="does not apply"):
        publish(run, repo=REPO, with_text=False)
    (run / "run.json").unlink()
    with pytest.raises(UsageError, match="neither a corpus"):
        publish(run, repo=REPO)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A corpus, and a ranker into whose folder a script was put while it was trained."""
    folder = tmp_path_factory.mktemp("trained")
    built(folder / "corpus", pages(15), dataset={"license": "cc-by-4.0"})
    fit = Ranker.fit

    def fit_meanwhile(*arguments):
        (folder / "run" / "env.sh").write_text("export TOKEN=made-up")
        return fit(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Ranker, "fit", fit_meanwhile)
        command("train", folder / "corpus", "--model", "ranker", "--out", folder / "run")
    return folder


@pytest.fixture
def ranker(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "copy") / "run"


def test_only_what_train_wrote_goes_up_and_no_link_is_followed(ranker, hub):
    written = {path.name for path in ranker.glob("[!.]*")} - {"env.sh"}
    (ranker / "corpus").symlink_to(ranker.parent / "corpus")
    (ranker / "notes.json").write_text("{}")
    command("publish", ranker, "--repo", REPO)
    assert model_files(hub) == written > {"README.md", "lexicon.json", "trees.txt"}
    (ranker / "trees.txt").unlink()
    (ranker / "trees.txt").symlink_to(ranker / "env.sh")
    with pytest.raises(UsageError, match="is a link"):
        command("publish", ranker, "--repo", REPO)


def test_a_ranker_follows_what_is_later_asked_of_its_corpus(ranker, hub):
    corpus = ranker.parent / "corpus"
    command("publish", corpus, "--repo", "lab/theses", "--urls-only", "--private")
    with pytest.raises(UsageError, match="published as URLs only"):
        command("publish", ranker, "--repo", REPO)
    command("publish", ranker, "--repo", REPO, "--with-text")
    assert hub.repo(REPO, "model").private
    source = {"name": "site", "kind": "files", "path": "pages", "with_text": False}
    change_settings(corpus, source=[source])
    with pytest.raises(UsageError, match="never goes up"):
        command("publish", ranker, "--repo", REPO, "--with-text")


def test_a_ranker_of_a_document_that_is_since_withdrawn_is_refused(ranker, hub):
    corpus = ranker.parent / "corpus"
    document = next(iter(rows(corpus)))["document"]
    command("withdraw", corpus, document, "--yes")
    with pytest.raises(UsageError, match=f"now withdrawn: {document}"):
        command("publish", ranker, "--repo", REPO, "--with-text")
    assert not hub.requests


def test_a_ranker_of_withheld_rows_is_refused_though_its_corpus_is_gone(ranker, hub):
    corpus, run = ranker.parent / "corpus", ranker.parent / "other"
    change_settings(corpus, dataset={"license": "cc0-1.0"})
    command("train", corpus / "dataset", "--model", "ranker", "--out", run)
    shutil.rmtree(corpus)
    with pytest.raises(UsageError, match="under a licence that conflicts"):
        command("publish", run, "--repo", REPO)
    assert not hub.requests


@pytest.mark.parametrize(
    ("column", "form", "cause"),
    [("id", "ny{:07}", "of news"), ("EID", "2-s2.0-{}", "from a database")],
)
def test_a_ranker_of_kptimes_lines_or_an_export_is_refused(
    trained, hub, tmp_path, column, form, cause
):
    lines = (
        {column: form.format(n), "abstract": row["abstract"], "keyword": row["keyphrases"]}
        for n, row in enumerate(rows(trained / "corpus"))
    )
    write_lines(tmp_path / "lines.jsonl", lines)
    command("train", tmp_path / "lines.jsonl", "--model", "ranker", "--out", tmp_path / "run")
    with pytest.raises(UsageError, match=cause):
        command("publish", tmp_path / "run", "--repo", REPO)


@pytest.mark.parametrize("name", ["run-1", "run-2"])
def test_a_ranker_of_an_earlier_format_needs_the_users_word(hub, tmp_path, name):
    run = shutil.copytree(RELEASED / name / "ranker", tmp_path / "run")
    written = {path.name for path in run.iterdir()}
    (run / "env.sh").write_text("export TOKEN=made-up")
    with pytest.raises(UsageError, match="did not record their rights"):
        command("publish", run, "--repo", REPO)
    command("publish", run, "--repo", REPO, "--with-text")
    assert model_files(hub) == written
