"""Sites whose pages are crawled."""

import secrets
from email.utils import format_datetime

from harness.server import Reply, redirect
from harness.world.sources import WebSite


class Pages(WebSite):
    """One in four has a session token in every page, and one in four a wrong canonical link."""

    def __init__(self, world, name):
        super().__init__(world, name)
        self.habit = world.chance.choice(["session token", "home page", None, None])

    def answer(self, request):
        for document in self.documents:
            if request.path.startswith(f"/theses/{document.number}-"):
                is_here = request.path == document.path
                return self.page(document) if is_here else redirect(document.path, 301)
        return None

    def page(self, document):
        if not document.is_live:
            return Reply("Gone", 410 if document.number % 2 else 404)
        page = document.page(self.site.url + ("/" if self.habit == "home page" else document.path))
        token = f'<a href="/search;jsessionid={secrets.token_hex(16)}">Search</a>'
        return page.replace("<body>", f"<body>{token}") if self.habit == "session token" else page


class NumberedPages(Pages):
    def settings(self):
        return {"kind": "pages", "url": self.site.url + "/{id}", "ids": [1, len(self.documents)]}

    def answer(self, request):
        number = request.path[1:]
        return self.page(self.documents[int(number) - 1]) if number.isdecimal() else None


class ListedPages(Pages):
    def settings(self):
        return {"kind": "pages", "urls": f"{self.name}.txt"}

    def publish(self):
        super().publish()
        lines = (f"{self.site.url}/theses/{document.number}-0" for document in self.documents)
        self.write(f"{self.name}.txt", "\n".join(lines))


class Sitemap(Pages):
    faults = (*WebSite.faults, "only recent", "only recent")

    @property
    def listed(self):
        return self.live[-1:] if self.fault == "only recent" else self.live

    def settings(self):
        return {"kind": "pages", "sitemap": f"{self.site.url}/sitemap.xml"}

    def answer(self, request):
        if request.path != "/sitemap.xml":
            return super().answer(request)
        entries = "".join(
            f"<url><loc>{self.site.url}{document.path}</loc>"
            f"<lastmod>{document.changed_at.isoformat()}</lastmod></url>"
            for document in self.listed
        )
        return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


class Feed(Sitemap):
    """Its articles are fetched once, so that only `--full` would see an edit or a deletion."""

    events = ("addition", "twin", "move")

    def settings(self):
        return {"kind": "pages", "feed": f"{self.site.url}/feed"}

    def answer(self, request):
        if request.path != "/feed":
            return super().answer(request)
        items = "".join(
            f"<item><link>{self.site.url}{document.path}</link>"
            f"<pubDate>{format_datetime(document.changed_at)}</pubDate></item>"
            for document in self.listed
        )
        return f'<rss version="2.0"><channel><title>Theses</title>{items}</channel></rss>'
