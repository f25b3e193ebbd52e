import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpcorpus.crawlers.lists import sitemaps
from kpcorpus.crawlers.lists.sitemaps import NotASitemapError, read_sitemap

HERE = "https://example.org/maps/sitemap.xml"
SITEMAP = b"""<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:image">
  <url><loc> https://example.org/a?x=1&amp;y=2 </loc><lastmod>2024-01-01</lastmod>
    <image:image><image:loc>https://example.org/a.png</image:loc></image:image></url>
  <url><loc>/b?x=1&y=2</loc></url>
  <url><loc><![CDATA[https://example.org/c?x=1&y=2]]></loc></url>
</urlset>"""


@pytest.mark.parametrize("body", [SITEMAP, b"\xef\xbb\xbf\r\n" + SITEMAP, gzip.compress(SITEMAP)])
def test_pages_and_their_dates(body):
    assert read_sitemap(body, HERE).pages == {
        "https://example.org/a?x=1&y=2": "2024-01-01",
        "https://example.org/b?x=1&y=2": None,
        "https://example.org/c?x=1&y=2": None,
    }


@pytest.mark.parametrize("body", [SITEMAP[:-20], gzip.compress(SITEMAP)[:-20], b"", b"<html/>"])
def test_half_a_sitemap_is_none(body):
    with pytest.raises(NotASitemapError):
        read_sitemap(body, HERE)


def test_the_limit_applies_after_decompression(monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_REPLY_BYTES", len(SITEMAP) - 1)
    with pytest.raises(NotASitemapError, match="limit"):
        read_sitemap(gzip.compress(SITEMAP), HERE)


def test_an_entity_cannot_read_a_file(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    body = f"""<!DOCTYPE urlset [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>
        <urlset><url><loc>https://example.org/&e;</loc></url></urlset>"""
    assert "hidden" not in str(read_sitemap(body.encode(), HERE))


@given(st.integers(0, len(SITEMAP)), st.integers(0, 30), st.binary(max_size=8))
def test_a_mutated_sitemap_is_read_or_refused(start, length, noise):
    try:
        sitemap = read_sitemap(SITEMAP[:start] + noise + SITEMAP[start + length :], HERE)
    except NotASitemapError:
        return
    assert len(sitemap.pages) <= 3


@pytest.mark.parametrize(
    "wrapper",
    [
        '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{}</urlset>',
        "<sitemapindex>{}</sitemapindex>",
        "<response><data>{}</data></response>",
    ],
)
def test_a_nested_urlset_gives_its_pages(wrapper):
    inner = '<urlset xmlns=""><url><loc>/a</loc></url><url><loc>/b</loc></url></urlset>'
    found = read_sitemap(wrapper.format(inner).encode(), "https://site.example/map")
    assert list(found.pages) == ["https://site.example/a", "https://site.example/b"]
