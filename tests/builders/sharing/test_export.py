import csv
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.command import kpcorpus
from kpcorpus import UsageError
from kpcorpus.builders import export
from kpcorpus.dataset.reader import read_data
from kpcorpus.dataset.schema import SCHEMA, Dataset, columns_of

ROW = {
    "id": "7",
    "title": 'Beaver dams: a "long-term" study',
    "abstract": "Dams slow rivers [SEP], and the UN\tsays so.\nSalt; water.",
    "keyphrases": ["beaver dam", "United Nations", "salt; water", "silt , clay"],
    "variants": [["beaver dam"], ["United Nations", "UN"], ["salt; water"], ["silt , clay"]],
    "language": "en",
    "document": "site:123/45",
    "date": "2019-07-01",
    "authors": ["Author, Made-up"],
}


def exported(folder, format, row=ROW):
    source = folder / "given.jsonl"
    source.write_text(json.dumps(row))
    return export(source, format=format, out=folder / "out").files[0]


def only_line(file):
    return json.loads(file.path.read_bytes())


@pytest.mark.parametrize("config", ["multilingual", "joined"])
def test_jsonl_holds_every_column_of_every_split(built_corpus, tmp_path, config):
    result = export(built_corpus, format="jsonl", out=tmp_path, config=config)
    splits = Dataset.open(built_corpus).stats.configs[config]
    assert {file.path.name: file.rows for file in result.files} == {
        f"{split}.jsonl": one.rows for split, one in splits.items()
    }
    for split in splits:
        built = read_data(built_corpus, config=config, split=split).examples
        back = read_data(tmp_path, split=split).examples
        assert (back, [one.prmu for one in back]) == (built, [one.prmu for one in built])


@pytest.mark.parametrize("format", ["kptimes", "papyrus-tsv"])
def test_round_trip_keeps_all_that_a_score_depends_on(built_corpus, tmp_path, format):
    export(built_corpus, format=format, out=tmp_path)
    for split in ("train", "validation", "test"):
        back = read_data(tmp_path, split=split)
        assert back.fingerprint == read_data(built_corpus, split=split).fingerprint


TEXTS = st.text(alphabet="aé ,;\"'\t\n\\=[]河\u2028\x85", max_size=12)


@pytest.mark.parametrize("format", ["jsonl", "kptimes", "papyrus-tsv"])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(title=TEXTS, abstract=TEXTS, phrases=st.lists(TEXTS.map(str.strip).filter(bool), max_size=3))
def test_awkward_text_comes_back_or_is_counted(tmp_path, format, title, abstract, phrases):
    row = {"id": "a", "title": title, "abstract": abstract, "keyphrases": phrases}
    file = exported(tmp_path, format, row)
    (original,), (back,) = (
        read_data(path).examples for path in (tmp_path / "given.jsonl", file.path)
    )
    assert (back.title, back.abstract, back.language_assumed) == (title, abstract, True)
    pairs = zip(original.keyphrases, back.keyphrases, strict=True)
    assert sum(before != after for before, after in pairs) == file.altered_keyphrases


def test_kptimes_has_the_published_fields(tmp_path):
    line = only_line(exported(tmp_path, "kptimes"))
    assert line["keyword"] == ROW["variants"]
    assert (line["date"], line["author"], line["headline"]) == ("2019/07/01", "Author, Made-up", "")


def test_papyrus_tsv_has_the_published_columns(tmp_path):
    file = exported(tmp_path, "papyrus-tsv")
    with file.path.open(newline="", encoding="utf-8") as lines:
        header, cells = csv.reader(lines, delimiter="\t")
    label = "beaver dam , United Nations , salt; water , silt, clay"
    assert header == ["", "title", "sentences", "label", "language", "index", "id"]
    assert cells == ["0", ROW["title"], ROW["abstract"], label, "en", "45", "7"]
    assert file.altered_keyphrases == 1


