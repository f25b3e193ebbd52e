"""Single files of DATA. Every row here is made up."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data_files import write_lines
from kpcorpus import UsageError, tables
from kpcorpus.dataset import data_files
from kpcorpus.dataset.reader import list_splits, read_data

ROW = {"id": "a", "title": "Été", "abstract": "Les castors.", "keyphrases": ["castor", "a, b"]}
LINE = json.dumps(ROW, ensure_ascii=False)
CELLS = 'a;Été;Les castors.;"'
TSV = (
    "\ttitle\tsentences\tlabel\tlanguage\tindex\n"
    '0\tDams\t"Two\nlines, ""quoted"""\tdam , Smith, John\ten\t17.0\n'
    "1\tDams\tDeux lignes\tbarrage\tfr\t17.0\n"
    "2\tSilt\tSilt settles\tsilt\ten\t18.0\n"
)


def only(path, **options):
    (example,) = read_data(path, **options).examples
    return example


@pytest.mark.parametrize(
    ("columns", "identifier", "variants"),
    [
        ({"keyword": "dams; Smith, John;"}, "0", (("dams",), ("Smith, John",))),  # KP20k
        ({"id": 7, "keywords": "dams;Smith, John"}, "7", (("dams",), ("Smith, John",))),
        (
            {"id": "ny1", "keyword": "UN,United Nations;Oil"},
            "ny1",
            (("UN", "United Nations"), ("Oil",)),
        ),
        ({"id": "ny1", "keyword": [["UN", "U.N."], ["Oil"]]}, "ny1", (("UN", "U.N."), ("Oil",))),
        ({"id": "x", "keyphrases": ["UN"], "variants": [["UN", "U.N."]]}, "x", (("UN", "U.N."),)),
    ],
)
def test_the_fields_ways_of_writing_keyphrases(tmp_path, columns, identifier, variants):
    example = only(write_lines(tmp_path / "data.jsonl", [{"abstract": "Text"} | columns]))
    assert (example.id, example.variants) == (identifier, variants)
    assert example.keyphrases == tuple(forms[0] for forms in variants)


@pytest.mark.parametrize(
    "table",
    [
        TSV,
        TSV.replace(".0", ",0").replace(" , ", "\xa0,\xa0"),
        TSV.replace("\tfr\t17.0", "\t fr \t17"),
    ],
    ids=["as published", "from a French spreadsheet", "with a typed row"],
)
def test_papyrus_tsv(tmp_path, table):
    (tmp_path / "dev.tsv").write_text(table, "utf-8")
    examples = read_data(tmp_path / "dev.tsv").examples
    assert [example.id for example in examples] == ["17:en", "17:fr", "18"]
    assert examples[0].abstract == 'Two\nlines, "quoted"'
    assert examples[0].keyphrases == ("dam", "Smith, John")
    assert examples[1].keyphrase_languages == ("fr",)


