from typer.testing import CliRunner

from harness.items import item_page
from harness.server import Reply, serve
from harness.stores import numbered
from kpcorpus.builders import build
from kpcorpus.cli.app import app
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import Failure, status


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_status_follows_a_corpus_from_its_settings_to_its_dataset(tmp_path):
    with serve({"/1": item_page(1), "/2": Reply(status=403)}) as site:
        numbered(tmp_path, site, 3)
        assert status(tmp_path).sources[0].state == "never crawled"
        assert "No dataset yet" in printed("status", tmp_path)
        assert not (tmp_path / "raw").exists()
        crawl(tmp_path)
    [source] = status(tmp_path).sources
    assert (source.state, source.captured, source.to_retry) == ("incomplete", 2, 1)
    assert source.failures == (Failure(f"{site.url}/2", "HTTP 403", given_up=False),)
    build(tmp_path, workers=1)
    result = status(tmp_path)
    assert (result.rows, result.dropped) == (1, {"error_page": 1, "unavailable": 1})
    assert f"{site.url}/2: HTTP 403" in printed("status", tmp_path)
    assert "Deleted 0 old versions" in printed("compact", tmp_path)
