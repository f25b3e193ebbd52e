"""Making a corpus folder, and reading what a crawl left in its raw store."""

import tomlkit

from kpcorpus.store.ledger import open_ledger


def make_corpus(folder, *sources, **settings):
    """Write corpus.toml. A source is named `site` unless it says otherwise, and is not paced."""
    tables = [
        {"name": "site"} | ({} if source["kind"] == "files" else {"delay": 0}) | source
        for source in sources
    ]
    settings = {"contact": "lab@example.org"} | settings
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "corpus.toml").write_text(tomlkit.dumps(settings | {"source": tables}), "utf-8")
    return folder


def numbered(folder, site, last, **options):
    """A corpus of the site's pages /1 to /last."""
    source = {"kind": "pages", "url": site.url + "/{id}", "ids": [1, last]}
    return make_corpus(folder, source | options)


def listed(folder, *lines):
    """A corpus of the pages in a URL list with these lines."""
    make_corpus(folder, {"kind": "pages", "urls": "urls.txt"})
    (folder / "urls.txt").write_text("\n".join(lines), "utf-8")
    return folder


def entries(folder, source="site"):
    """The ledger's entries that are not deleted, by locator."""
    with open_ledger(folder / "raw") as ledger:
        return {entry.locator: entry for entry in ledger.entries(source)}


def stored(folder):
    """Every capture in the segments, current or not, by segment and position."""
    with open_ledger(folder / "raw") as ledger:
        return {
            (segment.id, found.position): found.capture
            for segment in ledger.segments()
            for found in segment.captures()
        }


def captures(folder, source="site"):
    """The current capture of each locator that has one."""
    by_place = stored(folder)
    return {
        locator: by_place[entry.segment, entry.position]
        for locator, entry in entries(folder, source).items()
        if entry.captured
    }


def bodies(folder, source="site"):
    return {locator: capture.body for locator, capture in captures(folder, source).items()}
