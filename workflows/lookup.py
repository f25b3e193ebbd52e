"""Finding the document that a person means by a name, a URL, a DOI or an OAI identifier."""

import re
from collections.abc import Iterator

from kpcorpus.builders.parsers.fields import handle_in
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.credentials import Credentials
from kpcorpus.errors import UsageError
from kpcorpus.records import Reason
from kpcorpus.text.dois import doi_in

_MATCHES_SHOWN = 5
_SCHEME_OR_SLASH = "^https?://|/$"

# `standing` puts a document before its duplicates, and both before what the corpus no longer has.
_KNOWN = f"""
    CREATE TABLE IF NOT EXISTS known AS
    SELECT name, document, records.source, records.locator, records.url, place, doi,
        coalesce(reason IN ('{Reason.DUPLICATE}', '{Reason.NEAR_DUPLICATE}'),
            false)::INT AS standing
    FROM records LEFT JOIN parsed USING (slot)
    UNION ALL SELECT document, document, source, locator, url, part, doi, 2 FROM withdrawals
    UNION ALL SELECT name, name, source, locator, url, place, doi, 3 FROM register
        WHERE name NOT NULL AND line NOT IN (SELECT line FROM records WHERE line NOT NULL)
    UNION ALL SELECT name, name, source, locator, url, NULL, NULL, 3 FROM versions
        WHERE line IS NULL AND NOT is_current
"""
_KEY = "document[len(source) + 2:]"
_IS_ITS_OWN = f"$name IN ({_KEY}, locator, place, url)"


def find_document(work: Workspace, typed: str, credentials: Credentials) -> str:
    """Find a document's stored name, with any credentials. It may be dropped or withdrawn."""
    work.execute(_KNOWN)
    name = credentials.removed_from(typed.strip())
    found = (_matches(work, sql, value) for sql, value in _conditions(typed, name) if value)
    best = min(filter(None, found), key=lambda matches: matches[0][2] > 1, default=[])
    if len(best) == 1:
        return best[0][0]
    if best:
        documents = ", ".join(document for _, document, _ in best)
        raise UsageError(f"{name!r} fits several documents. Name one, such as: {documents}")
    nearest = work.query(
        "SELECT document FROM records ORDER BY levenshtein(document, $name), id LIMIT 1", name=name
    )
    hint = "".join(f" The nearest is {document!r}." for (document,) in nearest)
    raise UsageError(f"No record in {work.corpus.folder} is named {name!r}.{hint}")


def _conditions(typed: str, name: str) -> Iterator[tuple[str, str | None]]:
    """Yield the SQL conditions that may find a document, with their values, the surest first."""
    yield "name = $name", typed
    yield "document = $name", name
    yield _IS_ITS_OWN, name
    yield "document = $name", re.sub(r"#[a-z]+$", "", name)  # a row's id
    yield "$name IN (source || ':' || locator, source || ':' || place, source || ':' || url)", name
    yield "doi = $name", doi_in([name])
    address = name.removeprefix("oai:")
    yield f"{_KEY} = $name", handle_in([name, address])
    yield f"{_KEY} = regexp_extract($name, '^oai:[^:]+:(.+)', 1)", name
    bare = (
        f"regexp_replace({cell}, '{_SCHEME_OR_SLASH}', '', 'g')"
        for cell in (_KEY, "locator", "url")
    )
    yield f"$name IN ({', '.join(bare)})", re.sub(_SCHEME_OR_SLASH, "", address)


def _matches(work: Workspace, condition: str, value: str) -> list[tuple[str, str, int]]:
    query = f"""SELECT name, min(document), min(standing) AS best FROM known WHERE {condition}
                GROUP BY name QUALIFY best = min(best) OVER ()
                ORDER BY 2 LIMIT {_MATCHES_SHOWN}"""
    return list(work.query(query, name=value))
