"""The manual builds, its reference is current, and its tutorials' commands work as written."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
from typer.testing import CliRunner

from harness import reference
from harness.dspace import accept_all, serve_dspace, topics
from harness.exports import paper, scopus_csv
from harness.interface import flags
from harness.latex import compile_latex
from harness.newspaper import Newspaper
from harness.oai_records import thesis
from harness.oai_server import Repository, Stored
from harness.server import serve
from kpcorpus.cli.app import app
from kpcorpus.config.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").rglob("*.md"))
MAX_WORDS = 18_000  # with the README, and without the generated reference


def read(*paths):
    return "".join((ROOT / path).read_text("utf-8") for path in paths)


def build_site(folder, added=""):
    """Build a copy of the manual, since Zensical writes only beside its settings."""
    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copy(ROOT / "zensical.toml", folder)
    with (folder / "docs" / "index.md").open("a", encoding="utf-8") as index:
        index.write(added)
    command = [sys.executable, "-m", "zensical", "build"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def test_the_site_builds_with_no_broken_link(tmp_path):
    done = build_site(tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("target", ["absent.md", "concepts.md#absent"])
def test_a_broken_link_fails_the_build(tmp_path, target):
    done = build_site(tmp_path, added=f"\n[A link]({target})\n")
    assert done.returncode != 0
    assert "does not exist" in done.stderr


def test_every_page_is_in_the_navigation():
    named = re.findall(r'"(\S+\.md)"', read("zensical.toml"))
    assert {ROOT / "docs" / name for name in named} == set(PAGES)


def test_the_manual_is_short_enough_to_finish():
    written = [ROOT / "README.md", *(page for page in PAGES if page.parent != reference.FOLDER)]
    assert sum(len(page.read_text("utf-8").split()) for page in written) <= MAX_WORDS


def test_the_pages_that_the_source_names_exist():
    folders = (
        "benchmarks",
        "builders",
        "cli",
        "crawlers",
        "harness",
        "kpcorpus",
        "train",
        "workflows",
    )
    sources = (
        path
        for name in folders
        for path in (ROOT / name).rglob("*")
        if path.suffix in (".py", ".toml", ".j2")
    )
    named = {
        page
        for path in sources
        for page in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))
    }
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_reference_is_that_of_the_code():
    stale = [path for path, text in reference.pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "run: make reference"


def test_the_files_that_the_readme_and_the_pages_for_maintainers_name_exist():
    links = re.findall(r"\]\(([\w./-]+)[#)]", read("README.md", "CHANGELOG.md"))
    pages = read("docs/architecture.md", "docs/extending.md")
    paths = re.findall(r"`((?!raw|dataset)\w+/[\w./]*)`", pages)
    assert min(len(links), len(paths)) > 5
    assert [path for path in links + paths if not (ROOT / path).exists()] == []


def examples(language):
    """The manual's examples in a language, each with its page."""
    for page in [ROOT / "README.md", *PAGES]:
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            yield page, block


def test_the_examples_use_commands_and_flags_that_exist():
    used = {
        f"kpcorpus {command} {flag}"
        for _, script in examples("sh")
        for command, rest in re.findall(r"\bkpcorpus (\w+) (.*)", script.replace("\\\n", ""))
        for flag in re.findall(r"--[\w-]+", rest)
    }
    assert len(used) > 30
    assert used - set(flags()) == set()


def test_the_examples_of_settings_are_valid():
    source = '[[source]]\nname = "any"\nkind = "files"\npath = "any"\n'
    texts = [text for page, text in examples("toml") if page.stem not in ("extending", "paper")]
    assert len(texts) > 5
    for text in texts:
        Settings.model_validate(tomllib.loads(f'contact = "you@example.org"\n{source}{text}'))


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Run a tutorial against a site on loopback, and give each command's last output."""
    monkeypatch.chdir(tmp_path)

    def follow(text, url="", after=lambda command: None):
        script = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
        outputs = {}
        for line in re.sub(r"https://\S+", url, script).splitlines():
            program, command, *arguments = shlex.split(line)
            done = CliRunner().invoke(app, [command, *arguments], catch_exceptions=False)
            assert (program, done.exit_code) == ("kpcorpus", 0), done.output
            outputs[command] = done.output
            after(command)
            for settings in tmp_path.glob("*/corpus.toml") if command == "init" else ():
                unpaced = re.sub('kind = "(oai|pages)"', r"\g<0>\ndelay = 0", settings.read_text())
                settings.write_text(unpaced)
        return outputs

    return follow


def test_a_repository_to_a_published_dataset(follow, hub):
    records = {f"oai:x:{number}": Stored(thesis(number)) for number in range(12)}
    with serve(Repository(records, page_size=20)) as site:
        follow(read("docs/tutorials/repository.md"), site.url)
    assert sum(map(len, hub.load_dataset("lab/theses", "en").values())) == 12


