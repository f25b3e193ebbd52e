"""The truth: what a source holds, whatever it answers."""

import re
from dataclasses import dataclass
from datetime import datetime

from harness.items import abstract, keyphrases, page_with
from harness.oai_records import dc


@dataclass
class Document:
    number: int  # in the whole world. It has no handle, so only its title says who it is.
    work: int  # the same for twins, which share their abstract
    changed_at: datetime
    text: str  # the seed of its abstract
    edition: int = 1
    moves: int = 0
    has_twin: bool = False
    is_live: bool = True

    @property
    def title(self):
        return f"Thesis {self.number}, edition {self.edition}"

    @property
    def abstract(self):
        return abstract(self.text, words=60)

    @property
    def keyphrases(self):
        return keyphrases(f"{self.number}.{self.edition}".replace(".", "x"))

    @property
    def path(self):
        return f"/theses/{self.number}-{self.moves}"

    def page(self, canonical=None):
        page = page_with(
            ("citation_title", self.title),
            ("DCTERMS.abstract", self.abstract),
            *(("citation_keywords", phrase) for phrase in self.keyphrases),
        )
        link = f'<link rel="canonical" href="{canonical}">' if canonical else ""
        return page.replace("</head>", f"{link}</head>")

    def metadata(self, **fields):
        own = {"title": self.title, "description": self.abstract, "subject": self.keyphrases}
        return dc(**own | fields)


def number_in(title):
    return int(re.match(r"Thesis (\d+)", title)[1])
