"""The kind of source `pubmed`."""

from kpcorpus.config.sources import WebAddress, WebSource


class PubmedSource(WebSource):
    crawler = "kpcorpus.crawlers.pubmed:PubmedSpider.crawl"

    url: WebAddress
    """The folder that holds `baseline/` and `updatefiles/`."""

    @property
    def origin(self) -> str:
        return "PubMed's baseline and updates"

    def for_release(self) -> dict[str, str]:
        return {"url": self.url}
