"""What every source has: documents, settings, and now and then a fault."""

from harness.server import Reply, redirect
from harness.walls import MAINTENANCE, WALLS

OUTAGES = {
    "500": Reply("Internal error", 500),
    "503": Reply("Down for maintenance", 503),
    "403": Reply("Forbidden", 403),
    "404": Reply("Not found", 404),
    "wall": WALLS["challenge"],
    "unknown wall": WALLS["unknown challenge"],
    "maintenance": MAINTENANCE,
    "login": redirect("/login"),
}


class Source:
    faults = ()
    events = ("addition", "twin", "edit", "deletion", "move")

    def __init__(self, world, name):
        self.world, self.name = world, name
        self.documents = []  # also those that are deleted
        self.fault, self.fault_days = None, 0
        self.has_just_moved = False  # and no complete crawl has come since

    @property
    def live(self):
        return [document for document in self.documents if document.is_live]

    def move(self):
        self.world.chance.choice(self.live).moves += 1

    def publish(self):
        """Called when its documents or its fault have changed."""

    def write(self, name, text):
        path = self.world.corpus / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text("utf-8") != text:
            path.write_text(text, "utf-8")


class WebSite(Source):
    faults = (*OUTAGES, "refused", "robots")

    def __init__(self, world, name):
        super().__init__(world, name)
        self.site = world.network.open(self)

    def publish(self):
        self.world.network.set_listening(self.site, self.fault != "refused")

    def __call__(self, request):
        if request.path == "/robots.txt":
            return "User-agent: *\nDisallow: /" if self.fault == "robots" else None
        if request.path == "/login":
            return WALLS["login"]
        return OUTAGES.get(self.fault) or self.answer(request)
