"""Publishing to the stand-in Hub by commands, in this process, and reading what arrived."""

import io
import json

import pyarrow.parquet as pq

from harness.command import invoke
from harness.items import item_page

REPO = "lab/theses"


def command(*arguments):
    """All that a command printed. An expected failure is raised."""
    workers = ["--workers", 1] * (arguments[0] in ("run", "build", "rebuild"))
    return invoke(*arguments, *workers).output


def page_stating(number, languages=("en",), **tags):
    """An item page with more meta tags, where `DC_rights` stands for `DC.rights`."""
    more = "".join(f'<meta name="{k.replace("_", ".")}" content="{v}">' for k, v in tags.items())
    return item_page(number, languages=languages).replace("</head>", f"{more}</head>")


def _shards(files):
    return [
        pq.read_table(io.BytesIO(content))
        for path, content in files.items()
        if path.endswith(".parquet") and not path.startswith("urls/")
    ]


def with_text(hub, repo=REPO):
    """The documents whose rows the repository has now."""
    shards = _shards(hub.repo(repo).files())
    return {document for shard in shards for document in shard["document"].to_pylist()}


def published_stats(hub, repo=REPO):
    return json.loads(hub.repo(repo).files()["stats.json"])


def everything_sent(hub):
    """Every request, and every file of every commit, with the shards unpacked."""
    commits = [commit for repo in hub.repos.values() for commit in repo.commits]
    files = (content for commit in commits for content in commit.files.values())
    rows = [shard.to_pylist() for commit in commits for shard in _shards(commit.files)]
    sent = b"\n".join([*(body for _, _, body in hub.requests), *files])
    return (sent.decode(errors="replace") + str(rows)).casefold()
