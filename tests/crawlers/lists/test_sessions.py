"""A session in a list's addresses changes nothing, and a parameter that names a page stays."""

import uuid

import pytest

from harness.command import invoke
from harness.server import Reply, free_port, redirect, serve
from harness.small_corpus import thesis_page
from harness.stores import captures, make_corpus
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.schema import Dataset

NUMBERS = range(1, 7)


def item(request):
    """A page is named by its path, or else by `sid`. Without either, the first is shown."""
    number = request.path.strip("/")
    number = int(number if number.isdecimal() else request.query.get("sid", "1"), 16)
    links = f'<a href="/?sid={token()}">Home</a><a href="/?visit={token()}">Map</a></body>'
    page = thesis_page(number % 1000).replace("citation_abstract_html_url", "unknown")
    return page.replace("DC.identifier", "unknown").replace("</body>", links)


def token():
    return uuid.uuid4().hex


@pytest.fixture
def site():
    with serve({f"/{name}": item for name in (*NUMBERS, "story")}, free_port()) as site:
        yield site


def listing(folder, site, paths, kind="sitemap"):
    urls = [site.url + path for path in paths]
    items = "".join(f"<item><link>{url.replace('&', '&amp;')}</link></item>" for url in urls)
    site.pages["/sitemap"] = "\n".join(urls)
    site.pages["/feed"] = f'<rss version="2.0"><channel>{items}</channel></rss>'
    (folder / "urls").write_text("\n".join(urls))
    return make_corpus(
        folder, {"kind": "pages", kind: f"{site.url}/{kind}" if kind != "urls" else kind}
    )


def paths(folder, site):
    return {url.removeprefix(site.url) for url in captures(folder)}


@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("sitemap", "?sid={run}"),
        ("sitemap", "?sid={own}"),
        ("feed", "?visit={shared}"),
        ("urls", "?sid={shared}&visit={own}"),
    ],
)
def test_a_new_session_in_each_list_changes_nothing(tmp_path, site, kind, query):
    for run in (1, 2):
        shared = token()
        listed = [f"/{n}" + query.format(run=run, shared=shared, own=token()) for n in NUMBERS]
        site.requests.clear()
        [result] = crawl(listing(tmp_path, site, listed, kind)).sources
    assert (result.new, result.changed, result.deleted, result.problem) == (0, 0, 0, None)
    assert set(site.paths) <= {f"/{kind}"}
    assert paths(tmp_path, site) == {f"/{number}" for number in NUMBERS}


def test_the_dataset_holds_no_session_and_keeps_its_bytes(tmp_path, site):
    site.pages["/2"] = lambda ask: item(ask) if ask.query else redirect(f"/2?sid={token()}")
    canonical = f'<link rel="canonical" href="{site.url}/3?sid={token()}"></head>'
    site.pages["/3"] = lambda ask: item(ask).replace("</head>", canonical)
    digests = set()
    for options in ((), ("--full",)):
        listing(tmp_path, site, [f"/{number}?sid={token()}" for number in NUMBERS])
        assert invoke("run", tmp_path, "--workers", 1, *options).exit_code == 0
        digests.add(Dataset.open(tmp_path).stats.digest)
    lists = "".join(path.read_text() for path in tmp_path.glob("dataset/urls/*.tsv"))
    assert (len(digests), "sid" in lists, lists.count(f"\t{site.url}/") >= 6) == (1, False, True)


@pytest.mark.parametrize("beside", [[], [f"/{number}" for number in NUMBERS]])
def test_a_parameter_that_names_the_page_stays(tmp_path, site, beside):
    stories = set()
    for listed in ([1], [2], [3, 4], [0xA1B2C3D4E5F6A7B8]):
        stories |= (new := {f"/story?sid={number:x}" for number in listed})
        session = token()
        crawl(
            listing(tmp_path, site, [*new, *(f"{path}?sid={session}" for path in beside)], "feed")
        )
    assert paths(tmp_path, site) == {*stories, *beside}


def test_a_parameter_that_each_page_needs_stays(tmp_path, site):
    site.pages |= dict.fromkeys(("/a", "/b", "/c"), item)
    listed = {"/a?sid=1", "/b?sid=2", "/c?sid=3"}
    crawl(listing(tmp_path, site, sorted(listed)))
    assert paths(tmp_path, site) == listed


def test_pages_stored_with_a_session_give_way(tmp_path, site):
    site.pages |= {
        f"/{n}": lambda ask: item(ask) if ask.query else Reply(status=403) for n in NUMBERS
    }
    crawl(listing(tmp_path, site, [f"/{number}?sid={token()}" for number in NUMBERS]))
    site.pages |= {f"/{number}": item for number in NUMBERS}
    crawl(listing(tmp_path, site, [f"/{number}?sid={token()}" for number in NUMBERS]), full=True)
    assert paths(tmp_path, site) == {f"/{number}" for number in NUMBERS}