def test_a_repository_to_keywords_in_dspace(follow, tmp_path):
    def review(command):
        if command == "suggest" and not (tmp_path / "export.csv").exists():
            accept_all(tmp_path / "review.xlsx")
            dspace.export(tmp_path / "export.csv")

    with serve_dspace(labelled=60, unlabelled=3) as (dspace, url):
        follow(read("docs/tutorials/keywords.md"), url, review)
    dspace.batch_edit(tmp_path / "dspace.csv")
    assert [set(dspace.subjects(n)) for n in range(63)] == [set(topics(n)) for n in range(63)]


def test_an_export_to_a_benchmark_table(follow, tmp_path):
    (tmp_path / "scopus.csv").write_text(scopus_csv(map(paper, range(60))))
    table = follow(read("docs/tutorials/export.md"))["benchmark"]
    assert re.findall(r"^(\S*ranker|mine) &", table, re.MULTILINE) == ["runs/ranker", "mine"]


def test_the_readme_leads_from_an_export_to_a_checked_dataset_and_suggestions(follow, tmp_path):
    def check(command):
        if command == "inspect":
            book = openpyxl.load_workbook("checked.xlsx")
            for number, *_, correct, _ in book.active.iter_rows(min_row=2):
                correct.value = "no" if number.value == 1 else "yes"
            book.save("checked.xlsx")

    papers = [*map(paper, range(60)), replace(paper(60), keywords=())]
    (tmp_path / "scopus.csv").write_text(scopus_csv(papers), "utf-8")
    [section] = [each for each in read("README.md").split("\n## ") if "scopus.csv" in each]
    follow(section, after=check)
    checked = json.loads(Path("papers/dataset/stats.json").read_bytes())["checked"]
    assert (checked["rows"], checked["right"]) == (50, 49)
    _, *lines = openpyxl.load_workbook("review.xlsx").active.values
    assert {title for _, _, title, *_ in lines} == {papers[-1].title}
    assert all(keyphrase for _, _, _, _, keyphrase, *_ in lines)


def test_a_corpus_to_a_paper(follow, tmp_path):
    text = read("docs/tutorials/paper.md")
    blocks = dict(re.findall(r"```(toml|latex)\n(.*?)```", text, re.DOTALL))
    wrong = {"ana": {1, 2, 3}, "ben": {2, 3, 4, 5, 6, 7}, "settled": {1}}

    def by_hand(command):
        if command == "inspect":
            checker = next(iter(wrong))
            book, numbers = openpyxl.load_workbook(f"theses/{checker}.xlsx"), wrong.pop(checker)
            for number, *_, correct, _ in book.active.iter_rows(min_row=2):
                correct.value = "no" if number.value in numbers else "yes"
            book.save(f"theses/{checker}.xlsx")
        if command == "add" and not wrong:
            settings = Path("theses/corpus.toml")
            before = settings.read_text("utf-8")
            settings.write_text(
                before.replace("[dataset]\n", f"[dataset]\n{blocks['toml']}"), "utf-8"
            )

    summary = follow(text, after=by_hand)["build"]
    assert "Checked rows: 27 of 30" in summary
    assert "Checker 2: 24 of 30 were right (80%)" in summary
    assert "Cohen's kappa is 0.36" in summary
    card = Path("theses/dataset/README.md").read_text("utf-8")
    assert "author = {Núñez, Ana and {Example Lab}}" in card
    assert r"Agreed on 25 of 30; Cohen's $\kappa = 0.36$" in Path("paper/audit.tex").read_text(
        "utf-8"
    )
    assert len(list(Path("paper").glob("*.pdf"))) == 5
    assert "The commonest errors of ten" in Path("paper/errors.tex").read_text("utf-8")
    compile_latex(tmp_path / "paper" / "report.tex")
    packages, floats = blocks["latex"].split("\n\n")
    own = rf"\documentclass{{article}}{packages}\begin{{document}}{floats}\end{{document}}"
    (tmp_path / "own.tex").write_text(own, "utf-8")
    compile_latex(tmp_path / "own.tex")


def test_a_news_site_on_a_schedule(follow, hub):
    newspaper = Newspaper()
    newspaper.publish(3)
    newspaper["/"] = '<html><link rel="alternate" type="application/rss+xml" href="/rss"></html>'
    with serve(newspaper) as site:
        follow(read("docs/tutorials/news.md"), site.url)
    files = hub.repo("lab/daily").files()
    assert not [name for name in files if name.endswith(".parquet")]
    assert sum(text.count(b"\n") - 1 for name, text in files.items() if name.endswith(".tsv")) == 3
