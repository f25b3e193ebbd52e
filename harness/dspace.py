"""A stand-in for DSpace: made-up items, their OAI-PMH records, and its metadata export and import.

The import follows what MetadataImport.java and DSpaceCSV.java do to an existing item.
"""

import csv
import random
import socket
import uuid
from contextlib import contextmanager
from xml.sax.saxutils import escape, quoteattr

from openpyxl import load_workbook

from harness.oai_records import dc
from harness.oai_server import Repository, Stored
from harness.server import serve

TOPICS = ("beaver dams", "glacial silt", "heron colonies", "tidal marshes", "willow roots",
          "otter holts", "peat bogs", "salmon ladders")  # fmt: skip
_WORDS = "the river was measured with care while their water slowly changed through each winter"


def topics(number):
    return random.Random(number).sample(TOPICS, 2)


def abstract(number):
    filler = " ".join(random.Random(number).choices(_WORDS.split(), k=25))
    first, second = topics(number)
    return f"Here {filler}, so we follow the {first} and also the {second} in valley {number}."


def uuid_of(number):
    return str(uuid.UUID(int=random.Random(number).getrandbits(128)))


class DSpace:
    """Items 0 to `labelled` - 1 have keywords. A value is a field, a language tag and a text."""

    def __init__(self, labelled, unlabelled, url="http://127.0.0.1:9"):
        self.items = {
            number: [
                ("dc.title", None, f"Survey {number}"),
                ("dc.description.abstract", "en", abstract(number)),
                ("dc.identifier.uri", None, f"{url}/handle/20.500.1/{number}"),
                *(("dc.subject", "en", topic) for topic in topics(number) if number < labelled),
            ]
            for number in range(labelled + unlabelled)
        }

    def subjects(self, number):
        return [text for field, _, text in self.items[number] if field.startswith("dc.subject")]

    def oai_dc(self, number):
        """It has neither qualifiers nor language tags."""
        fields = {}
        for field, _, text in self.items[number]:
            fields.setdefault(field.split(".")[1], []).append(text)
        return dc(**fields)

    def dim(self, number):
        fields = []
        for field, language, text in self.items[number]:
            given = zip(("mdschema", "element", "qualifier"), field.split("."), strict=False)
            attributes = [*given, *[("lang", language)] * bool(language)]
            written = " ".join(f"{name}={quoteattr(value)}" for name, value in attributes)
            fields.append(f"<field {written}>{escape(text)}</field>")
        return f'<dim xmlns="http://www.dspace.org/xmlns/dspace/dim">{"".join(fields)}</dim>'

    def export(self, path):
        rows = []
        for number, values in self.items.items():
            cells = {"id": [uuid_of(number)], "collection": ["20.500.1/9000"]}
            for field, language, text in values:
                cells.setdefault(f"{field}[{language}]" if language else field, []).append(text)
            rows.append({name: "||".join(texts) for name, texts in cells.items()})
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(name for r in rows for name in r)))
            writer.writeheader()
            writer.writerows(rows)
        return path

    def batch_edit(self, path):
        """A cell takes the place of all values of its field and language, even if it is empty."""
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        assert header[0] == "id"
        numbers = {uuid_of(number): number for number in self.items}
        for name, *cells in rows:
            values = self.items[numbers[name]]
            for column, cell in zip(header[1:], cells, strict=True):
                field, bracket, language = column.removesuffix("]").partition("[")
                assert field == "dc.subject", "the registry has no such field"
                assert len(language) <= 24
                own = (field, language if bracket else None)
                values[:] = [value for value in values if value[:2] != own]
                values += ((*own, text.split("::")[0]) for text in cell.split("||") if text)


@contextmanager
def serve_dspace(labelled, unlabelled):
    """Give the repository and its address, on loopback. Its items' addresses lead there too."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    dspace = DSpace(labelled, unlabelled, f"http://127.0.0.1:{port}")
    records = {f"oai:x:20.500.1/{n}": Stored(dspace.oai_dc(n)) for n in dspace.items}
    with serve(Repository(records, page_size=100), port) as site:
        yield dspace, site.url


def accept_all(path):
    """Fill in a workbook of suggestions, and give the keyphrases of each document."""
    book, accepted = load_workbook(path), {}
    header, *lines = book.active.rows
    for line in (dict(zip([cell.value for cell in header], row, strict=True)) for row in lines):
        if line["keyphrase"].value:
            line["accept"].value = "yes"
            accepted.setdefault(line["document"].value, []).append(line["keyphrase"].value)
    book.save(path)
    return accepted
