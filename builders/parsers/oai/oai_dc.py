"""Simple Dublin Core, which every repository offers and which marks no roles."""

from kpcorpus.builders.parsers.oai import qdc
from kpcorpus.oai.strict_xml import Element
from kpcorpus.records import Record


def read(root: Element, identifier: str | None) -> Record:
    # The schema forbids qualified terms here, yet servers send them, and they are worth having.
    return qdc.read(root, identifier)
