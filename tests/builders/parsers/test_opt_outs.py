from datetime import UTC, datetime

import pytest

from harness.articles import story
from harness.small_corpus import thesis_page
from kpcorpus.builders.parsers import parse
from kpcorpus.records import Capture


def record_with(headers, metas, html=None, genre="news"):
    tags = "".join(f'<meta name="{name}" content="{value}">' for name, value in metas.items())
    body = (html or story(1)).replace("<head>", f"<head>{tags}").encode()
    [(_, record)] = parse(Capture("a", body, datetime.now(UTC), headers=tuple(headers)), genre)
    return record


@pytest.mark.parametrize(
    ("headers", "metas", "expected"),
    [
        ([], {"robots": "index, noimageai"}, ()),
        ([], {"ROBOTS": "NOARCHIVE,noai"}, ("robots:noai", "robots:noarchive")),
        (
            [("X-Robots-Tag", "noindex"), ("x-robots-tag", "max-snippet: 5, noai")],
            {},
            ("robots:noai",),
        ),
        ([("X-Robots-Tag", "noarchive, otherbot: nofollow, noai")], {}, ("robots:noarchive",)),
        ([("Content-Signal", "search=yes, ai-train=no")], {}, ("content-signal:ai-train=no",)),
        ([("Content-Signal", "search=no, ai-train=yes")], {}, ()),
        ([("TDM-Reservation", "1")], {}, ("tdm-reservation=1",)),
        ([("TDM-Reservation", "0")], {"tdm-reservation": "1"}, ("tdm-reservation=1",)),
        ([("TDM-Reservation", "1")], {"tdm-reservation": "0"}, ()),
        ([("TDM-Reservation", "1")], {"tdm-reservation": "maybe"}, ("tdm-reservation=1",)),
    ],
)
def test_a_pages_signals_are_read_from_its_headers_and_tags(headers, metas, expected):
    assert record_with(headers, metas).opt_out == expected
    assert record_with(headers, metas, thesis_page(1), "scholarly").opt_out == expected
