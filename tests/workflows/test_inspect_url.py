"""`inspect URL` and `init --oai`, which share their first look at a repository."""

import json

import pytest

from harness.command import invoke, kpcorpus, kpcorpus_json
from harness.eprints import HEADING, EPrints
from harness.items import abstract
from harness.oai_records import dc, envelope, thesis
from harness.oai_server import Repository, Stored
from harness.server import Reply, redirect, serve
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers.oai.repository import richest_first
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.workflows import init, inspect_url

OJS = '<html><head><meta name="generator" content="Open Journal Systems 3.4"></head></html>'
EPRINTS = '<html><head><meta name="generator" content="EPrints 3.4"></head></html>'


def site_with(repository, pages):
    return lambda request: pages.get(request.path) or repository(request)


def source_from(folder, url, **options):
    init(folder, oai=url, **options)
    return Corpus.open(folder).settings.sources[0]


@pytest.fixture
def theses():
    records = {f"oai:x:{n}": Stored(thesis(n, also=["Science"]), set="theses") for n in range(24)}
    records |= {f"oai:x:f{n}": Stored(thesis(n, "fr", ["Science"])) for n in range(30, 33)}
    records |= {f"oai:x:p{n}": Stored(dc(title="A photo"), set="photos") for n in range(13)}
    return Repository(records)


def test_a_preview(theses):
    with serve(theses) as site:
        preview = inspect_url(f"{site.url}/oai?verb=Identify", sample=30)
    assert (preview.name, preview.endpoint) == ("Made-up Theses", f"{site.url}/oai")
    assert (preview.formats, preview.records) == (("oai_dc",), 40)
    assert preview.sets == {"photos": "All photos", "theses": "All theses"}
    assert not preview.has_more_sets
    sample = preview.sample
    assert (sample.records, sample.share, sample.dropped) == (30, 0.9, {"no_text": 3})
    assert (sample.languages, sample.problem) == ({"en": 24, "fr": 3}, None)
    assert next(iter(sample.subjects.items())) == ("Science", 27)
    assert sample.site_labels == ("Science",)


def test_a_preview_shows_keyphrases_and_licences_as_a_build_gives_them():
    fields = {"subject": ["dams; beavers", "Hydrology (0388)"], "rights": "CC BY 4.0"}
    records = {f"oai:x:{n}": Stored(dc(description=abstract(n), **fields)) for n in range(2)}
    with serve(Repository(records)) as site:
        sample = inspect_url(f"{site.url}/oai").sample
        shown = " ".join(invoke("inspect", f"{site.url}/oai").output.split())
    assert (sample.keyphrases, sample.licenses) == ({"dams": 2, "beavers": 2}, {"cc-by-4.0": 2})
    for part in ("cc-by-4.0 2 Credit", "umi_code Hydrology (0388)", "dams (2) | beavers (2)"):
        assert part in shown
    assert "dams; beavers" not in shown


def test_a_preview_that_gives_no_rows_says_why(theses):
    with serve(theses) as site:
        sample = inspect_url(f"{site.url}/oai", oai_set="photos").sample
        assert (sample.documents, sample.dropped) == (0, {"no_text": 13})
        assert inspect_url(f"{site.url}/oai", oai_set="none").sample.records == 0


def test_sets_without_end_are_cut_off():
    page = (
        "<ListSets><set><setSpec>a</setSpec></set><resumptionToken>t</resumptionToken></ListSets>"
    )
    repository = Repository({})
    repository.fault = lambda query, body: envelope(page) if query["verb"] == "ListSets" else None
    with serve(repository) as site:
        preview = inspect_url(f"{site.url}/oai")
    assert (preview.sets, preview.has_more_sets) == ({"a": ""}, True)


def test_the_command(theses):
    with serve(theses) as site:
        shown = kpcorpus("inspect", f"{site.url}/oai").stdout
        assert kpcorpus_json("inspect", f"{site.url}/oai")["sample"]["documents"] == 27
    for words in ("Made-up Theses", "All photos", "27 (68%) would become rows", "no_text"):
        assert words in shown


@pytest.mark.parametrize(
    ("start", "home", "endpoint"),
    [
        ("/", "<html><ds-app></ds-app></html>", "/server/oai/request"),
        ("/repo/xmlui/handle/1/2", "<html>DSpace</html>", "/repo/oai/request"),
        ("/index.php/tides/en/index", OJS, "/index.php/tides/oai"),
        ("/", OJS, "/index.php/index/oai"),
        ("/", EPRINTS, "/cgi/oai2"),
        ("/", '<html>A theme of its own <div class="g-recaptcha">', "/oai/request"),
    ],
)
def test_the_endpoint_is_found_from_a_page(tmp_path, start, home, endpoint):
    with serve(site_with(Repository.of(1, path=endpoint), {start: home})) as site:
        assert source_from(tmp_path, site.url + start).url == site.url + endpoint


def test_a_home_page_that_redirects_to_its_journal(tmp_path):
    pages = {"/": redirect("/ojs/tides"), "/ojs/tides": OJS}
    with serve(site_with(Repository.of(1, path="/ojs/tides/oai"), pages)) as site:
        assert source_from(tmp_path, site.url).url == f"{site.url}/ojs/tides/oai"


