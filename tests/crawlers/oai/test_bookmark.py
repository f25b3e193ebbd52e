import msgspec

from kpcorpus.crawlers.oai.bookmark import Cursor, Harvest


def test_a_harvest_that_the_first_release_left_unfinished_keeps_its_cursor():
    stored = {
        "first_crawl": 1,
        "started_at": "2026-01-01T00:00:00Z",
        "since": None,
        "place": {"token": "t", "received": 10, "size": 35},
    }
    assert msgspec.convert(stored, Harvest).cursor == Cursor("t", 10, 35)
