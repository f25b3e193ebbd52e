"""A fault costs one record, and the cache knows which code filled it."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from harness.items import abstract, built, drops, item_page, rows
from harness.oai_records import thesis
from harness.oai_server import Repository, Stored
from harness.server import serve
from harness.stores import make_corpus
from kpcorpus.builders import build, parsers
from kpcorpus.builders.cleaning import CLEANERS
from kpcorpus.builders.pipeline import cache
from kpcorpus.crawlers import crawl
from kpcorpus.records import Subject, Text
from kpcorpus.text import presence

ROOT = Path(__file__).parents[3]
PAGES = {number: item_page(number) for number in range(3)}


def alter_a_record(monkeypatch, change):
    read = parsers._read

    def altered(capture, *others):
        record = read(capture, *others)
        return [(capture.locator, change(record))] if capture.locator == "1.html" else record

    monkeypatch.setattr(parsers, "_read", altered)


def alter_as_a_plugin(monkeypatch, change):
    def parse(capture, _):
        record = parsers.parse_item_page(capture)
        return change(record) if capture.locator == "1.html" else record

    monkeypatch.setattr(parsers, "parser_for", lambda *_: replace(parsers.ITEM_PAGE, parse=parse))


def failing(function, is_victim):
    def fail_once(first, *others):
        if is_victim(first):
            raise IndexError("in /home/someone")
        return function(first, *others)

    return fail_once


FAULTS = {
    "yielded": lambda patch: alter_a_record(patch, lambda _: IndexError("in /home/someone")),
    "raised": lambda patch: alter_a_record(patch, failing(None, bool)),
    "cleaner": lambda patch: patch.setitem(
        CLEANERS,
        "theses",
        failing(CLEANERS["theses"], lambda batch: "9999/1" in {one.handle for one in batch}),
    ),
    "fingerprint": lambda patch: patch.setattr(
        presence,
        "spaced_tokens",
        failing(presence.spaced_tokens, lambda text: text == abstract(1)),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_one_record_and_every_build_reports_it(tmp_path, monkeypatch, caplog, fault):
    FAULTS[fault](monkeypatch)
    assert built(tmp_path, PAGES).stats.dropped == {"internal_error": 1}
    [(_, detail)] = drops(tmp_path).values()
    assert detail in {f"IndexError in {step}" for step in ("parsing", "cleaning", "indexing")}
    monkeypatch.undo()
    caplog.clear()
    assert "1 record is dropped as `internal_error`" in build(tmp_path, workers=1).warnings[0]
    assert "IndexError: in /home/someone" in caplog.text


def test_a_failure_on_a_harvested_reply_is_that_of_the_records_left_unread(tmp_path, monkeypatch):
    repository = Repository({f"oai:x:{number}": Stored(thesis(number)) for number in range(3)})
    with serve(repository) as site:
        crawl(make_corpus(tmp_path, {"kind": "oai", "url": f"{site.url}/oai"}))
    read = parsers._read

    def cut_short(*arguments):
        yield next(iter(read(*arguments)))
        raise IndexError

    monkeypatch.setattr(parsers, "_read", cut_short)
    assert build(tmp_path, workers=1).stats.dropped == {"internal_error": 2}


def test_a_field_of_the_wrong_type_costs_one_record(tmp_path, monkeypatch):
    alter_as_a_plugin(monkeypatch, lambda record: replace(record, date=2020))
    assert built(tmp_path, PAGES).stats.dropped == {"internal_error": 1}


def test_a_lone_surrogate_in_any_field_gives_a_row(tmp_path, monkeypatch):
    half = "half \ud83d"
    fields = {
        **dict.fromkeys(("handle", "url", "headline", "rights"), half),
        **dict.fromkeys(("authors", "categories", "languages"), (half,)),
        "titles": (Text(half),),
        "descriptions": (Text(f"{abstract(1)} {half}"),),
        "subjects": (Subject(half, variants=(half,)), Subject("soil"), Subject("water")),
    }
    alter_as_a_plugin(monkeypatch, lambda record: replace(record, **fields))
    assert built(tmp_path, PAGES).stats.documents == 3
    assert ["half "] in [row["authors"] for row in rows(tmp_path)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("half", ["\ud83d", "&#xD83D;"], ids=["itself", "as a reference"])
def test_a_lone_surrogate_in_a_page_gives_a_row(tmp_path, half, encoding):
    page = item_page(1).replace(abstract(1), f"{abstract(1)} {half}")
    pages = PAGES | {1: page.encode(encoding, "surrogatepass")}
    assert built(tmp_path, pages).stats.documents == 3


def test_the_code_digest_is_the_same_in_a_wheel_and_follows_only_what_makes_rows(
    tmp_path, monkeypatch
):
    def digest():
        return cache.code_digest.__wrapped__()

    in_checkout = digest()
    package = shutil.copytree(ROOT / "kpcorpus", tmp_path / "kpcorpus")
    for folder in ("builders", "cli"):
        shutil.copytree(ROOT / folder, package / folder)
    monkeypatch.setattr(cache, "__file__", str(package / "builders/pipeline/cache.py"))
    monkeypatch.setattr(cache.kpcorpus, "__file__", str(package / "__init__.py"))
    (package / "builders/sharing/card.py").write_text("")
    assert digest() == in_checkout
    (package / "builders/cleaning/patterns.toml").write_text("")
    assert digest() != in_checkout

    monkeypatch.syspath_prepend(tmp_path)
    plugin = tmp_path / "plugin.dist-info"
    plugin.mkdir()
    (plugin / "entry_points.txt").write_text("[kpcorpus.parsers]\nmine = plugin:PARSER")
    digests = set()
    for version in "12":
        (plugin / "METADATA").write_text(f"Name: plugin\nVersion: {version}")
        digests.add(digest())
    assert len(digests) == 2


def test_the_code_digest_covers_what_parsers_and_cleaners_import():
    files = [
        path
        for name in cache.ROW_CODE
        for root in (ROOT, ROOT / "kpcorpus")
        for path in (root / name, *(root / name).rglob("*.py"))
        if path.is_file()
    ]
    assert all(
        (ROOT / name).exists() or (ROOT / "kpcorpus" / name).exists() for name in cache.ROW_CODE
    )
    imported = {
        module.replace(".", "/")
        for path in files
        if path.parent.name not in ("pipeline", "dataset", "store")
        for module in re.findall(r"from kpcorpus\.([\w.]+) import", path.read_text("utf-8"))
    }
    covered = tuple(name.removesuffix(".py") for name in cache.ROW_CODE)
    without_effect = {"authorship", "errors", "folders", "logs", "plugins"}
    assert {module for module in imported if not module.startswith(covered)} <= without_effect
