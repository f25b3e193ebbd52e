"""Made-up news articles, in the markup of real templates."""

import json
import random
from datetime import UTC, datetime

from kpcorpus.builders.parsers.news import parse_article
from kpcorpus.records import Capture

_WORDS = (
    "the council harbor voted against new bridge while residents of that old quarter said they "
    "would rather keep their ferry because school children and market traders use it every morning"
)


def story_url(number):
    return f"https://www.nytimes.com/2016/05/{number % 28 + 1:02}/us/story-{number}.html"


def prose(number, words=80):
    return " ".join(random.Random(number).choices(_WORDS.split(), k=words)).capitalize() + "."


URL = "https://www.dailyferry.example/local/bridge-vote"
TITLE = "Council votes against the harbor bridge"
ARTICLE = f"""<nav><a href="/">Home</a></nav><article><h1>{TITLE}</h1><p>{prose(1)} HIV/AIDS.</p>
    <figure><figcaption>A caption</figcaption></figure><p>{prose(2)}</p></article>"""


def linked_data(kind="NewsArticle", **fields):
    graph = {"@graph": [{"@type": "WebSite"}, {"@type": kind} | fields]}
    return f'<script type="application/ld+json">{json.dumps(graph)}</script>'


def read_article(head="", body=ARTICLE, **tags):
    """An article of a site that has no parser of its own."""
    title = f"{TITLE} | Daily Ferry"
    return read(page(body, URL, title, head, og__site_name="The Daily Ferry", **tags))


def story(number, keywords=None, text=None):
    """An article as the New York Times served it in 2016."""
    return page(
        f'<p class="story-body-text">{text or prose(number)}</p>',
        canonical=story_url(number),
        title=f"Story {number}",
        news_keywords=keywords or f"Ferry {number},Harbor {number};Port",
    )


def page(body, canonical=None, title=None, head="", **metas):
    """Two underscores in a keyword argument stand for a colon."""
    if title:
        metas["og__title"] = title
    tags = [
        f'<meta name="{name.replace("__", ":")}" content="{content}">'
        for name, contents in metas.items()
        for content in ([contents] if isinstance(contents, str) else contents)
    ]
    if canonical:
        tags.append(f'<link rel="canonical" href="{canonical}">')
    return f"<html><head>{''.join(tags)}{head}</head><body>{body}</body></html>"


def read(html, url=None):
    body = html.encode() if isinstance(html, str) else html
    return parse_article(Capture("page.html", body, datetime(2019, 7, 1, tzinfo=UTC), url))


def text_of(record):
    return "".join(text.value for text in record.descriptions)


def keyphrases_of(record):
    return [";".join((subject.value, *subject.variants)) for subject in record.subjects]
