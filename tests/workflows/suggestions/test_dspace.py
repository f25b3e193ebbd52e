"""Finding an item's UUID."""

import pytest

from harness.dspace import uuid_of
from harness.exports import table
from kpcorpus.builders.cleaning.documents import Row
from kpcorpus.errors import UsageError
from kpcorpus.workflows.suggestions.dspace import Catalogue
from kpcorpus.workflows.suggestions.records import Item

UNREGISTERED = "http://hdl.handle.net/123456789/2"
EXPORT = [
    [uuid_of(1), "Peat", "http://hdl.handle.net/1866/1||https://doi.org/10.5555/1"],
    [uuid_of(2), "Silt", UNREGISTERED],
    [uuid_of(3), "Dams", "http://hdl.handle.net/1866/3"],
    [uuid_of(4), "Dams, revised", "http://hdl.handle.net/1866/3"],
]


@pytest.mark.parametrize(
    ("url", "identifier", "title", "number"),
    [
        ("https://repo.example/handle/1866/1", "", "An old title", 1),
        (UNREGISTERED, "", "SILT", 2),
        (UNREGISTERED, "", "Another repository's item", None),
        ("https://repo.example/handle/1866/3", "", "Dams", 3),
        (f"https://repo.example/items/{uuid_of(7)}", "", "Otters", 7),
        (None, uuid_of(8).upper(), "Otters", 8),
        (None, f"oai:pure.example:{uuid_of(8)}", "Otters", None),
    ],
)
def test_an_item_is_found_only_for_certain(url, identifier, title, number, tmp_path):
    (tmp_path / "a.csv").write_text(table(["id", "dc.title[en]", "dc.identifier.uri[]"], EXPORT))
    item = Item(
        "a:1", url, None, (identifier,), (Row("en", title, "", ()),), frozenset(), (), False
    )
    found = Catalogue.read([tmp_path / "a.csv"]).find(item)
    assert (found and found.uuid) == (number and uuid_of(number))


@pytest.mark.parametrize(("title", "number"), [("Peat", 1), ("A paper that cites it", None)])
def test_an_item_without_a_handle_is_found_by_its_doi_and_title(title, number, tmp_path):
    lines = [[uuid_of(1), "Peat", "http://hdl.handle.net/1866/1", "doi:10.5555/AB"]]
    header = ["id", "dc.title", "dc.identifier.uri", "dc.identifier.doi"]
    (tmp_path / "a.csv").write_text(table(header, lines))
    rows = (Row("en", title, "", ()),)
    item = Item("a:1", "https://db.example/1", None, (), rows, frozenset(), (), False, "10.5555/ab")
    found = Catalogue.read([tmp_path / "a.csv"]).find(item)
    assert (found and found.uuid) == (number and uuid_of(number))


def test_an_export_of_dspace_5_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("id,collection,dc.title\n17,1866/2,Peat\n")
    with pytest.raises(UsageError, match="line 2 has no UUID under `id`"):
        Catalogue.read([tmp_path / "a.csv"])
