"""What a site sees of a crawl, and what a crawl puts up with."""

import gzip
import ssl
import threading
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import brotli
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness.server import HANG_UP, Reply, in_turn, redirect, serve
from harness.stores import bodies, entries, listed, make_corpus, numbered
from kpcorpus import KpcorpusError, __version__
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.http import engine
from kpcorpus.crawlers.http.hosts import retry_after
from kpcorpus.limits import MAX_REDIRECTS
from kpcorpus.records import Capture


@pytest.fixture
def site():
    with serve({f"/{number}": f"page {number}" for number in range(1, 7)}) as site:
        yield site


def span(requests):
    """The seconds from the first request to the last. A busy machine only makes it longer."""
    return requests[-1].time - requests[0].time


def test_the_user_agent_gives_the_contact(site, tmp_path):
    source = {"kind": "pages", "url": site.url + "/{id}", "ids": [1, 1]}
    crawl(make_corpus(tmp_path, source, contact="lab@example.org"))
    agents = {request.headers["User-Agent"] for request in site.requests}
    assert agents == {f"kpcorpus/{__version__} (+lab@example.org)"}


@pytest.mark.parametrize("agent", ["*", "kpcorpus"])
def test_robots_txt_is_obeyed_also_after_a_redirect(site, tmp_path, agent):
    site.pages |= {"/robots.txt": f"\ufeffUser-agent: {agent}\nDisallow: /2", "/3": redirect("/2")}
    result = crawl(numbered(tmp_path, site, 3))
    assert result.complete
    assert result.sources[0].refused == 2
    assert "/2" not in site.paths
    assert "robots.txt" in entries(tmp_path)[f"{site.url}/2"].error


def test_a_ban_on_everything_names_the_setting_that_lifts_it(site, tmp_path):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /"
    with pytest.raises(KpcorpusError, match="obey_robots"):
        crawl(numbered(tmp_path, site, 3))
    assert site.paths == []
    assert crawl(numbered(tmp_path, site, 3, obey_robots=False)).sources[0].new == 3


def test_permission_applies_at_once_to_the_pages_that_were_forbidden(site, tmp_path):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /2"
    crawl(numbered(tmp_path, site, 3))
    assert crawl(numbered(tmp_path, site, 3, obey_robots=False)).sources[0].new == 1


def test_nothing_is_fetched_while_robots_txt_fails(site, tmp_path):
    site.pages["/robots.txt"] = Reply(status=500)
    assert "robots.txt" in crawl(numbered(tmp_path, site, 3)).sources[0].problem
    assert [request.path for request in site.requests] == ["/robots.txt"] * 3


@pytest.mark.parametrize(("robots", "delay"), [("", 0.1), ("User-agent: *\nCrawl-delay: 0.1", 0)])
def test_requests_are_spaced_by_the_longer_delay(site, tmp_path, robots, delay):
    site.pages["/robots.txt"] = robots
    crawl(numbered(tmp_path, site, 6, delay=delay, concurrency=6))
    assert span(site.requests) >= 5 * 0.1


def test_concurrency_is_used_and_not_exceeded(tmp_path):
    together, places = threading.Barrier(3, timeout=30), threading.Semaphore(3)

    def page(request):
        if not places.acquire(blocking=False):
            return Reply(status=403)
        together.wait()
        places.release()
        return "page"

    with serve(page) as site:
        assert crawl(numbered(tmp_path, site, 9, concurrency=3, obey_robots=False)).complete


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_holds_back_every_request(site, tmp_path, status):
    site.pages["/1"] = in_turn(Reply(status=status, headers={"Retry-After": 1}), "at last")
    assert crawl(numbered(tmp_path, site, 3, delay=0.3, obey_robots=False)).complete
    assert max(span(pair) for pair in pairwise(site.requests)) >= 1