@pytest.mark.parametrize(
    ("page", "message"),
    [("<html>A blog</html>", "sitemap"), (Reply("<title>Just a moment...", 403), "bot wall")],
)
def test_a_site_with_no_endpoint_to_be_had(tmp_path, page, message):
    with serve({"/": page}) as site, pytest.raises(KpcorpusError, match=message):
        init(tmp_path, oai=site.url)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("named", ["/map.xml", "\x1b[2Jhttp://127.0.0.1/map.xml"])
def test_only_a_plain_address_goes_from_robots_txt_into_the_advice(named):
    pages = {"/robots.txt": f"User-agent: *\nDisallow: /\nSitemap: {named}"}
    with serve(pages) as site, pytest.raises(KpcorpusError, match="--sitemap URL_OF_ITS_SITEMAP"):
        inspect_url(f"{site.url}/oai")


def test_eprints_forbids_its_own_endpoint_and_keeps_its_keywords_on_its_pages(tmp_path):
    eprints = EPrints()
    with serve(eprints) as site:
        eprints.url = site.url
        eprints.pages["/robots.txt"] = (
            f"User-agent: *\nDisallow: /cgi/\nSitemap: {site.url}/map.xml"
        )
        eprints.deposit(1, keywords=[])
        eprints.deposit(2)
        ways = rf"(?s)forbids {site.url}/cgi/oai2,.*--ignore-robots.*--sitemap {site.url}/map.xml"
        for url in (site.url, f"{site.url}/cgi/oai2"):
            with pytest.raises(KpcorpusError, match=ways):
                inspect_url(url)
            with pytest.raises(KpcorpusError, match=ways):
                init(tmp_path, oai=url)
        assert not list(tmp_path.iterdir())
        assert not eprints.repository.asked
        preview = inspect_url(site.url, obey_robots=False)
        assert (preview.landing_pages, preview.sample.documents) == (True, 1)
        source = source_from(tmp_path, site.url, obey_robots=False)
    assert (source.obey_robots, source.landing_pages) == (False, True)


def test_landing_pages_that_add_nothing_are_not_offered(tmp_path):
    eprints = EPrints()
    with serve(eprints) as site:
        eprints.url = site.url
        eprints.deposit(1, keywords=[HEADING])
        assert not source_from(tmp_path, site.url).landing_pages


@pytest.mark.parametrize("named_in", ["page", "baseUrl", "parts"])
def test_the_api_of_dspace_7_may_be_on_another_host(tmp_path, named_in):
    with serve(Repository.of(1, path="/server/oai/request")) as api:
        state = f"{{&q;rest&q;:{{&q;baseUrl&q;:&q;{api.url}/server&q;}}}}" * (named_in == "page")
        parts = {"ssl": False, "host": "127.0.0.1", "port": api.server_port, "nameSpace": "/server"}
        rest = {"page": None, "baseUrl": {"baseUrl": f"{api.url}/server"}, "parts": parts}[named_in]
        home = f'<html><base href="/"><ds-app></ds-app><script>{state}</script></html>'
        pages = {"/assets/config.json": rest and json.dumps({"rest": rest})}
        with serve(lambda request: pages.get(request.path) or home) as site:
            found = source_from(tmp_path, f"{site.url}/items/1")
    assert found.url == f"{api.url}/server/oai/request"


def test_init_takes_the_richest_format_that_works(tmp_path):
    repository = Repository.of(1, formats=("oai_dc", "mets", "mods", "dim"))
    with serve(repository) as site:
        assert source_from(tmp_path / "a", f"{site.url}/oai").format == "dim"
        repository.fault = lambda query, body: (
            Reply(status=404) if "dim" in query.values() else None
        )
        assert source_from(tmp_path / "b", f"{site.url}/oai").format == "mods"


@pytest.mark.parametrize(
    ("namespaces", "richest"),
    [
        ({"oai_dc": "", "local": "http://www.loc.gov/mods/v3"}, "local"),
        ({"oai_dc": "", "marcxml": ""}, "marcxml"),
        ({"oai_dc": "", "marcxml": "", "oai_marc": "", "rfc1807": ""}, "oai_dc"),
    ],
)
def test_formats_are_ranked(namespaces, richest):
    assert richest_first(namespaces)[0] == richest


def test_the_name_of_a_repository_cannot_write_settings(tmp_path):
    repository = Repository.of(1)
    name = b'Theses\x7f\nrecipe = "news"'
    repository.fault = lambda query, body: body.replace(b"Made-up Theses", name)
    with serve(repository) as site:
        assert init(tmp_path, oai=f"{site.url}/oai").recipe == "theses"


@pytest.mark.parametrize(
    ("url", "message"), [("https://repository.invalid/oai", "--contact"), ("ftp://a", "http://")]
)
def test_wrong_calls_are_refused_before_any_request(url, message):
    with pytest.raises(UsageError, match=message):
        inspect_url(url)
