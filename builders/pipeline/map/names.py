"""Names: a document's is its source and key, unless the key cannot tell it from another."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.dataset.release import read_list
from kpcorpus.logs import get_logger
from kpcorpus.sessions import MAY_HOLD_SESSION, SESSION_IN_ADDRESS
from kpcorpus.store.upgrade import PAST_IN_FORMAT_1
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD

_log = get_logger(__name__)

# The place of an export's record is its database, a space, and its identity there.
_BY_PLACE = """if(
    place != locator AND regexp_matches(place, '^[a-z-]+ '),
    suffixed(name, place),
    source || ':' || regexp_replace(place, '[[:cntrl:]]', ' ', 'g')
)"""
_NAMESAKES = """
    WITH namesakes AS (
        FROM versions WHERE text NOT NULL AND name IN (
            SELECT name FROM versions WHERE text NOT NULL GROUP BY name
            HAVING min(place) != max(place) AND min(text) != max(text)
        )
    )
    SELECT version, name, place, title, text, sample FROM samples JOIN namesakes USING (version)
    ORDER BY name, released_split IS NULL, since_crawl, NOT has_subjects, first_crawl, text, place
"""


class _Version(NamedTuple):
    version: int
    name: str
    place: str
    title: int | None
    text: int
    sample: list[int]


def name_versions(work: Workspace) -> None:
    if work.release:
        folder = work.corpus.resolve(work.corpus.settings.build.release or "")
        for split in work.release.splits:
            work.insert("listed", ((line.document, split) for line in read_list(folder, split)))
    work.execute(
        """UPDATE versions SET released_split = split FROM released
           WHERE since_crawl < 0 AND name = document AND versions.locator = released.locator"""
    )
    if work.recipe.follows_paper:
        return
    _remove_sessions(work)
    if work.release:  # it has only some of the namesakes, but it says what each was called
        work.execute(
            f"""UPDATE versions SET name = {_BY_PLACE}
                WHERE {_BY_PLACE} IN (SELECT document FROM listed)"""
        )
    elif work.count("SELECT count(*) - count(DISTINCT name) FROM versions"):
        _separate_namesakes(work)


def _remove_sessions(work: Workspace) -> None:
    """What 0.1.0 stored keeps its name, on which its split depends."""
    suspects = f"versions WHERE regexp_matches(concat(name, url), '{MAY_HOLD_SESSION}')"
    if not work.count(f"SELECT count(*) FROM {suspects}"):
        return
    for pattern, replacement in SESSION_IN_ADDRESS:
        work.execute(
            f"""UPDATE versions SET name = regexp_replace(name, $pattern, $replacement, 'g'),
                    url = regexp_replace(url, $pattern, $replacement, 'g')
                WHERE since_crawl > {PAST_IN_FORMAT_1} AND name NOT IN (SELECT document FROM listed)
                    AND regexp_matches(concat(name, ' ', url), $pattern)""",
            pattern=pattern,
            replacement=replacement,
        )


def _separate_namesakes(work: Workspace) -> None:
    """A key stays with the first document that had it. Any other is named by its place."""
    namesakes = groupby(map(_Version._make, work.query(_NAMESAKES)), attrgetter("name"))
    work.insert("strangers", ((other,) for _, own in namesakes for other in _strangers(own)))
    if count := work.count("SELECT count(*) FROM strangers"):
        _log.info("%d records have the key of another text, and are named by their place.", count)
        work.execute(
            f"""UPDATE versions SET name = {_BY_PLACE} || if(name = {_BY_PLACE}, ' (2)', '')
                WHERE version IN (FROM strangers)"""
        )


def _strangers(namesakes: Iterator[_Version]) -> Iterator[int]:
    own = [next(namesakes)]
    for version in namesakes:
        if any(_is_same_document(version, other) for other in reversed(own)):
            own.append(version)
        else:
            yield version.version


def _is_same_document(one: _Version, other: _Version) -> bool:
    if one.place == other.place or one.text == other.text:
        return True
    same_title = one.title is not None and one.title == other.title
    shared = len(set(one.sample).intersection(other.sample))
    is_alike = shared >= NEAR_DUPLICATE_JACCARD * max(len(one.sample), len(other.sample), 1)
    # An address is a weaker sign than a handle or an id: templates get it wrong for a whole site.
    is_address = one.name.partition(":")[2].startswith(("http://", "https://"))
    return (same_title and is_alike) if is_address else (same_title or is_alike)