def test_a_long_retry_after_is_left_to_the_next_crawl(site, tmp_path):
    site.pages["/2"] = Reply(status=503, headers={"Retry-After": 7200})
    assert "120 minutes" in crawl(numbered(tmp_path, site, 6, concurrency=1)).sources[0].problem
    assert site.paths == ["/1", "/2"]


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        (" 1.5 ", 1.5),
        ("Mon, 01 Jan 2024 00:01:30 GMT", 90),
        ("Sun, 31 Dec 2023 00:00:00 GMT", 0),
        ("soon", None),
        ("-5", None),
        ("", None),
    ],
)
def test_retry_after_is_seconds_or_a_date_on_the_servers_clock(value, seconds):
    headers = (("retry-after", value), ("Date", "Mon, 01 Jan 2024 00:00:00 GMT"))
    assert retry_after(Capture("", b"", datetime.now(UTC), headers=headers)) == seconds


def test_errors_are_retried_after_growing_waits(site, tmp_path):
    site.pages["/1"] = in_turn(Reply(status=502), Reply("abcd", cut_at=1), "whole")
    assert crawl(numbered(tmp_path, site, 1, obey_robots=False)).complete
    assert span(site.requests[:2]) >= 0.1
    assert span(site.requests[1:]) >= 0.2
    assert list(bodies(tmp_path).values()) == [b"whole"]


def test_a_dropped_connection_is_retried_at_the_hosts_pace(site, tmp_path):
    site.pages["/2"] = in_turn(HANG_UP, HANG_UP, "at last")
    assert crawl(numbered(tmp_path, site, 2, delay=0.1, concurrency=1)).complete
    asked = [request for request in site.requests if request.path == "/2"]
    assert [span(pair) >= 0.2 for pair in pairwise(asked)] == [True, True]


def test_a_page_that_never_answers_times_out(site, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "DOWNLOAD_SECONDS", 0.1)
    released = threading.Event()
    site.pages["/1"] = lambda request: released.wait(30) and "late"
    try:
        [result] = crawl(numbered(tmp_path, site, 1, obey_robots=False)).sources
        assert "took too long" in result.problem
    finally:
        released.set()


@pytest.mark.parametrize(("name", "compress"), [("gzip", gzip.compress), ("br", brotli.compress)])
def test_replies_are_stored_decoded_and_within_the_limit(
    site, tmp_path, monkeypatch, name, compress
):
    monkeypatch.setattr(engine, "MAX_REPLY_BYTES", 10_000)
    for path, body in (("/1", b"small"), ("/2", bytes(1_000_000))):
        site.pages[path] = Reply(compress(body), headers={"Content-Encoding": name})
    site.pages["/3"] = bytes(10_001)
    assert crawl(numbered(tmp_path, site, 3)).complete
    assert list(bodies(tmp_path).values()) == [b"small"]
    assert [entry.reason for entry in entries(tmp_path).values()] == [None, *["too_large"] * 2]


@pytest.mark.parametrize("target", ["/2", "file:///made/up", "http://[broken", "data:,made-up"])
def test_endless_redirects_and_other_schemes_are_refused(site, tmp_path, target):
    site.pages["/2"] = redirect(target)
    [result] = crawl(numbered(tmp_path, site, 2)).sources
    assert (result.new, result.refused, result.problem) == (1, 1, None)
    assert site.paths.count("/2") <= MAX_REDIRECTS + 1


def test_urls_are_sent_as_written_however_long(site, tmp_path):
    target = "/1?token=a%2Fb%2Bc%3D&padding=" + "x" * 3000
    crawl(listed(tmp_path, site.url + target, site.url + "/thèse"))
    assert sorted(site.paths) == [target, "/th%C3%A8se"]


def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    pem = tmp_path / "self-signed.pem"
    pem.write_bytes(self_signed())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with serve({"/1": "secure"}, tls=tls) as site:
        site.url = site.url.replace("127.0.0.1", "localhost")
        with pytest.raises(KpcorpusError, match="certificate is not trusted"):
            crawl(numbered(tmp_path, site, 1))
        assert site.requests == []
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert crawl(tmp_path).sources[0].new == 1


def self_signed():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    day = timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return secret + builder.sign(key, hashes.SHA256()).public_bytes(pem)
