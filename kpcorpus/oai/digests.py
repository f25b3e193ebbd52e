"""A record's digest, which changes only when something that matters has."""

import hashlib
import re

from lxml import etree

from kpcorpus.oai.replies import Item
from kpcorpus.oai.strict_xml import local_name
from kpcorpus.records import Drop
from kpcorpus.sessions import without_session_links

# By root element: what a server rewrites whenever it saves, indexes or sends a record.
_VOLATILE = {
    "DIDL": etree.XPath(".//*[local-name() = 'modified' or local-name() = 'DIDLInfo']"),
    "dim": etree.XPath("*/@qualifier[. = 'provenance' or . = 'updated']/.."),
    "metadata": etree.XPath("*[@name='others']/*[@name='lastModifyDate'] | *[@name='repository']"),
    "mets": etree.XPath("*[local-name() = 'metsHdr']"),
    "mods": etree.XPath("*[local-name() = 'recordInfo']"),
    "qualifieddc": etree.XPath("*[local-name() = 'modified']"),
    "record": etree.XPath("*[@tag='005']"),
    "resource": etree.XPath("*/*[@dateType='Updated']"),
}
_INDENTATION = re.compile(rb">\s+<")
_SUBJECT_TAG = re.compile("keyword|subject", re.IGNORECASE)


def digest_of(item: Item) -> str:
    """Leaves out the header, indentation, sessions, and the volatile fields, which it removes."""
    root = item.metadata
    if isinstance(root, Drop):
        return f"{root.reason}: {root.detail}"
    if volatile := _VOLATILE.get(local_name(root)):
        for element in volatile(root):
            element.getparent().remove(element)
    xml = _INDENTATION.sub(b"><", etree.tostring(root, encoding="utf-8", with_tail=False))
    # The start tag repeats the envelope's namespaces, and the end tag names the format as well.
    digest = hashlib.sha256(without_session_links(xml.partition(b">")[2]))
    if (page := item.landing_page) is not None:
        subjects = [tag.values() for tag in page if _SUBJECT_TAG.search(tag.get("name", ""))]
        digest.update(ascii(subjects).encode())
    return digest.hexdigest()


def is_of_metadata(digest: str) -> bool:
    """Whether the record had some. If not, its digest is the reason."""
    return digest.isalnum()
