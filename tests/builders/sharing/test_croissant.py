import mlcroissant

from harness.items import rows
from kpcorpus.dataset.schema import Dataset


def decoded(value):
    if isinstance(value, list):
        return list(map(decoded, value))
    return value.decode() if isinstance(value, bytes) else value


def test_mlcroissant_validates_it_and_loads_the_rows(built_corpus):
    dataset = mlcroissant.Dataset(built_corpus / "dataset" / "croissant.json")
    metadata, stats = dataset.metadata, Dataset.open(built_corpus).stats
    assert not metadata.issues.errors
    assert not metadata.issues.warnings
    assert metadata.license == ["https://creativecommons.org/licenses/by/4.0/"]
    assert [record_set.id for record_set in metadata.record_sets] == list(stats.configs)
    loaded = {
        record["joined/id"].decode(): {
            name.removeprefix("joined/"): decoded(value) for name, value in record.items()
        }
        for record in dataset.records("joined")
    }
    assert loaded == {row["id"]: row for row in rows(built_corpus, "joined")}
    assert stats.version in metadata.cite_as
    assert metadata.cite_as in (built_corpus / "dataset" / "README.md").read_text("utf-8")
