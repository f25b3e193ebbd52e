"""A made-up EPrints: headings in its records, and the authors' keywords on its pages."""

from dataclasses import dataclass, field

from harness.items import abstract, keyphrases, page_with
from harness.oai_records import dc
from harness.oai_server import Repository, Stored

HOME = '<html><head><meta name="generator" content="EPrints 3.4"></head></html>'
HEADING = "QC Physics"


@dataclass
class EPrints:
    url: str = ""
    repository: Repository = field(default_factory=lambda: Repository({}, path="/cgi/oai2"))
    pages: dict = field(default_factory=lambda: {"/": HOME})

    def deposit(self, number, keywords=None, datestamp="2024-01-01"):
        keywords = keyphrases(number) if keywords is None else keywords
        metadata = dc(
            title=f"Thesis {number}",
            description=abstract(number),
            subject=HEADING,
            identifier=f"{self.url}/{number}/1/thesis.pdf",
            relation=[f"{self.url}/view/theses/", f"{self.url}/{number}/"],
        )
        self.repository.records[f"oai:eprints:{number}"] = Stored(metadata, datestamp)
        self.pages[f"/{number}/"] = page_with(
            ("eprints.title", f"Thesis {number}"),
            ("eprints.keywords", ", ".join(keywords)),
            ("DC.subject", HEADING),
        )

    def __call__(self, request):
        return self.pages.get(request.path) or self.repository(request)
