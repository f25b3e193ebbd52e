"""`suggest`, from a corpus or a table to a sheet, to DSpace, and back into the corpus."""

import csv
import json
import shutil

import pytest

from harness.command import invoke
from harness.dspace import TOPICS, DSpace, abstract, accept_all, topics, uuid_of
from harness.exports import table
from harness.items import drops, page_with, rows
from harness.oai_records import list_records, record
from harness.small_corpus import change_settings, crawl_and_build
from harness.stores import make_corpus
from kpcorpus.errors import UsageError
from kpcorpus.tables.writing import write_sheet
from kpcorpus.workflows import suggest, withdraw
from kpcorpus.workflows.suggestions import dspace as batch_edit

LABELLED, UNLABELLED = 60, range(60, 66)


def name(number):
    return f"site:20.500.1/{number}"


def harvest(folder, dspace, metadata=DSpace.oai_dc):
    records = (record(f"oai:x:20.500.1/{n}", metadata(dspace, n)) for n in dspace.items)
    (folder / "saved").mkdir(exist_ok=True)
    (folder / "saved" / "reply.xml").write_bytes(list_records(*records))
    return crawl_and_build(folder)


def new_corpus(folder):
    return make_corpus(folder, {"kind": "files", "path": "saved"})


def json_lines(path):
    lines = map(json.loads, path.read_text("utf-8").splitlines())
    return {line["document"]: line for line in lines}


def sheet_of(path, *lines):
    """A sheet that accepts these documents' keyphrases."""
    cells = [(document, "en", keyphrase, "yes") for document, keyphrase in lines]
    write_sheet(path, ["document", "language", "keyphrase", "accept"], cells)
    return path


def keyphrases_in(corpus):
    return {row["document"]: row["keyphrases"] for row in rows(corpus)}


