"""tests/released/interface.txt lists what programs may rely on. It only ever grows."""

import importlib

import pytest

from harness.interface import interface, released


def test_nothing_released_is_gone():
    assert released() - interface() == set()


def test_every_addition_is_listed():
    assert interface() - released() == set(), "add them with: python -m harness.interface"


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("data", "Data Example fingerprint list_splits read_data stream_data"),
        ("cli", "main"),
        ("builders.card", "dataset_card"),
        ("builders.exporting", "ExportResult ExportedFile export"),
        ("builders.publishing", "PublishResult publish"),
        ("builders.reporting", "ReportResult report"),
        ("builders.parsers.oai", "is_xml_records parse_reply"),
    ],
)
def test_what_inner_packages_exported_can_still_be_imported(module, names):
    assert set(names.split()) <= set(dir(importlib.import_module(f"kpcorpus.{module}")))
