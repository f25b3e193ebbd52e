import json

from kpcorpus import Capture, Record, Subject, Text
from kpcorpus.builders import Parser
from kpcorpus.crawlers import ListSource
from kpcorpus.train import Model


class Shelf(ListSource):
    url: str
    tags: str = "tags"  # the field of a book that holds its keyphrases

    async def locators(self, client):
        index = json.loads((await client.fetch(f"{self.url}/index.json")).body)
        return {f"{self.url}/{book['id']}.json": book["changed"] for book in index}


def read_book(capture, source):
    book = json.loads(capture.body)
    return Record(
        titles=(Text(book["title"]),),
        descriptions=(Text(book["summary"], role="abstract"),),
        subjects=tuple(map(Subject, book[source.tags])),
    )


BOOK = Parser(Capture, lambda capture, source: isinstance(source, Shelf), read_book)


class LongestWords(Model):
    def predict(self, examples, progress):
        return [sorted(row.abstract.split(), key=len, reverse=True)[:10] for row in examples]
