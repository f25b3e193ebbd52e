"""True labels for subjects: exports that keep the authors' keywords apart from index terms."""

import csv
import gzip
import io
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from harness.papyrus_pages import DATA

_BIBTEX_FIELD = re.compile(r"^([\w-]+) ?= ?\{+(.*?)\}+,$", re.MULTILINE | re.DOTALL)
_TAGGED_FIELD = re.compile(r"^([A-Z]{2,4}) *[- ] ?(.*(?:\n .*)*)", re.MULTILINE)


class Marked(NamedTuple):
    title: str
    abstract: str
    authors: list[str]  # their keywords
    indexes: list[list[str]]  # the terms of each vocabulary


def marked_lists(pubmed: Path, data: Path = DATA) -> dict[str, list[Marked]]:
    """By database, the records that have an abstract and either kind of term."""
    files = {}
    for archive in ("marked", "files"):
        with tarfile.open(data / "exports" / f"{archive}.tar.xz") as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                text = tar.extractfile(member).read().decode("utf-8-sig", "replace")
                files[f"{archive}/{Path(member.name).name}"] = text.replace("\r\n", "\n")
    found = {
        "scopus": [
            *_bibtex(files["marked/scopus.bib"], "author_keywords", "keywords"),
            *_table(files["files/scopus.csv"], "Title", "Index Keywords"),
        ],
        "wos": [
            *_bibtex(files["marked/wos.bib"], "keywords", "keywords-plus"),
            *_web_of_science(files["files/wos-plain.txt"]),
        ],
        "ieee": [
            record
            for name in ("marked/ieee_1.csv", "marked/ieee_3.csv", "marked/ieee_4.csv")
            for record in _table(
                files[name], "Document Title", "IEEE Terms", "INSPEC Controlled Terms"
            )
        ],
        "pubmed": [*_pubmed(pubmed), *_medline(files["files/medline.txt"])],
    }
    return {
        name: list({one.title: one for one in records if _is_usable(one)}.values())
        for name, records in found.items()
    }


def _is_usable(record: Marked) -> bool:
    return len(record.abstract) > 200 and bool(record.authors or any(record.indexes))


def _items(cell: str | None) -> list[str]:
    return [" ".join(item.split()) for item in (cell or "").split(";") if item.strip()]


def _bibtex(text: str, authors: str, index: str) -> Iterator[Marked]:
    for entry in text.split("\n@"):
        fields = {
            key.lower(): " ".join(value.split()) for key, value in _BIBTEX_FIELD.findall(entry)
        }
        # Scopus puts a comma between one vocabulary's terms and the next one's.
        terms = _items(re.sub(r", (?![^(]*\))", ";", fields.get(index, "")))
        title, abstract = fields.get("title", ""), fields.get("abstract", "")
        yield Marked(title, abstract, _items(fields.get(authors)), [terms])


def _table(text: str, title: str, *indexes: str) -> Iterator[Marked]:
    for row in csv.DictReader(io.StringIO(text)):
        terms = [_items(row[name]) for name in indexes]
        yield Marked(row[title], row["Abstract"], _items(row["Author Keywords"]), terms)


def _web_of_science(text: str) -> Iterator[Marked]:
    for entry in text.split("\nER\n"):
        fields = {tag: " ".join(value.split()) for tag, value in _TAGGED_FIELD.findall(entry)}
        title, abstract = fields.get("TI", ""), fields.get("AB", "")
        yield Marked(title, abstract, _items(fields.get("DE")), [_items(fields.get("ID"))])


def _medline(text: str) -> Iterator[Marked]:
    for entry in text.split("\n\n"):
        fields = defaultdict(list)
        for tag, value in _TAGGED_FIELD.findall(entry):
            fields[tag].append(" ".join(value.split()).lstrip("*"))
        headings = [heading.partition("/")[0] for heading in fields["MH"]]
        authors = fields["OT"] if fields["OTO"] == ["NOTNLM"] else []
        yield Marked("".join(fields["TI"]), "".join(fields["AB"]), authors, [headings])


def _pubmed(path: Path) -> Iterator[Marked]:
    """Every record that MEDLINE has indexed, and one in forty of the many that it has not yet."""
    with gzip.open(path) as file:
        for number, (_, article) in enumerate(etree.iterparse(file, tag="MedlineCitation")):
            title, abstract, authors, headings = (
                [" ".join("".join(found.itertext()).split()) for found in article.iterfind(fields)]
                for fields in (
                    "Article/ArticleTitle",
                    "Article/Abstract/AbstractText",
                    "KeywordList[@Owner='NOTNLM']/Keyword",
                    "MeshHeadingList/MeshHeading/DescriptorName",
                )
            )
            if abstract and (headings or (authors and number % 40 == 0)):
                keywords = list(filter(None, authors))
                yield Marked(" ".join(title), " ".join(abstract), keywords, [headings])
            article.clear()
