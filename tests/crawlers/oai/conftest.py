from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness.oai_records import DELICATE
from harness.oai_server import Repository
from harness.server import Site, serve
from harness.stores import captures, entries, make_corpus
from kpcorpus.builders.parsers.oai import parse_reply
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.http.hosts import Pace
from kpcorpus.records import Drop, Reason


@dataclass
class Harvester:
    repository: Repository
    site: Site
    folder: Path
    notes: list = field(default_factory=list)

    def configure(self, **source):
        make_corpus(self.folder, {"kind": "oai", "url": f"{self.site.url}/oai"} | source)

    def crawl(self, **options):
        self.repository.asked.clear()
        self.repository.sent.clear()
        self.notes.clear()
        return crawl(self.folder, progress=self, **options).sources[0]

    def update(self, task, done, total):
        pass

    def note(self, message):
        self.notes.append(message)

    def titles(self):
        """Every record of the raw store as a build would read it: its title, or why it has none."""
        found = dict.fromkeys(entries(self.folder), Reason.UNAVAILABLE)
        for locator, capture in captures(self.folder).items():
            record = dict(parse_reply(capture))[locator]
            found[locator] = record.reason if isinstance(record, Drop) else record.titles[0].value
        return found


@pytest.fixture
def harvester(tmp_path, monkeypatch):
    """A corpus whose source is a healthy repository of 35 records, in pages of 10."""
    monkeypatch.setattr(Pace, "back_off", lambda pace, attempt: 0)
    repository = Repository.of(35)
    with serve(repository) as site:
        harvester = Harvester(repository, site, tmp_path)
        harvester.configure()
        yield harvester


@pytest.fixture
def everything():
    return {f"oai:x:{number}": f"{number} {DELICATE}" for number in range(35)}
