"""Keys that different texts share, and addresses that change with every session."""

import uuid

import pytest

from harness.items import (
    abstract,
    built,
    crawled,
    dataset_bytes,
    drops,
    item_page,
    keyphrases,
    page_with,
    rows,
)
from harness.oai_records import dc
from harness.oai_server import Repository
from harness.server import Reply, serve
from harness.stores import make_corpus, numbered, stored
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import compact

HOME = "https://example.org/"


def page(n, canonical=HOME, title="Our repository", text=None, body=""):
    subjects = (("DC.subject", subject) for subject in keyphrases(n))
    tags = page_with(
        ("citation_title", title), ("DCTERMS.abstract", text or abstract(n)), *subjects
    )
    return tags.replace(
        "</head><body>", f'<link rel="canonical" href="{canonical}"></head><body>{body}'
    )


def updated(folder):
    result = crawl(folder, full=True)
    build(folder, workers=1, allow_shrink=True)
    return result


def test_pages_with_one_canonical_address_all_stay_and_keep_their_names(tmp_path):
    def names():
        return {row["url"]: (row["document"], row["split"]) for row in rows(tmp_path)}

    with serve({f"/{n}": page(n) for n in range(1, 7)}) as site:
        updated(numbered(tmp_path, site, 6))
        before = names()
        [first] = (url for url, (name, _) in before.items() if name == f"site:{HOME}")
        assert all(name == f"site:{url}" for url, (name, _) in before.items() if url != first)
        del site.pages[first.removeprefix(site.url)]
        updated(tmp_path)
        assert compact(tmp_path).captures_dropped
        updated(tmp_path)
    del before[first]
    assert (len(before), names()) == (5, before)


def test_a_handle_is_shared_only_by_those_with_one_title_or_nearly_one_text(tmp_path):
    def titled(title, text):
        return item_page(1, [text]).replace("Thesis 1", title)

    text = abstract(1)
    pages = {"a": titled("One", text)}
    crawled(tmp_path, pages)
    pages = {"b": titled("One", abstract(2)), "c": titled("Uno", text + " End.")}
    built(tmp_path, pages | {"d": titled("Another", abstract(3))})
    assert [row["document"] for row in rows(tmp_path)] in (
        ["site:9999/1", "site:d.html"],
        ["site:d.html", "site:9999/1"],
    )
    assert list(drops(tmp_path)) == ["site:9999/1"]


def with_sessions(request):
    """Pages 1 to 3 keep a token where it can be told from content, and 4 to 6 do not."""
    token, path = uuid.uuid4().hex, request.path.partition(";")[0]
    if path == "/2" and ";" not in request.target:
        return Reply(b"", 302, {"Location": f"/2;jsessionid={token}"})
    if path == "/6" and not request.query:
        return Reply(b"", 302, {"Location": f"/6?visit={token[:4]}"})
    bodies = {
        "/1": f'<input type="hidden" name="csrf" value="{token[:6]}"><!-- {token} -->'
        f'<script nonce="{token[:6]}">var id = "{uuid.uuid4()}"</script>',
        "/2": f'<a href="/list;jsessionid={token}" data-id="{token}1">List</a>',
        "/4": f"<footer>Visit {token}</footer>",
        "/6": token,
    }
    queries = {"/3": f"?PHPSESSID={token}", "/5": f"?s={token[:6]}"}
    canonical = f"{HOME}item{path}{queries.get(path, '')}"
    return page(path, canonical, body=bodies.get(path, "")) if path[1:].isdecimal() else None


@pytest.fixture
def next_day(time_machine):
    days = iter(range(1, 9))
    return lambda: time_machine.move_to(f"2030-01-0{next(days)}T12:00:00Z")


def test_a_new_session_token_in_each_reply_changes_no_byte(tmp_path, next_day):
    def with_token(_, body):
        return Reply(body.replace(b"TOKEN", uuid.uuid4().hex.encode()))

    repository = Repository({}, fault=with_token)
    fields = {"description": abstract(0), "subject": keyphrases(0)}
    repository.put("oai:x:0", dc(identifier=f"{HOME}0;jsessionid=TOKEN", **fields))
    with serve(with_sessions) as site, serve(repository) as endpoint:
        pages = {"kind": "pages", "url": site.url + "/{id}", "ids": [1, 6]}
        make_corpus(tmp_path, pages, {"name": "oai", "kind": "oai", "url": endpoint.url + "/oai"})
        next_day()
        updated(tmp_path)
        first, sizes = dataset_bytes(tmp_path), set()
        for _ in range(2):
            next_day()
            assert [source.changed for source in crawl(tmp_path, full=True).sources] == [3, 0]
            compact(tmp_path)
            sizes.add((len(stored(tmp_path)), (tmp_path / "raw" / "register.parquet").read_bytes()))
        next_day()
        updated(tmp_path)
    assert (len(rows(tmp_path)), len(sizes), dataset_bytes(tmp_path)) == (7, 1, first)
    assert not any("sess" in (row["document"] + row["url"]).lower() for row in rows(tmp_path))