@pytest.fixture
def dspace():
    return DSpace(LABELLED, len(UNLABELLED))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A corpus after one `suggest`, and its result. Shared, so never changed."""
    folder = new_corpus(tmp_path_factory.mktemp("first") / "theses")
    harvest(folder, DSpace(LABELLED, len(UNLABELLED)))
    return folder, suggest(folder, out=folder / "first.jsonl")


@pytest.fixture
def corpus(first, tmp_path):
    return shutil.copytree(first[0], tmp_path / "theses")


@pytest.fixture
def run(first):
    [folder] = (first[0] / ".cache" / "suggest").iterdir()
    return folder


def test_each_record_without_keyphrases_gets_its_topics(first):
    folder, result = first
    lines = json_lines(folder / "first.jsonl")
    assert {key: set(line["keyphrases"]) for key, line in lines.items()} == {
        name(number): set(topics(number)) for number in UNLABELLED
    }
    line = lines[name(60)]
    assert list(line) == ["document", "url", "title", "language", "keyphrases", "confidences"]
    assert (line["url"][-19:], line["title"], line["language"]) == (
        *("/handle/20.500.1/60", "Survey 60", "en"),
    )
    assert 1 >= line["confidences"][0] >= line["confidences"][1] >= 0.2
    assert (result.records, result.records_with_keyphrases, result.keyphrases) == (6, 6, 12)
    assert result.quality.rows == sum(row["split"] == "test" for row in rows(folder))
    assert min(result.quality.precision, result.quality.recall) > 0.9


def test_only_other_training_rows_need_another_model(corpus, dspace, tmp_path):
    def trained():
        return {path: path.stat().st_mtime_ns for path in corpus.glob(".cache/suggest/*/*")}

    before = trained()
    crawl_and_build(corpus)
    said = invoke("suggest", corpus, "--out", tmp_path / "a.csv", "--top", 1).output
    assert trained() == before
    assert "test rows, the authors gave" in said
    assert "Wrote 6 suggestions" in said
    taught = next(row["document"] for row in rows(corpus) if row["split"] == "train")
    del dspace.items[int(taught.rpartition("/")[2])]
    harvest(corpus, dspace)
    suggest(corpus, out=tmp_path / "a.csv")
    assert trained()
    assert trained().keys().isdisjoint(before)


def test_withdrawn_excluded_and_opted_out_records_get_none(corpus, run, dspace, tmp_path):
    page = page_with(
        ("citation_title", "No"), ("DCTERMS.abstract", abstract(99)), ("robots", "noai")
    )
    (corpus / "saved" / "refusing.html").write_text(page)
    (corpus / "saved" / "copy.csv").write_text(table(["title", "abstract"], [["A", abstract(60)]]))
    change_settings(corpus, build={"exclude_documents": [name(61)]})
    crawl_and_build(corpus)
    withdraw(corpus, name(60))
    assert not (corpus / ".cache" / "suggest").exists()
    suggest(corpus, out=tmp_path / "a.jsonl", model=run)
    assert list(json_lines(tmp_path / "a.jsonl")) == list(map(name, UNLABELLED[2:]))
    sheet = sheet_of(tmp_path / "a.csv", *((name(n), "silt") for n in (60, 61, 62)))
    export = dspace.export(tmp_path / "export.csv")
    assert suggest(corpus, accepted=sheet, items=export, out=tmp_path / "b.csv").records == 1


@pytest.mark.parametrize(
    "content",
    [
        table(["Title", "Abstract"], [["A survey", abstract(70)]]),
        table(["Title", "Abstract", "Keywords"], [["A survey", abstract(70), ""]]),
        f"TY  - JOUR\nTI  - A survey\nAB  - {abstract(70)}\nDB  - Scopus\nER  - \n",
    ],
)
def test_a_table_or_an_export_needs_no_field_for_keywords(content, run, tmp_path):
    (tmp_path / "export.txt").write_text(content)
    result = suggest(tmp_path / "export.txt", out=tmp_path / "a.jsonl", model=run)
    [line] = json_lines(tmp_path / "a.jsonl").values()
    assert (line["title"], set(line["keyphrases"])) == ("A survey", set(topics(70)))
    assert result.quality is None


def test_a_table_teaches_its_own_model(tmp_path):
    cells = [[n, f"Survey {n}", abstract(n), "; ".join(topics(n)) * (n < 40)] for n in range(41)]
    (tmp_path / "a.csv").write_text(table(["id", "title", "abstract", "keywords"], cells))
    suggest(tmp_path / "a.csv", out=tmp_path / "a.jsonl")
    [line] = json_lines(tmp_path / "a.jsonl").values()
    assert set(line["keyphrases"][:2]) == set(topics(40))


def test_a_vocabulary_gives_its_own_spellings_and_nothing_else(corpus, tmp_path):
    terms = {topic: topic.title() for topic in TOPICS[3:]} | {"peat bogs": "Peat-bog"}
    (tmp_path / "terms.txt").write_text("\n".join([*terms.values(), "River"]))
    suggest(corpus, out=tmp_path / "a.jsonl", vocabulary=tmp_path / "terms.txt")
    found = [set(line["keyphrases"]) for line in json_lines(tmp_path / "a.jsonl").values()]
    assert found == [{terms[t] for t in topics(n) if t in terms} for n in UNLABELLED]


def test_the_batch_edit_deletes_nothing_even_of_items_edited_since(corpus, dspace, tmp_path):
    suggest(corpus, out=tmp_path / "review.xlsx")
    accepted = accept_all(tmp_path / "review.xlsx")
    export = dspace.export(tmp_path / "export.csv")
    for number in UNLABELLED:
        dspace.items[number] += [
            *(("dc.subject", tag, f"typed under {tag}") for tag in (None, "en", "en_US")),
            ("dc.subject.lcsh", "en", "Rivers||Lakes::sh85::600"),
        ]
    before = {number: dspace.subjects(number) for number in dspace.items}
    out = tmp_path / "dspace.csv"
    invoke("suggest", corpus, "--accepted", tmp_path / "review.xlsx", "--format", "dspace",
           "--items", export, "--out", out)  # fmt: skip
    dspace.batch_edit(out)
    after = {number: dspace.subjects(number) for number in dspace.items}
    assert after == {n: before[n] + accepted.get(name(n), []) for n in dspace.items}

    sheet = sheet_of(tmp_path / "more.csv", (name(60), '=1+1, "odd"'), (name(60), "é"))
    suggest(corpus, accepted=sheet, items=export, out=out)
    dspace.batch_edit(out)
    assert dspace.subjects(60) == [*after[60], '=1+1, "odd"', "é"]
    assert ',"||=1+1' in out.read_text("utf-8")
    dspace.export(export)
    assert suggest(corpus, accepted=sheet, items=export, out=out).files == ()


@pytest.mark.parametrize("is_source", [False, True])
def test_dspaces_own_export_gives_the_uuids(is_source, corpus, run, dspace, tmp_path):
    export = dspace.export(corpus / "saved" / "export.csv" if is_source else tmp_path / "a.csv")
    data = corpus if is_source else export
    if is_source:
        crawl_and_build(corpus)
    assert suggest(data, out=tmp_path / "a.xlsx", model=run).records == len(UNLABELLED)
    accept_all(tmp_path / "a.xlsx")
    dspace.batch_edit(*suggest(data, accepted=tmp_path / "a.xlsx", out=tmp_path / "b.csv").files)
    assert [set(dspace.subjects(n)) for n in UNLABELLED] == [set(topics(n)) for n in UNLABELLED]
    other = new_corpus(tmp_path / "other")
    (other / "saved").mkdir()
    dspace.export(other / "saved" / "export.csv")
    assert crawl_and_build(other).stats.documents == LABELLED


def test_accepted_keyphrases_make_a_plain_table_without_dspace(corpus, tmp_path):
    lines = (name(60), "silt"), (name(61), "=peat"), (name(60), "Silt"), (name(60), "clay")
    sheet, out = sheet_of(tmp_path / "a.csv", *lines), tmp_path / "b.csv"
    invoke("suggest", corpus, "--accepted", sheet, "--format", "table", "--out", out)
    written = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    found = {line["document"]: line["accepted"] for line in written}
    assert found == {name(60): "silt | clay", name(61): "'=peat"}


def test_many_items_make_several_files(corpus, dspace, tmp_path, monkeypatch):
    monkeypatch.setattr(batch_edit, "ITEMS_PER_FILE", 2)
    export, out = dspace.export(tmp_path / "export.csv"), tmp_path / "out" / "edit.csv"
    for numbers, files in ((UNLABELLED[:5], 3), (UNLABELLED[:3], 2)):
        sheet = sheet_of(tmp_path / "a.csv", *((name(n), "silt") for n in numbers))
        result = suggest(corpus, accepted=sheet, items=export, out=out)
        assert (len(result.files), set(result.files)) == (files, set(out.parent.glob("*.csv")))
        ids = [row["id"] for p in result.files for row in csv.DictReader(p.read_text().split())]
        assert ids == list(map(uuid_of, numbers))


@pytest.mark.parametrize(
    ("line", "has_export", "error"),
    [
        ((name(60), "silt"), False, "needs each item's UUID.*site:20.500.1/60.*\n.*--items"),
        ((name(60), "silt||clay"), True, "would cut 'silt||clay' \\(line 2\\)"),
        ((name(60), "std::vector"), True, "would cut 'std::vector'"),
        (("other:1", "silt"), True, "line 2: .* has no record other:1"),
    ],
)
def test_what_dspace_could_not_take_is_refused(line, has_export, error, corpus, dspace, tmp_path):
    exports = [dspace.export(tmp_path / "export.csv")] * has_export
    sheet = sheet_of(tmp_path / "a.csv", line)
    with pytest.raises(UsageError, match=error):
        suggest(corpus, accepted=sheet, items=exports, out=tmp_path / "b.csv")
    assert not (tmp_path / "b.csv").exists()


def test_suggestions_that_come_back_are_no_keyphrases(corpus, dspace, tmp_path):
    own = ["spring floods", "meltwater"]
    accepted = [(name(n), phrase) for n in (60, 61, 62) for phrase in (*topics(n), "Mud; Sand")]
    sheet, export = sheet_of(tmp_path / "a.csv", *accepted), dspace.export(tmp_path / "export.csv")
    [edit] = suggest(corpus, accepted=sheet, items=export, out=tmp_path / "b.csv").files
    dspace.batch_edit(edit)
    dspace.items[61] += (("dc.subject", "en", phrase) for phrase in own)  # the author's, later
    dspace.items[162] = dspace.items.pop(62)  # moved
    dspace.items[162][2] = ("dc.identifier.uri", None, "hdl:20.500.1/162")
    dspace.items[63] += (
        ("dc.subject", "en", t.upper()) for t in topics(63)
    )  # typed from the sheet
    dspace.items[64] += (("dc.subject", "en", t) for t in (topics(64)[0], *own))  # a good guess
    before = keyphrases_in(corpus)
    harvest(corpus, dspace)
    assert keyphrases_in(corpus) == before | {name(61): own, name(64): [topics(64)[0], *own]}
    assert drops(corpus)[name(60)] == ("no_keyphrases", "without what `suggest` gave it")
    suggest(corpus, out=tmp_path / "a.jsonl", model=next(corpus.glob(".cache/suggest/*")))
    assert list(json_lines(tmp_path / "a.jsonl")) == [name(65)]

    other = new_corpus(tmp_path / "other")  # which knows them by their language tag
    harvest(other, dspace, DSpace.dim)
    assert keyphrases_in(other)[name(61)] == own
    assert drops(other)[name(60)][1].startswith("cleaning removed all its subjects, such as")


def test_a_copy_of_the_text_keeps_its_authors_keyphrases(corpus, dspace, tmp_path):
    dspace.items[200] = [*dspace.items[0][:2], ("dc.identifier.uri", None, "hdl:20.500.1/200")]
    harvest(corpus, dspace)
    before = keyphrases_in(corpus)
    suggest(corpus, out=tmp_path / "a.jsonl")
    assert set(json_lines(tmp_path / "a.jsonl")[name(200)]["keyphrases"]) == set(before[name(0)])
    crawl_and_build(corpus)
    assert keyphrases_in(corpus) == before


def test_no_output_gives_keyphrases_as_a_source_or_as_corrections(corpus, dspace, tmp_path):
    other = make_corpus(tmp_path / "other", {"kind": "files", "path": "saved", "min_keyphrases": 1})
    outputs = [tmp_path / f"review.{ending}" for ending in ("xlsx", "csv", "jsonl")]
    for out in outputs:
        suggest(corpus, out=out)
    accept_all(outputs[0])
    export = dspace.export(tmp_path / "export.csv")
    outputs += suggest(corpus, accepted=outputs[0], items=export, out=tmp_path / "edit.csv").files
    outputs += suggest(corpus, accepted=outputs[0], format="table", out=tmp_path / "list.csv").files
    (other / "saved").mkdir()
    for out in outputs:
        shutil.copy(out, other / "saved")
    assert harvest(other, dspace).stats.documents == LABELLED
    for out in outputs:
        change_settings(other, build={"corrections": str(out)})
        with pytest.raises(UsageError, match="needs the column `id`"):
            crawl_and_build(other)
    with pytest.raises(UsageError, match="was changed after"):
        suggest(corpus, out=outputs[0])


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"out": "a.txt"}, "--out must end in .csv or .xlsx or .jsonl"),
        ({"min_confidence": 30}, "from 0 to 1"),
        ({"format": "dspace"}, "--format needs --accepted"),
        ({"accepted": "a.xlsx", "top": 3}, "--top has no use with --accepted"),
        ({"accepted": "a.xlsx", "format": "eprints"}, "Unknown format 'eprints'"),
        ({"model": "tfidf"}, "gives no confidences"),
        ({"vocabulary": "missing.ttl"}, "cannot be read"),
    ],
)
def test_wrong_options_are_refused(options, error, first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=error):
        suggest(first[0], **{"out": "out.csv"} | options)


@pytest.mark.parametrize(
    ("header", "error"),
    [("abstract", "no rows with keyphrases.*\n.*--model"), ("year", "No record has a text")],
)
def test_a_table_that_cannot_be_served_is_refused(header, error, tmp_path):
    (tmp_path / "a.csv").write_text(table(["title", header], [["A survey", abstract(1)]]))
    with pytest.raises(UsageError, match=error):
        suggest(tmp_path / "a.csv", out=tmp_path / "a.xlsx")
