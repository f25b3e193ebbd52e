"""Removals: what is withdrawn, excluded or struck from a sheet stays out, however it comes again.

A document is every line of the register with its name, or with its title and much of its text. A
line with only its text is a copy: it goes too, but its own name and address are not barred.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from kpcorpus.builders.pipeline.parse import ParsedSegment
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.records import Reason
from kpcorpus.store.contents import capture_digest, parts_of
from kpcorpus.store.register import COPY, WITHDRAWN
from kpcorpus.store.withdrawals import Withdrawal
from kpcorpus.text.traces import BOILERPLATE_TEXTS, share_of_longer, share_of_shorter

Lines = dict[int, bool]  # of the register, each with whether it is the document's and no copy

# Of the shorter text, under one title and under two. An added copyright line leaves all of it.
_UNDER_ONE_TITLE, _UNDER_TWO_TITLES = 0.6, 0.85
_OF_THE_LONGER = 1 / 3  # or a stock sentence would take along every text that has it

_NEIGHBOURS = f"""
    WITH own AS (FROM register WHERE line IN (SELECT unnest($lines::BIGINT[]))),
    samples AS NOT MATERIALIZED (SELECT text, sample FROM register WHERE sample NOT NULL),
    wanted AS (
        SELECT text, sample, unnest(sample) AS shingle FROM samples SEMI JOIN own USING (text)
    ), holders AS (
        FROM (SELECT text, unnest(sample) AS shingle FROM samples) SEMI JOIN wanted USING (shingle)
    ), boilerplate AS (
        SELECT text, list(shingle) AS boilerplate FROM wanted WHERE shingle IN (
            SELECT shingle FROM holders GROUP BY ALL HAVING count(*) >= {BOILERPLATE_TEXTS}
        ) GROUP BY text
    ), alike AS (
        SELECT wanted.text, holders.text AS other, any_value(sample) AS sample
        FROM wanted JOIN holders USING (shingle) WHERE wanted.text != holders.text
        GROUP BY wanted.text, holders.text HAVING count(*) > 1
    )
    SELECT own.line, other.line, own.name_hash = other.name_hash, own.title = other.title, NULL
    FROM own JOIN register other USING (name_hash)
    UNION ALL SELECT own.line, other.line, false, own.title = other.title, NULL
    FROM own JOIN register other USING (text)
    UNION ALL SELECT own.line, other.line, false, own.title = other.title,
        [alike.sample, samples.sample, coalesce(boilerplate, [])]
    FROM own JOIN alike USING (text) LEFT JOIN boilerplate USING (text)
    JOIN samples ON samples.text = alike.other JOIN register other ON other.text = alike.other
"""
# A withdrawal that the register lacks is of a record that had no text, or is from format 2.
_ENTER_WITHDRAWALS = f"""
    INSERT INTO register BY NAME
    SELECT (SELECT count(*) FROM register) + row_number() OVER (ORDER BY name, text) AS line, *,
        hash_of(name) AS name_hash, origin_of(name) AS origin, source AS origin_source
    FROM (SELECT document AS name, text, min(source) AS source, min(locator) AS locator
          FROM withdrawals GROUP BY ALL) own
    WHERE NOT EXISTS (FROM register WHERE name_hash = hash_of(own.name)
                      AND register.text IS NOT DISTINCT FROM own.text);
    UPDATE register SET state = if(is_copy, '{COPY}', '{WITHDRAWN}')
    FROM (SELECT hash_of(document) AS name_hash, text, bool_and(is_copy) AS is_copy
          FROM withdrawals GROUP BY ALL) own
    WHERE register.name_hash = own.name_hash AND register.text IS NOT DISTINCT FROM own.text
        AND state IS DISTINCT FROM '{WITHDRAWN}'
"""
# A line's locator is not the document's to bar if another document is there now.
_STORED = """
    WITH marks AS (SELECT unnest($lines::BIGINT[]) AS line, unnest($own::BOOLEAN[]) AS is_own),
    found AS (
        SELECT register.name, register.source, register.locator, place, register.url, doi,
            register.text, slot, position, coalesce(is_current, false) AS is_current, is_own
        FROM marks JOIN register USING (line) LEFT JOIN versions USING (line)
        WHERE register.version NOT NULL
        UNION ALL SELECT name, source, versions.locator, coalesce(place, versions.locator),
            versions.url, doi, NULL, slot, versions.position, is_current, true
        FROM versions LEFT JOIN (SELECT slot, place, doi FROM parsed) USING (slot)
        WHERE line IS NULL AND name IN (SELECT unnest($names::TEXT[]))
    ), others AS (
        SELECT versions.source, versions.locator, place, versions.url FROM versions
        LEFT JOIN register USING (line)
        WHERE is_current AND line NOT NULL AND line NOT IN (SELECT line FROM marks WHERE is_own)
    )
    SELECT DISTINCT name, source, locator, place,
        if(url IN (SELECT url FROM others WHERE url NOT NULL), NULL, url), doi, text,
        slot >> 32, position, is_current,
        NOT is_own OR (NOT is_current AND (source, locator, place) IN (
            SELECT (source, locator, place) FROM others
        ))
    FROM found ORDER BY ALL
"""


def lines_named(work: Workspace, names: Iterable[str]) -> dict[str, list[int]]:
    """Find the register's lines of each name, which may be typed with its credentials or not."""
    query = """WITH typed AS (SELECT unnest($names::TEXT[]) AS typed)
               SELECT typed, list(DISTINCT line) FROM (
                   SELECT typed, line FROM typed JOIN register ON name_hash = hash_of(typed)
                   UNION ALL SELECT typed, line FROM typed JOIN register ON public(name) = typed
               ) GROUP BY typed"""
    return dict(work.query(query, names=wanted)) if (wanted := list(names)) else {}


