"""A made-up OAI-PMH repository to give to `serve`, with a hook for faults."""

import json
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from harness.oai_records import DELICATE, dc, envelope, error, header, record
from harness.server import Reply

TOKEN_START = "a+b/c=&%41 "  # what a careless client would mangle


@dataclass
class Stored:
    metadata: str | None  # None once it is deleted
    datestamp: str = "2024-01-01"
    set: str | None = None


@dataclass
class Repository:
    """`fault` takes a request's arguments and the right reply, and may give another."""

    records: dict[str, Stored]
    page_size: int = 10
    today: str = "2024-06-10"
    formats: tuple[str, ...] = ("oai_dc",)
    path: str = "/oai"
    states_size: bool = True
    by_seconds: bool = False
    token_pages: int | None = None  # how many pages a list gives before its token dies
    order: object = None  # a function that rearranges the list at each request
    fault: object = None
    asked: list[dict] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)  # the identifier of every record sent

    @classmethod
    def of(cls, count, **options):
        titles = {f"oai:x:{number}": f"{number} {DELICATE}" for number in range(count)}
        return cls({name: Stored(dc(title=title)) for name, title in titles.items()}, **options)

    def put(self, identifier, metadata):
        """Add, edit or, with None, delete a record today."""
        self.records[identifier] = Stored(metadata, self.today)

    def __call__(self, request):
        if request.path != self.path:
            return None
        query = request.query
        self.asked.append(query)
        body = self._answer(query)
        faulty = self.fault(query, body) if self.fault else None
        return Reply(body, headers={"Content-Type": "text/xml"}) if faulty is None else faulty

    def _answer(self, query):
        match verb := query.get("verb"):
            case "Identify":
                earliest = min((each.datestamp for each in self.records.values()), default="")
                content = (
                    "<repositoryName>Made-up Theses</repositoryName>"
                    f"<earliestDatestamp>{earliest}</earliestDatestamp>"
                    f"<granularity>YYYY-MM-DD{'Thh:mm:ssZ' * self.by_seconds}</granularity>"
                )
            case "ListMetadataFormats":
                content = "".join(
                    f"<metadataFormat><metadataPrefix>{prefix}</metadataPrefix></metadataFormat>"
                    for prefix in self.formats
                )
            case "ListSets":
                specs = sorted({stored.set for stored in self.records.values() if stored.set})
                if not specs:
                    return error("noSetHierarchy")
                content = "".join(
                    f"<set><setSpec>{spec}</setSpec><setName>All {spec}</setName></set>"
                    for spec in specs
                )
            case "GetRecord":
                if query["identifier"] not in self.records:
                    return error("idDoesNotExist")
                content = self._record(query["identifier"])
            case "ListRecords" | "ListIdentifiers":
                return self._list(verb, query)
            case _:
                return error("badVerb")
        return self._reply(verb, content)

    def _list(self, verb, query):
        if "resumptionToken" in query:
            if len(query) > 2 or not query["resumptionToken"].startswith(TOKEN_START):
                return error("badArgument")
            query = json.loads(query["resumptionToken"].removeprefix(TOKEN_START))
        if query["metadataPrefix"] not in self.formats:
            return error("cannotDisseminateFormat")
        since, until, wanted = query.get("from", ""), query.get("until", "~"), query.get("set")
        lengths = {len(query[name]) for name in ("from", "until") if name in query}
        if len(lengths) > 1 or (20 in lengths and not self.by_seconds) or since > until:
            return error("badArgument")
        names = [
            name
            for name, stored in self.records.items()
            if since <= stored.datestamp
            and stored.datestamp[: len(until)] <= until
            and wanted in (None, stored.set)
        ]
        names = self.order(names) if self.order else names
        if not names:
            return envelope('<error code="noRecordsMatch"/>', f"{self.today}T10:00:00Z")
        start = query.get("offset", 0)
        end = start + self.page_size
        if self.token_pages and start >= self.token_pages * self.page_size:
            return error("badResumptionToken")
        entry = self._record if verb == "ListRecords" else self._header
        token = TOKEN_START + json.dumps(query | {"offset": end}) if end < len(names) else ""
        size = f' completeListSize="{len(names)}"' if self.states_size else ""
        content = "".join(map(entry, names[start:end]))
        return self._reply(
            verb, f"{content}<resumptionToken{size}>{escape(token)}</resumptionToken>"
        )

    def _record(self, name):
        self.sent.append(name)
        stored = self.records[name]
        return record(name, stored.metadata, stored.datestamp, stored.set)

    def _header(self, name):
        return header(name, self.records[name].datestamp, self.records[name].metadata is None)

    def _reply(self, verb, content):
        return envelope(f"<{verb}>{content}</{verb}>", f"{self.today}T10:00:00.123Z")


def offset_of(query):
    """Where the page that a ListRecords request asks for starts. Other requests give None."""
    if query.get("verb") != "ListRecords":
        return None
    token = query.get("resumptionToken", "").removeprefix(TOKEN_START)
    return json.loads(token)["offset"] if token.startswith("{") else 0