def test_the_published_papyrus_file(real_data):
    examples = read_data(real_data / "papyrus" / "papyrus_f-dev.tsv.xz").examples
    assert (len(examples), {example.language for example in examples}) == (1488, {"fr"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.jsonl", LINE.encode("utf-8-sig")),
        ("notepad.jsonl", LINE.encode("cp1252")),
        ("powershell.jsonl", f"{LINE}\r\n".encode("utf-16")),
        ("blank-lines.json", f"\n{LINE}\r\n \n".encode()),
        ("packed.JSONL.gz", gzip.compress(LINE.encode(), mtime=0)),
        ("array.json", json.dumps([ROW], indent=2).encode()),
        (
            "excel.csv",
            f'My set;\n\nID;Title;Abstract;Keywords\n{CELLS}castor; a, b"'.encode("utf-16"),
        ),
        ("pandas.txt", f"id;title;abstract;keyphrases\n{CELLS}['castor', 'a, b']\"".encode()),
        ("numpy.csv", f"id;title;abstract;keyphrases\n{CELLS}['castor'\n 'a, b']\"".encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_how_a_file_was_saved_changes_nothing(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert only(tmp_path / name) == only(write_lines(tmp_path / "clean.jsonl", [ROW]))


def test_the_fingerprint_follows_the_content_and_not_the_format(tmp_path):
    pq.write_table(pa.Table.from_pylist([ROW]), tmp_path / "data.parquet")
    parquet = read_data(tmp_path / "data.parquet").fingerprint

    def of(**changes):
        return read_data(write_lines(tmp_path / "data.jsonl", [ROW | changes])).fingerprint

    assert parquet == of() == of(url="https://repo.example")
    assert parquet not in {of(title=""), of(keyphrases=["castor"]), of(language="fr"), of(id="b")}


@pytest.mark.parametrize(
    ("stated", "option", "language", "assumed"),
    [
        (None, None, "en", True),
        (None, "FR", "fr", False),
        ("pt-BR", "fr", "pt", False),
        ("eng", None, "en", False),
        ("und", None, "und", False),
        ("mul", None, "mul", False),
    ],
)
def test_language(tmp_path, stated, option, language, assumed):
    path = write_lines(tmp_path / "data.jsonl", [ROW | {"language": stated}])
    example = only(path, language=option)
    assert (example.language, example.language_assumed) == (language, assumed)


def test_a_file_has_no_splits(tmp_path):
    path = write_lines(tmp_path / "data.jsonl", [ROW])
    assert list_splits(path) == ()
    assert only(path, config="fr", split="train", limit=1).id == "a"


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (b'{"id": "b", ', "line 2 is broken"),
        (b"[]", "line 2 is broken"),
        (LINE.encode(), "line 2: the id 'a' is repeated"),
        (LINE.encode("cp1252"), "line 2 has bytes that are not in the encoding"),
        (b'{"id": "b", "keyphrases": []}', "line 2: the column `abstract` is missing"),
        (b'{"id": "b", "abstract": ""}', "line 2: the column `keyphrases`"),
        (b'{"abstract": "", "keyphrases": []}', "line 2: the column `id` is missing"),
        (b'{"id": 2, "abstract": "", "keyphrases": "a, b"}', "line 2: .* must be a list"),
        (b'{"id": 2, "abstract": "", "keyphrases": [3]}', r"line 2: .*keyphrases\[0\]"),
        (b'{"id": 2, "abstract": "", "keyphrases": [], "variants": [["a"]]}', "one entry for each"),
        (b'{"id": 2, "abstract": "", "keyphrases": [], "language": "French"}', "not an ISO 639"),
    ],
)
def test_a_bad_row_is_named(tmp_path, second, message):
    (tmp_path / "data.jsonl").write_bytes(LINE.encode("utf-8-sig") + b"\n" + second)
    with pytest.raises(UsageError, match=message):
        read_data(tmp_path / "data.jsonl")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data.tsv", "title\tsentences\nA\tB\n", "lacks the column `label`"),
        ("data.tsv", TSV + "3\tshort\n", "line 6 has 2 columns"),
        ("data.tsv", TSV + "a note\t\t\t\t\t\n", "line 6: the column `id` is missing"),
        ("data.parquet", "PAR1 text", "cannot be read as Parquet"),
        ("data.jsonl.gz", "text", "is damaged"),
        ("data.csv", "Name;Text\nA;B\n", "`abstract` is missing. Its columns are: Name, Text"),
        ("data.jsonl", "\n", "has no rows"),
        ("data.jsonl", "x" * 1001, "longer than 1,000 characters"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(tables, "MAX_LINE_CHARACTERS", 1000)
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(UsageError, match=message):
        read_data(tmp_path / name)


@settings(max_examples=150)
@given(
    st.sampled_from([("a.jsonl", LINE), ("a.tsv", TSV)]), st.integers(0, 150), st.binary(max_size=4)
)
def test_a_mutated_file_gives_rows_or_a_message(tmp_path_factory, sample, at, noise):
    path, content = tmp_path_factory.getbasetemp() / sample[0], sample[1].encode()
    path.write_bytes(content[:at] + noise + content[at + 2 :])
    try:
        outcome = read_data(path).name
    except UsageError as error:
        outcome = str(error)
    assert outcome.startswith(str(path))


@pytest.mark.parametrize("column", ["keyword", "keywords", "keyphrases"])
@pytest.mark.parametrize("listed", ["a, b, c", "a|b|c", "a，b，c", "a\nb\nc\n"])
@pytest.mark.parametrize("identity", [{}, {"id": "ny1"}])
def test_a_string_with_another_separator_is_a_list(tmp_path, column, listed, identity):
    path = write_lines(tmp_path / "data.jsonl", [identity | {"abstract": "", column: listed}])
    assert read_data(path).examples[0].keyphrases == ("a", "b", "c")


@pytest.mark.parametrize(
    ("gold", "after_semicolons"),
    [
        ({"keywords": "Smith, John"}, (("Smith, John",),)),
        ({"keyword": "UN,U.N.,United Nations"}, (("UN", "U.N.", "United Nations"),)),
    ],
)
def test_a_doubtful_string_is_one_keyphrase_only_in_a_file_of_semicolons(
    tmp_path, gold, after_semicolons
):
    doubtful = {"id": "b", "abstract": ""} | gold
    with pytest.raises(UsageError, match="may be one keyphrase or several"):
        read_data(write_lines(tmp_path / "alone.jsonl", [doubtful]))
    rows = [{"id": "a", "abstract": "", "keyword": "x;y"}, doubtful]
    assert (
        read_data(write_lines(tmp_path / "data.jsonl", rows)).examples[1].variants
        == after_semicolons
    )


@pytest.mark.parametrize(("other", "expected"), [("x, y, z", ("a", "b")), ("x; y", ("a, b",))])
def test_later_rows_settle_a_doubtful_string(tmp_path, other, expected):
    (tmp_path / "data.csv").write_text(f'abstract,keywords\nOne,"a, b"\nTwo,"{other}"\n')
    assert read_data(tmp_path / "data.csv").examples[0].keyphrases == expected


def test_a_folder_prefers_other_formats_to_spreadsheets(tmp_path):
    (tmp_path / "test.csv").write_text("id,abstract,keywords\nsheet,Text,dam\n")
    assert only(tmp_path).id == "sheet"
    write_lines(tmp_path / "test.jsonl", [ROW])
    assert only(tmp_path).id == "a"


def test_commas_in_numbers_and_brackets_separate_nothing(tmp_path):
    rows = [{"abstract": "", "keyword": gold} for gold in ("1,2,3-triazole", "Riot (Jan, 6, 2021)")]
    examples = read_data(write_lines(tmp_path / "data.jsonl", rows)).examples
    assert [example.keyphrases for example in examples] == [(row["keyword"],) for row in rows]


@given(st.text(st.sampled_from('a\\"\n\r\v\f\x1c\x85\u2028\u2029é')))
def test_a_json_line_is_one_line_to_any_reader(text):
    [line] = data_files.json_line({"abstract": text}).splitlines()
    assert json.loads(line) == {"abstract": text}


def test_a_title_and_keywords_under_a_databases_headers(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "Article Title,Abstract,Author's Keywords\nDams,Text,a; b"
    )
    [example] = read_data(path).examples
    assert (example.title, example.keyphrases) == ("Dams", ("a", "b"))
