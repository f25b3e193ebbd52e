"""The address guard. Names and downloads are stand-ins here, so nothing is connected to."""

import asyncio
from datetime import UTC, datetime

import pytest

from harness.stores import entries, make_corpus
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.http import addresses, engine
from kpcorpus.crawlers.http.addresses import AddressGuard, GuardedLoop, is_private
from kpcorpus.records import Capture

NAMES = {
    "public.test": {"93.184.216.34"},
    "inside.test": {"10.0.0.5"},
    "next-door.test": {"10.0.0.6"},
    "mixed.test": {"93.184.216.34", "192.168.1.1"},
}


class Web:
    def __init__(self):
        self.redirects, self.bodies, self.asked = {}, {}, []

    async def download(self, engine, url, *_):
        self.asked.append(url)
        now = datetime.now(UTC)
        if url in self.redirects:
            return Capture(url, b"", now, url, 302, (("Location", self.redirects[url]),))
        return Capture(url, self.bodies.get(url, b"page"), now, url)

    def reached(self, host):
        return any(f"//{host}/" in url for url in self.asked)


@pytest.fixture(autouse=True)
def web(monkeypatch):
    async def resolve(host):
        return frozenset(NAMES.get(host, ()))

    web = Web()
    monkeypatch.setattr(addresses, "resolve", resolve)
    monkeypatch.setattr(engine, "download", web.download)
    return web


def corpus(folder, host, **settings):
    source = {"kind": "pages", "url": f"http://{host}/{{id}}", "ids": [1, 2]}
    return make_corpus(folder, source, **{"contact": "lab@example.org"} | settings)


PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1
    :: ::1 fe80::1%eth0 fd00::1 fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_addresses(address):
    assert is_private(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_public_addresses(address):
    assert not is_private(address)


@pytest.mark.parametrize("host", ["inside.test", "mixed.test"])
def test_a_public_site_cannot_redirect_inside(web, tmp_path, host):
    web.redirects["http://public.test/2"] = f"http://{host}/secret"
    web.redirects["http://public.test/robots.txt"] = f"http://{host}/robots.txt"
    assert crawl(corpus(tmp_path, "public.test")).sources[0].refused == 1
    assert not web.reached(host)
    assert "--allow-local" in entries(tmp_path)["http://public.test/2"].error
    assert crawl(tmp_path, allow_local=True).sources[0].new == 1


def test_a_public_sitemap_cannot_lead_inside(web, tmp_path):
    web.bodies["http://public.test/index"] = b"""<sitemapindex>
        <sitemap><loc>http://public.test/map</loc></sitemap>
        <sitemap><loc>http://inside.test/map</loc></sitemap></sitemapindex>"""
    web.bodies["http://public.test/map"] = b"http://public.test/1\nhttp://inside.test/2"
    source = {"kind": "pages", "sitemap": "http://public.test/index"}
    [result] = crawl(make_corpus(tmp_path, source, contact="lab@example.org")).sources
    assert (result.new, result.refused) == (1, 1)
    assert "private address 10.0.0.5" in result.problem
    assert not web.reached("inside.test")


def test_the_users_own_private_site_works_but_vouches_for_no_public_one(web, tmp_path):
    web.redirects["http://inside.test/1"] = "http://next-door.test/1"
    web.redirects["http://inside.test/2"] = "http://public.test/2"
    web.redirects["http://public.test/2"] = "http://inside.test/secret"
    [result] = crawl(corpus(tmp_path, "inside.test")).sources
    assert (result.new, result.refused) == (1, 1)
    assert "http://inside.test/secret" not in web.asked


def test_a_release_reaches_nothing_private_unless_allowed(web, tmp_path):
    with pytest.raises(KpcorpusError, match="--allow-local"):
        crawl(corpus(tmp_path, "inside.test", build={"release": "urls"}))
    assert web.asked == []
    assert crawl(tmp_path, allow_local=True).sources[0].new == 2


def test_a_contact_is_required_before_any_request(web, tmp_path):
    source = 'name = "site"\nkind = "pages"\nsitemap = "http://public.test/map"'
    (tmp_path / "corpus.toml").write_text(f"[[source]]\n{source}")
    with pytest.raises(UsageError, match="contact = "):
        crawl(tmp_path)
    assert web.asked == []


def test_a_name_that_turns_private_is_stopped_at_the_connection(monkeypatch):
    connected = []

    async def connect(loop, sock, address):
        connected.append(address[0])

    monkeypatch.setattr(asyncio.SelectorEventLoop, "sock_connect", connect)
    monkeypatch.setenv("http_proxy", "http://next-door.test:3128")
    guard = AddressGuard(own_settings=True, allow_local=False)

    async def connect_to(address):
        guard.stand_watch()
        await asyncio.get_running_loop().sock_connect(None, (address, 80))

    with asyncio.Runner(loop_factory=GuardedLoop) as runner:
        runner.run(guard.approve_proxies())
        runner.run(guard.check("http://public.test/", None))
        other_sources = AddressGuard(own_settings=True, allow_local=False)
        runner.run(other_sources.check("http://inside.test/", None))
        for address in ("93.184.216.34", "10.0.0.6"):
            runner.run(connect_to(address))
        with pytest.raises(PermissionError):
            runner.run(connect_to("10.0.0.5"))
    assert connected == ["93.184.216.34", "10.0.0.6"]
