"""What a record is known by: its DOI or its database's id, else its content, never its position."""

import hashlib
import re
from typing import NamedTuple

from kpcorpus.config.sources import Columns
from kpcorpus.exports.citations import Citation
from kpcorpus.exports.layouts import Fields
from kpcorpus.text.dois import doi_in

DELETION = "deleted:"  # opens the key of PubMed's word that a record is deleted
_PMID = re.compile(r"<PMID\b[^<>]*>\s*(\d+)")
_JATS_ID = re.compile(r"""<article-id\b[^<>]*\bpub-id-type=["'](doi|pmid|pmc)["'][^<>]*>([^<]+)""")
_VERSION = re.compile(r"""<PMID\b(?:[^<>]*\bVersion=["'](\d{1,4})["'])?""")
# What stands for a missing id: R's NA, or Web of Science's CNKI:0. A table's first row may be 0.
_NO_ID = re.compile(
    r"(?:\w+:)?(?:#?n[/.]?a\.?|<na>|nan|null|none|unknown|\W+)|\w+:0+", re.IGNORECASE
)
_TELLING_TITLE_WORDS = 5  # a shorter title may be that of many papers, as "Editorial" is
_NOT_A_LETTER = re.compile(r"[\W_]+")

FILE_NAME = re.compile(r"pubmed(\d\dn\d{4})\.xml(?:\.gz)?")


class Identity(NamedTuple):
    key: str  # names the document
    record: str  # its database, a space, and what all revisions of it have in common


def identify(fields: Fields) -> Identity:
    layout = fields.layout
    written = "".join(fields.values("id")[:1])
    found = None if _NO_ID.fullmatch(written) else re.search(layout.id_form, written)
    own = found and layout.id_prefix + found[1]
    doi = fields.doi
    if own and layout.database:
        key = f"doi:{doi}" if doi and not layout.is_known_by_id else own
        return Identity(key, f"{layout.database} {own}")
    series = layout.database or "-"
    if own and (layout.is_known_by_id or "id" in fields.chosen):
        return Identity(own, f"{series} {own}")
    if doi:
        return Identity(f"doi:{doi}", f"{series} doi:{doi}")
    title, abstract = fields.text("title"), fields.text("abstract")
    if own:  # each of two tables may have a record 17
        return Identity(own, f"{series} {own} {_digest(title or abstract)}")
    has_placeholder = _NO_ID.fullmatch(written) or fields.written_doi
    is_told_by_title = has_placeholder and len(title.split()) >= _TELLING_TITLE_WORDS
    content = title if is_told_by_title else title + abstract or fields.all_text()
    return Identity(f"text:{_digest(title or content)}", f"{series} text:{_digest(content)}")


def key_of(citation: Citation, columns: Columns) -> str:
    """Give a citation's key without parsing its XML, which a crawl has no time for."""
    if not citation.xml:
        return identify(Fields(citation.syntax, citation.fields, columns)).key
    if citation.syntax == "pubmed xml" and (pmid := _PMID.search(citation.xml)):
        return f"{DELETION * citation.xml.startswith('<Delete')}pmid:{pmid[1]}"
    ids = dict(reversed(_JATS_ID.findall(citation.xml.partition("</front>")[0])))
    ids["doi"] = doi_in([ids.get("doi")])
    known = (f"{kind}:{ids[kind].strip()}" for kind in ("doi", "pmid", "pmc") if ids.get(kind))
    return next(known, None) or f"text:{_digest(citation.xml)}"


def version_of(xml: str) -> int:
    """Read the version of a PubMed record, or of the one that a deletion names."""
    found = _VERSION.search(xml)
    return int(found[1]) if found and found[1] else 1


def _digest(text: str) -> str:
    letters = _NOT_A_LETTER.sub("", text.casefold())
    return hashlib.sha256(letters.encode()).hexdigest()[:16]


def file_number(path: str) -> str | None:
    """Read the year and number in a PubMed file's name, which sort as the files apply: 26n0001."""
    found = FILE_NAME.fullmatch(path.rpartition("/")[2])
    return found and found[1]
