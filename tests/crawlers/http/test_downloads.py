"""Proxies, which are stand-ins on loopback."""

import base64

import pytest

from harness import server
from harness.server import Reply, serve
from harness.stores import bodies, listed
from kpcorpus import KpcorpusError
from kpcorpus.crawlers import crawl

LOGIN = "Basic " + base64.b64encode(b"me:hunter2").decode()


@pytest.fixture
def proxy(monkeypatch):
    monkeypatch.setattr(server._Handler, "do_CONNECT", server._Handler.answer, raising=False)
    with serve(lambda request: Reply("page", 200 if request.method == "GET" else 403)) as proxy:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, proxy.url.replace("//", "//me:hunter2@"))
        monkeypatch.setenv("no_proxy", "")
        yield proxy


def test_a_page_comes_through_the_proxy(proxy, tmp_path):
    with serve({}) as site:
        crawl(listed(tmp_path, site.url + "/a"))
    assert bodies(tmp_path) == {site.url + "/a": b"page"}
    assert site.requests == []
    assert {request.headers["Proxy-Authorization"] for request in proxy.requests} == {LOGIN}


def test_a_tunnel_is_asked_for_with_the_login(proxy, tmp_path):
    with serve({}) as site, pytest.raises(KpcorpusError, match="403") as failure:
        crawl(listed(tmp_path, site.url.replace("http", "https") + "/a"))
    asked = {(each.method, each.headers["Proxy-Authorization"]) for each in proxy.requests}
    assert asked == {("CONNECT", LOGIN)}
    assert "hunter2" not in str(failure.value)
