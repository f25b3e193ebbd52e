"""No credential in anything that a build writes, and no document lost for it."""

import hashlib
import shutil

import pyarrow.parquet as pq
import pytest

from harness.items import abstract, drops, keyphrases, page_with, rows
from harness.oai_records import dc
from harness.oai_server import Repository
from harness.server import serve
from harness.stores import listed, make_corpus
from kpcorpus.builders import build, publish
from kpcorpus.builders.pipeline import workspace
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import inspect_document

KEY = "s3cret"


def echoing_page(request):
    address = f"http://{request.headers['Host']}{request.target}"
    if request.path in ("/robots.txt", "/9"):
        return None
    return page_with(
        ("citation_title", "A thesis"),
        ("DCTERMS.abstract", abstract(request.target)),
        ("DC.rights", f"See {address} for terms"),
        *(
            ("DC.subject", subject)
            for subject in keyphrases(request.target[1] + request.target[-1])
        ),
    )


def written(corpus):
    paths = [*(corpus / "dataset").rglob("*.*"), corpus / "dropped.parquet"]
    return " ".join(
        str(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else path.read_text()
        for path in paths
    )


@pytest.fixture(scope="module")
def site():
    with serve(echoing_page) as site:
        yield site


def test_the_credentials_of_a_template_stay_out_and_old_names_hold(site, tmp_path):
    private = site.url.replace("//", "//me:hunter2@") + f"/{{id}}?key={KEY}"
    source = {"kind": "pages", "url": private, "ids": [1, 9]}
    crawl(make_corpus(tmp_path, source))
    stored = {n: "site:" + private.format(id=n) for n in range(1, 9)}
    withdrawn = [stored[7], f"site:{site.url}/8"]
    make_corpus(tmp_path, source, build={"exclude_documents": withdrawn})
    result = build(tmp_path, workers=1)
    assert (result.stats.dropped["excluded"], result.warnings) == (2, ())
    assert [word for word in (KEY, "hunter2") if word in written(tmp_path)] == []
    shares = {
        n: int(hashlib.sha256(stored[n].encode()).hexdigest()[:8], 16) / 2**32 for n in stored
    }
    assert {row["document"]: row["split"] for row in rows(tmp_path)} == {
        f"site:{site.url}/{n}": "train" if share < 0.7 else "validation" if share < 0.8 else "test"
        for n, share in list(shares.items())[:6]
    }
    assert inspect_document(tmp_path, stored[1]).document == f"site:{site.url}/1"


def test_a_key_that_names_pages_stays(site, tmp_path, hub):
    urls = [f"{site.url}/view?token={KEY}&key={n}" for n in range(3)]
    crawl(listed(tmp_path, *urls))
    build(tmp_path, workers=1)
    assert {row["url"] for row in rows(tmp_path)} == {f"{site.url}/view?key={n}" for n in range(3)}
    assert KEY not in written(tmp_path)
    assert publish(tmp_path, repo="lab/theses", with_text=False).committed


def test_the_key_of_an_endpoint_stays_out_though_its_records_quote_it(tmp_path):
    repository = Repository({})
    with serve(repository) as site:
        url = f"{site.url}/oai?apikey={KEY}"
        for number in range(2):
            fields = {"description": abstract(number), "subject": keyphrases(number), "rights": url}
            repository.put(f"oai:x:{number}", dc(identifier=f"{url}&item={number}", **fields))
        crawl(make_corpus(tmp_path, {"kind": "oai", "url": url}))
    assert build(tmp_path, workers=1).stats.rights == {f"{site.url}/oai": 2}
    assert KEY not in written(tmp_path)


def test_names_that_differ_only_in_a_credential_are_not_merged(site, tmp_path):
    crawl(listed(tmp_path, f"{site.url}/1", f"{site.url}/1?key={KEY}"))
    build(tmp_path, workers=1)
    names = {row["document"] for row in rows(tmp_path)}
    assert (names, drops(tmp_path)) == ({f"site:{site.url}/1", f"site:{site.url}/1 (2)"}, {})


def test_a_build_that_runs_out_of_memory_begins_again_with_more(small_corpus, monkeypatch):
    before = (small_corpus / "dataset/stats.json").read_bytes()
    shutil.rmtree(small_corpus / "dataset")
    monkeypatch.setattr(workspace, "_MEMORY_LIMITS", (1,))
    build(small_corpus, workers=1)
    assert (small_corpus / "dataset/stats.json").read_bytes() == before
