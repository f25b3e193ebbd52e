"""A made-up news site, whose feeds and news sitemap list only its latest articles."""

from harness.articles import page, prose
from harness.server import Reply

NEWS = 'xmlns:news="http://www.google.com/schemas/sitemap-news/0.9"'


def article(number, **tags):
    tags = {"keywords": f"ferry {number},harbor {number}"} | tags
    text = f"<h1>Story {number}</h1><p>{prose(number)}</p><p>{prose(-number - 0.5)}</p>"
    return page(f"<article>{text}</article>", title=f"Story {number}", og__type="article", **tags)


class Newspaper(dict):
    """The pages for `serve`."""

    def __init__(self, listed=5):
        super().__init__({"/rss": self._rss, "/atom": self._atom, "/news.xml": self._sitemap})
        self.listed = listed
        self.published = []

    def publish(self, count=1, section="news", **tags):
        for number in range(len(self.published), len(self.published) + count):
            self.published.append(f"/{section}/{number}")
            self[self.published[-1]] = article(number, **tags)

    def _latest(self, request):
        """Each one's address, and the two keywords that the lists give it."""
        for path in self.published[-self.listed :]:
            number = path.rpartition("/")[2]
            yield f"http://{request.headers['Host']}{path}", f"Café {number}", f"Pier {number}"

    def _rss(self, request):
        items = "".join(
            f"<item><link>{url}?utm_source=rss&amp;utm_medium=feed#top</link>"
            f"<category>{first}</category><category><![CDATA[{second}]]></category></item>"
            for url, first, second in self._latest(request)
        )
        return _xml(f'<rss version="2.0"><channel><title>R & D</title>{items}</channel></rss>')

    def _atom(self, request):
        entries = "".join(
            f'<entry><link rel="replies" href="{url}/comments"/><link href="{url}"/>'
            f'<category term="7" label="{first}"/><category term="{second}"/></entry>'
            for url, first, second in self._latest(request)
        )
        return _xml(f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>')

    def _sitemap(self, request):
        entries = "".join(
            f"<url><loc>{url}</loc><lastmod>{2000 + len(self.published)}</lastmod>"
            f"<news:news><news:keywords>{first}, {second}</news:keywords></news:news></url>"
            for url, first, second in self._latest(request)
        )
        return _xml(f"<urlset {NEWS}>{entries}</urlset>")


def _xml(text):
    content = f'<?xml version="1.0" encoding="utf-8"?>\n<!-- <made up> -->{text}'
    return Reply(content, headers={"Content-Type": "application/xml"})
