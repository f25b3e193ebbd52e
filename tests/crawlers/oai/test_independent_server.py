"""Against oai-repo, a server that shares no code with ours, and Sickle, another client."""

from datetime import UTC, datetime

import oai_repo
from lxml import etree
from sickle import Sickle

from harness.oai_records import DELICATE, dc
from harness.server import serve
from harness.stores import captures, make_corpus
from kpcorpus.builders.parsers.oai import parse_reply
from kpcorpus.crawlers import crawl


class Theses(oai_repo.DataInterface):
    limit = 25

    def __init__(self):
        self.dates = {f"oai:example.org:{n}": datetime(2020, 1, 1, tzinfo=UTC) for n in range(130)}

    def get_identify(self):
        return oai_repo.Identify(
            repository_name="Theses",
            base_url="https://example.org/oai",
            admin_email=["admin@example.org"],
            earliest_datestamp="2020-01-01",
            deleted_record="no",
            granularity="YYYY-MM-DD",
        )

    def is_valid_identifier(self, identifier):
        return identifier in self.dates

    def get_metadata_formats(self, identifier=None):
        namespace = "http://www.openarchives.org/OAI/2.0/oai_dc/"
        return [oai_repo.MetadataFormat("oai_dc", f"{namespace[:-1]}.xsd", namespace)]

    def get_record_header(self, identifier):
        return oai_repo.RecordHeader(identifier, self.dates[identifier])

    def get_record_metadata(self, identifier, metadataprefix):
        title = f"{identifier} of {self.dates[identifier].year}"
        return etree.fromstring(dc(title=title, description=DELICATE, subject=["潮", identifier]))

    def get_record_abouts(self, identifier):
        return []

    def list_identifiers(
        self, metadataprefix, filter_from=None, filter_until=None, filter_set=None, cursor=0
    ):
        names = [name for name, date in self.dates.items() if date >= (filter_from or date)]
        return names[cursor : cursor + self.limit], len(names), None


def ours(folder):
    records = {name: dict(parse_reply(page))[name] for name, page in captures(folder).items()}
    return {
        name: {
            "title": [title.value for title in record.titles],
            "description": [description.value for description in record.descriptions],
            "subject": [subject.value for subject in record.subjects],
        }
        for name, record in records.items()
    }


def sickles(url):
    records = Sickle(url).ListRecords(metadataPrefix="oai_dc")
    return {record.header.identifier: record.metadata for record in records}


def test_the_records_equal_sickles(tmp_path):
    theses = Theses()
    repository = oai_repo.OAIRepository(theses)
    with serve({"/oai": lambda request: bytes(repository.process(request.query))}) as site:
        url = f"{site.url}/oai"
        make_corpus(tmp_path, {"kind": "oai", "url": url})
        assert crawl(tmp_path).sources[0].new == 130
        assert ours(tmp_path) == sickles(url)
        theses.dates["oai:example.org:7"] = theses.dates["oai:example.org:new"] = datetime.now(UTC)
        [again] = crawl(tmp_path).sources
        assert (again.new, again.changed, again.unchanged, again.problem) == (1, 1, 0, None)
        assert ours(tmp_path) == sickles(url)
