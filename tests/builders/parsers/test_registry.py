"""Parsers of another package, found through real entry points."""

import json
import sys
from datetime import UTC, datetime

import pytest

from harness.oai_records import dc, list_records, record
from kpcorpus.builders.parsers import PARSERS, Metadata, Page, Parser, article, parse, registry
from kpcorpus.config.sources import FilesSource
from kpcorpus.errors import KpcorpusError
from kpcorpus.plugins import Registry
from kpcorpus.records import Capture, Reason, Record, Subject, Text

SOURCE = FilesSource(name="mine", kind="files", path=".")
FERRY = b"""<html lang="en"><link rel="canonical" href="https://www.ferry.example/2020/01/02/a">
    <h1>Tides</h1><p>They rise.</p><a class="topic">moon</a>"""


def read_lines(capture, source):
    for item in map(json.loads, capture.body.splitlines()):
        if "title" in item:
            yield item["id"], Record(titles=[Text(item["title"])], rights=source.name)


def read_ferry(page, source):
    subjects = map(Subject, page.root.xpath("//a/text()"))
    return article(page, source.name, page.texts("p"), subjects)


def read_ratio(metadata, source):
    return Record(titles=(Text(f"{source.name} {1 / int(metadata.root.text)}"),))


LINES = Parser(Capture, lambda capture, _: capture.body.startswith(b"{"), read_lines)
SITE = Parser(Page, lambda page, _: page.is_on("ferry.example"), read_ferry)
RATIO = Parser(Metadata, lambda metadata, _: metadata.name == "ratio", read_ratio)


@pytest.fixture(autouse=True)
def install(tmp_path, monkeypatch):
    def install(*names):
        folder = tmp_path / "outside-1.0.dist-info"
        folder.mkdir(exist_ok=True)
        (folder / "METADATA").write_text("Name: outside\nVersion: 1.0\n")
        points = "".join(f"{name} = outside:{name}\n" for name in names)
        (folder / "entry_points.txt").write_text(f"[kpcorpus.parsers]\n{points}")
        built_in = {name: point.value for name, point in PARSERS._built_in.items()}
        monkeypatch.setattr(registry, "PARSERS", Registry(PARSERS.group, "parser", built_in))
        registry._parsers_of.cache_clear()

    monkeypatch.setitem(sys.modules, "outside", sys.modules[__name__])
    install("LINES", "SITE", "RATIO")
    monkeypatch.syspath_prepend(tmp_path)
    yield install
    registry._parsers_of.cache_clear()


def parsed(body, genre="scholarly", **capture):
    return dict(parse(Capture("file", body, datetime.now(UTC), **capture), genre, SOURCE))


def test_a_new_format_gives_records_that_can_be_stored():
    found = parsed(rb'{"id": 7, "title": "Tides\ud83d"}')
    assert found == {"7": Record(titles=(Text("Tides"),), rights="mine")}


def test_a_field_of_the_wrong_type_costs_only_its_record():
    found = parsed(b'{"id": "a", "title": 5}\n{"id": "b", "title": "Tides"}')
    assert "titles[0].value" in str(found["a"])
    assert isinstance(found["b"], Record)


def test_the_records_before_a_failure_stay():
    found = parsed(b'{"id": "a", "title": "Tides"}\n{')
    assert list(map(type, found.values())) == [Record, json.JSONDecodeError]


def test_a_file_that_gives_nothing_is_counted():
    assert parsed(b"{}")["file"].reason is Reason.NO_TEXT


def test_a_news_site_comes_before_the_general_parser():
    found = parsed(FERRY, "news")["file"]
    assert (found.titles, found.subjects) == ((Text("mine"),), (Subject("moon"),))
    assert (found.date, found.languages) == ("2020-01-02", ("en",))
    assert type(found.subjects[0].value) is str
    assert parsed(FERRY.replace(b"www.", b"not"), "news")["file"].titles != found.titles


@pytest.mark.parametrize("harvested", [False, True])
def test_a_metadata_format_that_raises_costs_only_its_record(harvested):
    records = [record(f"oai:x:{n}", f"<ratio>{n}</ratio>") for n in range(99)]
    body = list_records(*records, record("oai:x:dc", dc(title="Tides")))
    found = parsed(body, harvested=harvested)
    assert isinstance(found.pop("oai:x:0"), ZeroDivisionError)
    assert list(map(type, found.values())) == [Record] * 99
    assert (found["oai:x:2"].titles, found["oai:x:2"].identifier) == (
        (Text("mine 0.5"),),
        "oai:x:2",
    )


def test_an_entry_point_that_is_no_parser_is_named(install):
    install("read_lines")
    error = parsed(FERRY)["file"]
    assert isinstance(error, KpcorpusError)
    assert "'read_lines'" in str(error)


@pytest.mark.parametrize(
    "field", ["headline", "author", "keywords", "articleSection", "publisher", "datePublished"]
)
@pytest.mark.parametrize("half", [chr(0xD83D), chr(0xDE00)], ids=["high", "low"])
def test_half_an_emoji_in_linked_data_is_left_out(field, half):
    def read(*values):
        data = json.dumps({"@type": "NewsArticle", field: values})
        page = f'<script type="application/ld+json">{data}</script><p>The tide rose.</p>'
        return parsed(page.encode(), "news")["file"]

    assert read(f"Ada 🌊{half}", half) == read("Ada 🌊")
    assert isinstance(read(half), Record)
