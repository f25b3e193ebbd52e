import difflib

import pytest

from harness.command import kpcorpus
from harness.oai_server import Repository
from harness.server import serve
from kpcorpus import UsageError
from kpcorpus.corpus import Corpus
from kpcorpus.workflows import add, init

SITEMAP = "https://www.journal.invalid/sitemap.xml"
BY_HAND = '''\
# Our corpus.
recipe = "theses"   # for now

[[source]]  # the first
name = "saved"
kind = "files"
path = 'pages'
  [source.habits]

# About the card:
[dataset]
description = """
[[source]]
[not a table]"""'''


def names(folder):
    return [source.name for source in Corpus.open(folder).settings.sources]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [BY_HAND, BY_HAND.partition("description")[0]])
def test_every_line_of_the_settings_stays(tmp_path, text, newline):
    path = tmp_path / "corpus.toml"
    path.write_text(text, "utf-8-sig", newline=newline)
    path.chmod(0o640)
    result = add(tmp_path, sitemap=SITEMAP, contact="lab@example.org")
    edited = path.read_bytes().decode()
    assert (result.sources, names(tmp_path)) == (("journal.invalid",), ["saved", "journal.invalid"])
    assert Corpus.open(tmp_path).settings.contact == "lab@example.org"
    assert not [
        line for line in difflib.ndiff(text.splitlines(), edited.splitlines()) if line[0] == "-"
    ]
    assert f"# About the card:{newline}[dataset]" in edited
    assert (edited.count("\n"), path.stat().st_mode & 0o777) == (edited.count(newline), 0o640)


def test_sets_of_one_repository_are_sources_of_their_own(tmp_path):
    with serve(Repository.of(1)) as site:
        init(tmp_path, oai=f"{site.url}/oai", oai_set="a")
        add(tmp_path, oai=f"{site.url}/oai", oai_set="b")
        add(tmp_path, oai=f"{site.url}/oai", name="all")
        with pytest.raises(UsageError, match=r"already has this source, as '.*-2'"):
            add(tmp_path, oai=f"{site.url}/oai?verb=Identify", oai_set="b")
    assert names(tmp_path) == ["127.0.0.1", "127.0.0.1-2", "all"]
    text = (tmp_path / "corpus.toml").read_text()
    assert text.rindex("[[source]]") < text.index("[build]")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "at least one of"),
        ({"sitemap": "journal.invalid"}, "http://"),
        ({"sitemap": SITEMAP, "name": "saved"}, "two sources are named"),
        ({"sitemap": SITEMAP, "name": "a b"}, "only letters"),
        ({"preset": "kptimes"}, "is for the recipe"),
    ],
)
def test_a_wrong_call_changes_nothing(tmp_path, options, message):
    path = init(tmp_path, files=tmp_path, name="saved").path
    before = path.read_bytes()
    with pytest.raises(UsageError, match=message):
        add(tmp_path, **options)
    assert path.read_bytes() == before


def test_sources_written_inline_are_left_to_their_author(tmp_path):
    (tmp_path / "corpus.toml").write_text('source = [{name = "a", kind = "files", path = "a"}]')
    with pytest.raises(UsageError, match="by hand"):
        add(tmp_path, sitemap=SITEMAP)


def test_the_command(tmp_path):
    init(tmp_path, files=tmp_path)
    shown = kpcorpus("add", tmp_path, "--sitemap", SITEMAP, "--ignore-robots").stdout
    assert "Added journal.invalid" in shown
    assert "`contact`" in shown
    assert not Corpus.open(tmp_path).settings.sources[1].obey_robots
