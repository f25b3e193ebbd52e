import json

import bibtexparser
import mlcroissant
import pytest

from harness.items import rows
from kpcorpus import UsageError
from kpcorpus.builders.sharing.card import croissant
from kpcorpus.config.settings import DatasetSettings
from kpcorpus.config.validation import validated
from kpcorpus.corpus import Corpus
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


def test_authors_and_a_doi_are_cited(built_corpus, tmp_path):
    names = [
        "Núñez,  Ana",
        "Example Lab",
        "University of Ys, Library",
        "R&D and} \\x```",
        "Li, Wei",
    ]
    about = validated({"authors": names, "doi": "https://doi.org/10.5555/A_b"}, DatasetSettings)
    settings = Corpus.open(built_corpus).settings.model_copy(update={"dataset": about})
    text = croissant(Dataset.open(built_corpus).stats, settings)
    (tmp_path / "croissant.json").write_text(text, "utf-8")
    metadata = mlcroissant.Dataset(tmp_path / "croissant.json").metadata
    assert [(type(one).__name__, one.name) for one in metadata.creators[:2]] == [
        ("Person", "Núñez, Ana"),
        ("Organization", "Example Lab"),
    ]
    assert json.loads(text)["identifier"] == "https://doi.org/10.5555/a_b"
    people = [bibtexparser.middlewares.SeparateCoAuthors()]
    [entry] = bibtexparser.parse_string(metadata.cite_as, append_middleware=people).entries
    assert entry["doi"] == "10.5555/a_b"
    assert entry["author"] == [
        *("Núñez, Ana", "{Example Lab}", "{University of Ys, Library}"),
        *(r"{R\&D and x}", "Li, Wei"),
    ]


@pytest.mark.parametrize("wrong", [{"doi": "to come"}, {"authors": ["Lab", " "]}])
def test_a_citation_that_would_be_wrong_is_refused(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        validated(wrong, DatasetSettings)
