"""Site maps in an archive: XML ones, and pages of links such as the New York Times'."""

import re
from contextlib import suppress
from urllib.parse import urldefrag, urljoin

from lxml import etree

from kpcorpus.archived_pages import original_url
from kpcorpus.crawlers.lists.sitemaps import NotASitemapError, Sitemap, read_sitemap
from kpcorpus.crawlers.wayback.articles import Period, identity, is_article, without_noise

_HTML = re.compile(rb"<!doctype html|<html[\s>]|<body[\s>]", re.IGNORECASE)


def read_site_map(body: bytes, url: str, period: Period) -> Sitemap:
    """What a site map lists from the period. Changes of the live pages are of no concern."""
    found = _read_links(body, url) if _HTML.search(body[:2048]) else read_sitemap(body, url)
    return Sitemap(
        pages=dict.fromkeys(map(without_noise, filter(period.may_hold_page, found.pages))),
        sitemaps=list(filter(period.may_hold_map, found.sitemaps)),
    )


def _read_links(body: bytes, url: str) -> Sitemap:
    """Links to dated articles are pages, and links deeper into the map's own folder are maps."""
    root = etree.fromstring(body, etree.HTMLParser())
    links = []
    for anchor in root.iter("a") if root is not None else ():
        with suppress(ValueError):
            link = urljoin(url, original_url(anchor.get("href", "").strip()))
            links.append(urldefrag(link).url)
    here = identity(url)
    folder = re.sub(r"/[^/]*\.html?$", "", here) + "/"
    articles = [link for link in links if is_article(link) and link.startswith("http")]
    maps = [
        link
        for link in dict.fromkeys(links)
        if identity(link).startswith(folder) and identity(link) != here and not is_article(link)
    ]
    if not articles and not maps:
        raise NotASitemapError("it is a page with no links to articles or to further site maps")
    return Sitemap(dict.fromkeys(articles), maps)
