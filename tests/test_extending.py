"""The package of docs/extending.md, installed by pip and used from the command line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness.command import kpcorpus, kpcorpus_json
from harness.items import abstract, keyphrases, rows
from harness.server import serve
from harness.stores import make_corpus

PLUGIN = Path(__file__).with_name("plugin")
BOOKS = range(6)


def installed(folder):
    """The environment in which the package is found."""
    clone = shutil.copytree(PLUGIN, folder / "clone")
    install = ["-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([sys.executable, *install, folder / "site", clone], check=True)
    return {"PYTHONPATH": os.pathsep.join([str(folder / "site"), os.environ.get("PYTHONPATH", "")])}


def test_another_package_adds_a_source_kind_a_parser_and_a_model(tmp_path):
    env = installed(tmp_path)
    pages = {"/index.json": json.dumps([{"id": number, "changed": "2024"} for number in BOOKS])}
    for number in BOOKS:
        book = {"title": "Rivers", "summary": abstract(number), "topics": keyphrases(number)}
        pages[f"/{number}.json"] = json.dumps(book)
    with serve(pages) as site:
        source = {"kind": "shelf", "url": site.url, "tags": "topics", "split": "test"}
        corpus = make_corpus(tmp_path / "corpus", source)
        kpcorpus("run", corpus, env=env)
    assert [row["keyphrases"] for row in rows(corpus)] == list(map(keyphrases, BOOKS))

    predicted = kpcorpus_json("predict", "longest", corpus, "--top", 1, env=env)["keyphrases"]
    assert list(predicted.values()) == [[max(abstract(n).split(), key=len)] for n in BOOKS]
    assert "Install the package that has it" in kpcorpus("status", corpus, status=2).stderr


def test_the_docs_show_that_package_whole():
    page = (Path(__file__).parents[1] / "docs" / "extending.md").read_text("utf-8")
    for name in ("pyproject.toml", "kpcorpus_shelf.py"):
        assert (PLUGIN / name).read_text("utf-8") in page