def test_kpeval_has_one_title_separator_and_words_set_apart(tmp_path):
    file = exported(tmp_path, "kpeval")
    assert only_line(file) == {
        "id": "7",
        "source": 'Beaver dams : a " long-term " study [sep] '
        "Dams slow rivers [ SEP ] , and the UN says so . Salt ; water .",
        "target": "beaver dam ; United Nations ; salt, water ; silt , clay",
        "predictions": "",
    }
    assert file.altered_keyphrases == 1


def test_bio_tags_the_present_keyphrases(tmp_path):
    line = only_line(exported(tmp_path, "bio"))
    tagged = list(zip(line["document"], line["doc_bio_tags"], strict=True))
    assert tagged[:4] == [("Beaver", "B"), ("dams", "I"), (":", "O"), ("a", "O")]
    assert [pair for pair in tagged[4:] if pair[1] != "O"] == [
        ("UN", "B"),
        ("Salt", "B"),
        (";", "I"),
        ("water", "I"),
    ]
    assert line["extractive_keyphrases"] == ["beaver dam", "United Nations", "salt; water"]
    assert line["abstractive_keyphrases"] == ["silt , clay"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "kptime"}, "Did you mean 'kptimes'"),
        ({"split": "dev"}, "Unknown split 'dev'"),
        ({"config": "de"}, "Unknown config 'de'"),
        ({"out": "rows.parquet"}, r"End --out in \.jsonl"),
        ({"out": "dataset/fr"}, "a corpus's own files"),
        ({"out": "corpus.toml"}, "a corpus's own files"),
        ({"out": "raw/ledger.sqlite"}, "a corpus's own files"),
    ],
)
def test_wrong_calls_write_nothing(small_corpus, options, message):
    before = set(small_corpus.rglob("*"))
    options = {"format": "jsonl", **options, "out": small_corpus / options.get("out", "out")}
    with pytest.raises(UsageError, match=message):
        export(small_corpus, **options)
    assert set(small_corpus.rglob("*")) == before


@pytest.mark.parametrize("format", ["jsonl", "kptimes", "papyrus-tsv", "kpeval", "bio"])
def test_a_built_dataset_gives_the_bytes_that_its_shard_gives(small_corpus, tmp_path, format):
    [shard] = Dataset.open(small_corpus).shards("joined", "test")
    rows = pq.read_table(shard).to_pylist()
    rows[0] |= {"title": None, "abstract": 'a\x85 "b"\u2028\x1f\\ \u2029é', "captured_at": None}
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), shard)
    options = {"format": format, "config": "joined", "split": "test"}
    [by_column] = export(small_corpus, out=tmp_path / "a.txt", **options).files
    [by_row] = export(shard, out=tmp_path / "b.txt", **options).files
    assert (by_column.path.read_bytes(), by_column.rows) == (by_row.path.read_bytes(), len(rows))


def test_a_dataset_of_format_2_is_exported_with_its_own_columns(tmp_path):
    released = Path(__file__).parents[2] / "released" / "format-2"
    [file] = export(released, format="jsonl", out=tmp_path, split="test").files
    first = json.loads(file.path.read_bytes().splitlines()[0])
    assert list(first) == [column.name for column in columns_of(2)]


def test_the_input_is_never_overwritten(tmp_path):
    source = tmp_path / "rows.jsonl"
    source.write_text(json.dumps(ROW))
    with pytest.raises(UsageError, match="among the files being read"):
        export(source, format="bio", out=tmp_path)


def test_command_warns_when_one_file_mixes_splits(built_corpus, tmp_path):
    out = tmp_path / "fr.tsv"
    done = kpcorpus(
        "export", built_corpus, "--format", "papyrus-tsv", "--config", "fr", "--out", out
    )
    assert done.stdout == f"Wrote 40 rows of fr to {out}\n"
    assert "mixes train, validation, test" in done.stderr
    assert len(read_data(out).examples) == 40
