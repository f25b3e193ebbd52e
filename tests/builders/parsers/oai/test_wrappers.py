from datetime import UTC, datetime

import pytest

from harness.oai_records import dc, list_records, record
from kpcorpus.builders.parsers.oai import parse_reply
from kpcorpus.records import Capture, Reason

FIELDS = """<titleInfo><title>Tides</title></titleInfo><abstract>Tides rise.</abstract>
    <subject><topic>moon</topic></subject>"""
MODS = f"<mods>{FIELDS}</mods>"
DC = dc(title="Tides", description="Tides rise.", subject="moon")
LOOSE_DC = "<title>Tides</title><description>Tides rise.</description><subject>moon</subject>"


def mets(*records, about_files=""):
    wrapped = (f"<dmdSec><mdWrap><xmlData>{each}</xmlData></mdWrap></dmdSec>" for each in records)
    return f"<mets><metsHdr/>{''.join(wrapped)}<amdSec>{about_files}</amdSec></mets>"


def didl(*records):
    items = (f"<Item><Component><Resource>{each}</Resource></Component></Item>" for each in records)
    about = "<Descriptor><Statement><modified>2024</modified></Statement></Descriptor>"
    return f"<DIDL><Item>{about}{''.join(items)}</Item></DIDL>"


def read(metadata):
    body = list_records(record("oai:x:1", metadata))
    [(_, found)] = parse_reply(Capture("saved.xml", body, datetime.now(UTC)))
    return found


@pytest.mark.parametrize("wrap", [mets, didl])
@pytest.mark.parametrize(
    ("carried", "bare"),
    [
        ([MODS], MODS),
        ([DC], DC),
        ([FIELDS], MODS),
        ([LOOSE_DC], DC),
        ([DC, MODS], MODS),
        (["<mods><titleInfo><title>Tides</title></titleInfo></mods>", DC], DC),
        ([MODS, MODS.replace("Tides", "Chapter 1")], MODS),
    ],
    ids=["mods", "dc", "loose mods", "loose dc", "richer format", "fuller record", "parts"],
)
def test_a_wrapped_record_is_read_as_the_bare_one(wrap, carried, bare):
    assert read(bare).subjects
    assert read(wrap(*carried)) == read(bare)


def test_what_mets_says_of_the_files_is_not_the_record():
    assert read(mets("<other/>", about_files=DC)).reason is Reason.UNREADABLE
