"""Archives, which only ever add to what they hold: Wayback, Common Crawl and PubMed."""

import gzip
import hashlib

from harness.common_crawl import CommonCrawl
from harness.walls import WALLS
from harness.warcs import response
from harness.wayback import Archived, Wayback
from harness.world.sources import WebSite


class Archive(WebSite):
    """Captures never change. The nearest one of every third page is of a bot wall."""

    faults = ("500", "503", "wall", "refused")
    events = ("addition", "twin", "deletion")

    def settings(self):
        return {"kind": "wayback", "archive": self.site.url, "at": "20200101", **self.pages()}

    def pages(self):
        return {"urls": f"{self.name}.txt"}

    def publish(self):
        super().publish()
        urls = {f"http://{self.name}.example{each.path}": each for each in self.live}
        captures = [Archived(url, "20190601000000", each.page()) for url, each in urls.items()]
        captures += (Archived(url, "20200101000000", WALLS["challenge"]) for url in list(urls)[::3])
        self.answer = Wayback(captures, rows_a_page=5)
        self.answer.site = self.site
        self.write(f"{self.name}.txt", "\n".join(urls))


class ArchivedPrefix(Archive):
    events = ("addition", "twin")

    def pages(self):
        return {"prefix": f"{self.name}.example/theses/"}


class FileServer(WebSite):
    """Publishes whatever has changed as one more file."""

    def __init__(self, world, name):
        super().__init__(world, name)
        self._published = {}

    def publish(self):
        super().publish()
        states = {each.number: (each.edition, each.is_live) for each in self.documents}
        news = [
            each
            for each in self.documents
            if self._published.get(each.number) != states[each.number]
        ]
        self._published = states
        if news:
            self.add_file(news)


class NewsCrawl(FileServer):
    events = ("addition", "twin", "edit")

    def __init__(self, world, name):
        super().__init__(world, name)
        self.answer = CommonCrawl()

    def settings(self):
        return {"kind": "ccnews", "url": self.site.url, "from": "2023-12", "to": "2023-12"}

    def add_file(self, documents):
        pages = (
            response(f"http://{self.name}.example{each.path}", each.page()) for each in documents
        )
        self.answer.add("2023-12", pages)


class PubMed(FileServer):
    events = ("addition", "twin", "edit", "deletion")

    def __init__(self, world, name):
        super().__init__(world, name)
        self._pages = {"/baseline/": "", "/updatefiles/": ""}
        self._files = 0

    def settings(self):
        return {"kind": "pubmed", "url": self.site.url}

    def add_file(self, documents):
        self._files += 1
        folder = "/baseline/" if self._files == 1 else "/updatefiles/"
        name = f"pubmed24n{self._files:04}.xml.gz"
        citations = "".join(map(_citation, documents))
        file = gzip.compress(f"<PubmedArticleSet>{citations}</PubmedArticleSet>".encode())
        self._pages[folder] += f'<a href="{name}">{name}</a>\n'
        self._pages[folder + name] = file
        self._pages[f"{folder}{name}.md5"] = f"MD5({name})= {hashlib.md5(file).hexdigest()}"

    def answer(self, request):
        return self._pages.get(request.path)


def _citation(document):
    pmid = f'<PMID Version="1">{document.number + 1}</PMID>'
    if not document.is_live:
        return f"<DeleteCitation>{pmid}</DeleteCitation>"
    keywords = "".join(f"<Keyword>{phrase}</Keyword>" for phrase in document.keyphrases)
    return (
        f"<PubmedArticle><MedlineCitation>{pmid}<Article>"
        f"<ArticleTitle>{document.title}</ArticleTitle>"
        f"<Abstract><AbstractText>{document.abstract}</AbstractText></Abstract></Article>"
        f'<KeywordList Owner="NOTNLM">{keywords}</KeywordList></MedlineCitation></PubmedArticle>'
    )