def same_documents(work: Workspace, seeds: Mapping[str, Iterable[int]]) -> dict[str, Lines]:
    """Extend each group of lines to all the lines of their documents, and to their copies."""
    found = {key: dict.fromkeys(lines, True) for key, lines in seeds.items()}
    pending = {key: set(lines) for key, lines in found.items()}
    while asked := set().union(*pending.values()):  # each round follows one move or edit
        neighbours = defaultdict(list)
        for line, other, has_name, has_title, samples in work.query(_NEIGHBOURS, lines=list(asked)):
            if samples is None or _is_same_text(has_title, *samples):
                neighbours[line].append((other, bool(has_name or has_title)))
        for key, lines in found.items():
            reached = [pair for line in pending[key] for pair in neighbours[line]]
            pending[key] = {line for line, is_own in reached if is_own and not lines.get(line)}
            lines |= {line: False for line, _ in reached if line not in lines}
            lines |= dict.fromkeys(pending[key], True)
    return found


def _is_same_text(
    has_title: bool, one: list[int], other: list[int], boilerplate: list[int]
) -> bool:
    share = share_of_shorter(one, other, boilerplate)
    if has_title:
        return share >= _UNDER_ONE_TITLE
    return share >= _UNDER_TWO_TITLES and share_of_longer(one, other) >= _OF_THE_LONGER


def mark_removals(work: Workspace) -> None:
    """Set the register's `state` for all that is withdrawn, and the records' `removed_by`."""
    if work.count("SELECT count(*) FROM withdrawals"):
        work.execute(_ENTER_WITHDRAWALS)
    names = work.settings.build.exclude_documents
    withdrawn = work.column(f"SELECT line FROM register WHERE state = '{WITHDRAWN}'")
    found = same_documents(
        work,
        {
            "withdrawn": withdrawn,
            "excluded": [line for lines in lines_named(work, names).values() for line in lines],
        },
    )
    if names:
        work.execute(
            """UPDATE records SET removed_by = 'in `exclude_documents`'
               WHERE name IN $names OR document IN $names
                   OR line IN (SELECT unnest($lines::BIGINT[]))""",
            names=list(names),
            lines=list(found["excluded"]),
        )
    if found["withdrawn"]:
        work.execute(
            f"""UPDATE register SET state = if(line IN (SELECT unnest($own::BIGINT[])),
                    '{WITHDRAWN}', '{COPY}')
                WHERE line IN (SELECT unnest($lines::BIGINT[]))
                    OR text IN (SELECT text FROM register WHERE state NOT NULL)""",
            own=[line for line, is_own in found["withdrawn"].items() if is_own],
            lines=list(found["withdrawn"]),
        )
        work.execute(
            """UPDATE records SET removed_by = 'it was withdrawn'
               WHERE line IN (SELECT line FROM register WHERE state NOT NULL)"""
        )


def drop_removed(work: Workspace) -> None:
    """Drop the marked records. Until now they stay, so that no duplicate takes their place."""
    work.execute(
        f"""UPDATE records SET reason = '{Reason.EXCLUDED}', detail = removed_by
            WHERE removed_by NOT NULL"""
    )


def still_stored(work: Workspace) -> Lines:
    """Find the withdrawn lines of which raw/ holds a capture."""
    return dict(
        work.query(
            f"""SELECT line, state = '{WITHDRAWN}' FROM register SEMI JOIN versions USING (line)
                WHERE state NOT NULL"""
        )
    )


def withdrawals_of(
    work: Workspace, segments: dict[int, ParsedSegment], lines: Lines, names: Iterable[str] = ()
) -> Iterator[Withdrawal]:
    """Describe some lines, and the textless records with some names, for crawls to keep out."""

    @lru_cache(maxsize=1)
    def contents(
        segment: int | None, position: int
    ) -> tuple[dict[str, str | None], str | None, str]:
        """Give the digests of a capture's parts, its own if it is a record, and its locator."""
        if segment is None:
            return {}, None, ""
        capture = segments[segment].raw.glance_at(position)
        whole = None if capture.harvested else capture_digest(capture)
        return parts_of(capture), whole, capture.locator

    values = {"lines": list(lines), "own": list(lines.values()), "names": list(names)}
    for found in list(work.query(_STORED, **values)):
        name, source, locator, place, url, doi, text, *stored, is_current, is_copy = found
        parts, whole, file = contents(*stored)
        part = place if whole and place in parts and len(parts) > 1 else None
        yield Withdrawal(
            *(name, source, locator, part),
            key=_key_in_exports(work, locator.removeprefix(f"{file}/"), locator, name),
            url=url,
            doi=doi,
            digest=parts.get(part or locator, whole) if text else None,
            text=text,
            is_copy=is_copy,
            is_past=not is_current,
        )


def _key_in_exports(work: Workspace, key: str, locator: str, name: str) -> str | None:
    """Give a record's DOI or PMID, unless other records share it, as a book's chapters can."""
    query = """SELECT count(*) FROM versions WHERE is_current AND ends_with(locator, $key)
               AND name[len(source) + 2:] != $name[strpos($name, ':') + 1:]
               OR contains(locator, '/' || $key || ' (') AND name != $name"""
    is_lasting = key != locator and key.startswith(("doi:", "pmid:"))
    return key if is_lasting and not work.count(query, key=key, name=name) else None
