"""Repositories that are harvested by OAI-PMH."""

from itertools import count

from harness.oai_records import envelope, header
from harness.oai_server import Repository, Stored
from harness.server import Reply, redirect
from harness.world.sources import WebSite


class OaiRepository(WebSite):
    """Half of them never report a deletion. A move changes its host, and every identifier."""

    faults = (
        *WebSite.faults,
        *("unstable", "half indexed", "empty index", "from: 422", "from: 500"),
        *("tokens die", "endless tokens"),
    )

    def __init__(self, world, name):
        super().__init__(world, name)
        self.reports_deletions = world.chance.random() < 0.5
        self.url, self.homes = self.site.url, 1
        self._turns = count()

    def settings(self):
        return {"kind": "oai", "url": f"{self.url}/oai"}

    def move(self):
        """The old host either redirects, or is switched off and the user edits the settings."""
        old, self.site = self.site, self.world.network.open(self)
        self.homes, self.has_just_moved = self.homes + 1, True
        for document in self.documents:
            document.changed_at = self.world.moment()
        if self.world.chance.random() < 0.5:
            old.pages = lambda request: redirect(self.site.url + request.target, 301)
        else:
            self.url = self.site.url
        self.world.network.set_listening(old, self.url != self.site.url)

    def publish(self):
        super().publish()
        shown = self.documents if self.reports_deletions else self.live
        records = {
            f"oai:home{self.homes}:{document.number}": Stored(
                self.metadata(document) if document.is_live else None,
                f"{document.changed_at:%Y-%m-%dT%H:%M:%SZ}",
            )
            for document in ([] if self.fault == "empty index" else shown)
        }
        self.repository = Repository(
            records,
            page_size=4,
            by_seconds=True,
            token_pages=1 if self.fault == "tokens die" else None,
            order={"unstable": self._rotated, "half indexed": self._half}.get(self.fault),
        )

    def metadata(self, document):
        return document.metadata()

    def answer(self, request):
        self.repository.today = self.world.today.isoformat()
        if "from" in request.query and (self.fault or "").startswith("from"):
            return Reply("Bad request", int(self.fault[-3:]))
        if self.fault == "endless tokens" and request.query["verb"].startswith("List"):
            turn = next(self._turns)
            token = f'<resumptionToken completeListSize="2">{turn}</resumptionToken>'
            verb, ghost = request.query["verb"], header(f"oai:ghost:{turn}", deleted=True)
            return envelope(f"<{verb}><record>{ghost}</record>{token}</{verb}>")
        return self.repository(request)

    def _half(self, names):
        """Not after a move: nothing could then tell the other half from records that are gone."""
        return names if self.has_just_moved else names[::2]

    def _rotated(self, names):
        place = next(self._turns) % (len(names) or 1)
        return names[place:] + names[:place]


class EPrints(OaiRepository):
    """The keywords are only on its landing pages."""

    def settings(self):
        return super().settings() | {"landing_pages": True}

    def metadata(self, document):
        return document.metadata(subject=[], relation=f"{self.site.url}/{document.number}/")

    def answer(self, request):
        pages = (each.page() for each in self.live if request.path == f"/{each.number}/")
        return super().answer(request) if request.path == "/oai" else next(pages, None)
