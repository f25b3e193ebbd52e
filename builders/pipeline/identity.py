"""Identity: who each record is. The register is asked, and learns those that it does not know.

A document's name is its source and key, unless another document has had that name first.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.credentials import MAY_HOLD_CREDENTIAL, Credentials, find_credentials
from kpcorpus.dataset.schema import REGISTER_FILE, RELEASE_FOLDER
from kpcorpus.limits import MAX_ADDRESS_CHARACTERS
from kpcorpus.logs import get_logger
from kpcorpus.records import Reason
from kpcorpus.store.migrate import migrating
from kpcorpus.store.register import catch_up, load_register
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD
from kpcorpus.text.traces import share_of_longer

_log = get_logger(__name__)

_MACROS = """
    CREATE MACRO name_of(source, key) AS
        source || ':' || regexp_replace(key, '[[:cntrl:]]', ' ', 'g');
    CREATE MACRO name_by_place(name, source, place, series) AS CASE
        WHEN series NOT NULL THEN name || '~' || md5(place)[:8]
        WHEN name = name_of(source, place) THEN name || ' (2)'
        ELSE name_of(source, place) END;
    CREATE MACRO name_by_title(name, title, text) AS
        name || '~' || md5(coalesce(title, text)::TEXT)[:8]
"""
# Where a capture does not say when it came and what its URL list called it, its entry does.
_VERSIONS = """
    INSERT INTO versions BY NAME
    WITH found AS (
        SELECT parsed.*, entry.first_crawl, entry.since_crawl, deleted, is_located_by_version,
            entry.version AS listed_version,
            coalesce(entry.segment = slot >> 32 AND entry.position = parsed.position, false)
                AND sources.source NOT NULL AS is_current,
            if(is_current OR crawl IS NULL, entry.key, listed_key) AS given_key,
            xor(parsed.version, if(given_key IS NULL, 0, hash_of(given_key))) AS keyed_version
        FROM parsed LEFT JOIN entries entry USING (source, locator) LEFT JOIN sources USING (source)
    )
    SELECT slot, position, ordinal, is_current, keyed_version AS version, line, found.source,
        publisher, found.locator, found.text, first_crawl,
        if(is_current AND is_located_by_version, listed_version, NULL) AS listed_locator,
        coalesce(if(is_current, since_crawl, found.crawl), if(deleted, since_crawl, 0), 0) AS crawl,
        coalesce(register.name, name_of(found.source, coalesce(given_key, key))) AS name,
        if(line IS NULL, found.url, register.url) AS url,
        coalesce(register.captured_at, found.captured_at) AS captured_at
    FROM found LEFT JOIN register ON register.version = keyed_version
"""
# An entry that no record answers to still counts, so that nothing can vanish. If reading its
# reply broke off, it shares that failure's slot.
_ENTRIES_WITHOUT_RECORDS = f"""
    INSERT INTO versions BY NAME
    SELECT failure.slot, true AS is_current, entry.source, entry.locator, first_crawl,
        name_of(entry.source, coalesce(entry.key, entry.locator)) AS name,
        if(segment IS NULL, coalesce(reason, '{Reason.UNAVAILABLE}'), '{Reason.UNREADABLE}')
            AS reason,
        if(segment IS NULL, error, 'it could not be read from the stored reply') AS detail
    FROM entries entry SEMI JOIN sources USING (source)
    ANTI JOIN (FROM versions WHERE is_current) USING (source, locator)
    LEFT JOIN (FROM parsed WHERE is_failure_of_capture) failure
        ON segment = failure.slot >> 32 AND entry.position = failure.position
    WHERE NOT deleted
"""
# Each withdrawn record stays a record, with no capture, so that it is still accounted for.
_WITHDRAWN_RECORDS = f"""
    INSERT INTO versions BY NAME
    SELECT DISTINCT true AS is_current, source, locator, document AS name,
        '{Reason.EXCLUDED}' AS reason, 'it was withdrawn' AS detail
    FROM withdrawals SEMI JOIN sources USING (source)
    WHERE NOT is_past AND (part NOT NULL OR (source, locator) NOT IN (
        SELECT (source, locator) FROM entries SEMI JOIN withdrawals USING (locator)
        WHERE NOT deleted
    ))
"""
# Of several captures that read the same, the first gives the name, the address and the time.
_ARRIVALS = """
    INSERT INTO arrivals BY NAME
    WITH firsts AS (
        SELECT * REPLACE (bool_or(is_current) OVER same AS is_current) FROM versions
        WHERE version NOT NULL AND line IS NULL
        WINDOW same AS (PARTITION BY version)
        QUALIFY 1 = row_number() OVER (same ORDER BY crawl, slot)
    )
    SELECT firsts.version, name, firsts.source, firsts.locator, firsts.url, firsts.captured_at,
        is_current, coalesce(first_crawl, firsts.crawl) AS first_crawl, firsts.crawl, place, series,
        is_sure, doi, date, has_subjects, title, firsts.text, sample, split AS pinned_split
    FROM firsts JOIN parsed USING (slot)
"""
_BY_PLACE = "name_by_place(name, source, place, series)"
_RENAME = f"""
    UPDATE arrivals SET is_renamed = true,
        name = if(is_renamed, name_by_title(name, title, text), {_BY_PLACE})
    WHERE version IN (SELECT unnest($versions::UBIGINT[]))
"""
# A record that was renamed before is renamed again, as is one that a release lists as renamed.
_AS_NAMED_BEFORE = f"""
    UPDATE arrivals SET is_renamed = true, name = {_BY_PLACE}
    WHERE hash_of(name) IN (SELECT name_hash FROM register)
            AND hash_of({_BY_PLACE}) IN (SELECT name_hash FROM register)
        OR {_BY_PLACE} IN (SELECT document FROM listed)
        OR name_by_title({_BY_PLACE}, title, text) IN (SELECT document FROM listed);
    UPDATE arrivals SET name = name_by_title(name, title, text)
    WHERE is_renamed AND name_by_title(name, title, text) IN (SELECT document FROM listed);
    UPDATE arrivals SET name = earlier.name FROM register earlier
    WHERE is_renamed AND arrivals.place = earlier.place AND arrivals.text = earlier.text
        AND earlier.name ^@ arrivals.name
"""
# All that claim a name which an arrival shares: lines of the register first, then arrivals.
_CLAIMS = """
    WITH claims AS NOT MATERIALIZED (
        SELECT line, name_hash, locator, place, series, state, doi, title, text, true AS is_sure,
            line IN (SELECT line FROM versions WHERE is_current) AS is_current
        FROM register WHERE text NOT NULL AND name_hash IN (SELECT hash_of(name) FROM arrivals)
        UNION ALL BY NAME
        SELECT version AS arrival, hash_of(name) AS name_hash, name, locator, place, series, state,
            doi, title, text, coalesce(is_sure, true) AS is_sure,
            coalesce(is_current, false) AS is_current, crawl, has_subjects, first_crawl
        FROM arrivals
    ), shared AS (
        FROM claims WHERE name_hash IN (
            SELECT name_hash FROM claims GROUP BY ALL HAVING count(*) > 1
        )
    ), samples AS (
        SELECT text, any_value(sample) AS sample
        FROM (SELECT text, sample FROM register UNION ALL SELECT text, sample FROM arrivals)
        SEMI JOIN shared USING (text) GROUP BY text
    )
    SELECT arrival, name_hash, name, locator, place, series, is_sure, is_current, state NOT NULL,
        doi, title, text, coalesce(sample, [])
    FROM shared LEFT JOIN samples USING (text)
    ORDER BY name_hash, line, crawl, NOT has_subjects, first_crawl, text, place, arrival
"""
_REGISTER = """
    INSERT INTO register BY NAME
    WITH numbered AS (
        SELECT version, text, (SELECT count(*) FROM register) + row_number() OVER (
            ORDER BY crawl, NOT coalesce(coalesce(split, pinned_split) ^@ 'test', false),
                NOT has_subjects, first_crawl, name, text, locator, place, version
        ) AS line
        FROM arrivals LEFT JOIN sources USING (source)
    ), marked AS (
        SELECT version, line, line = min(line) OVER (PARTITION BY text)
            AND text NOT IN (SELECT text FROM register WHERE sample NOT NULL) AS is_first
        FROM numbered
    )
    SELECT * EXCLUDE (is_sure, is_renamed, is_current, first_crawl, has_subjects, is_first)
        REPLACE (if(is_first, sample, NULL) AS sample), hash_of(name) AS name_hash
    FROM arrivals JOIN marked USING (version) ORDER BY line;
    UPDATE versions SET line = register.line, name = register.name, url = register.url,
        captured_at = register.captured_at
    FROM register WHERE versions.line IS NULL AND versions.version = register.version;
    DROP TABLE arrivals
"""
_RECORDS = f"""
    INSERT INTO records BY NAME
    SELECT row_number() OVER (ORDER BY first_crawl, name, first_text, locator, slot) AS id,
        slot, line, first_crawl, name, public(name) AS document, source, captured_at,
        public(locator) AS locator, public(coalesce(listed_locator, locator)) AS listed_locator,
        public(coalesce(url, if(regexp_matches(locator, '^https?://'), locator, NULL))) AS url,
        if(slot IS NULL, versions.reason, cleaned.reason) AS reason,
        public(if(slot IS NULL, versions.detail, cleaned.detail)) AS detail
    FROM versions LEFT JOIN cleaned USING (slot) WHERE is_current;
    CREATE VIEW described AS SELECT records.*, cleaned.* EXCLUDE (slot, reason, detail),
            CASE records.reason WHEN '{Reason.NO_TEXT}' THEN map_keys(removed_abstracts)
                WHEN '{Reason.NO_KEYPHRASES}' THEN map_keys(removed_keyphrases) ELSE []
            END AS emptied_by  -- the rules of cleaning that left it no text or no keyphrases
        FROM records LEFT JOIN cleaned USING (slot);
    UPDATE records SET reason = '{Reason.TOO_LARGE}',
        detail = 'more than {MAX_ADDRESS_CHARACTERS:,} characters of address'
    WHERE reason IS NULL
        AND greatest(length(document), length(url), length(locator)) > {MAX_ADDRESS_CHARACTERS}
"""
# The latest revision counts even if it is a deletion, and takes the first one's place in the order.
# A deletion is no record itself: it only gives the earlier revisions their reason.
_REVISIONS = f"""
    CREATE TABLE revised AS
        WITH revisions AS NOT MATERIALIZED (
            SELECT id, first_crawl, revision, is_deletion, records.locator,
                hash(records.source, place, if(is_sure, '', name)) AS record
            FROM records JOIN parsed USING (slot) WHERE revision NOT NULL
        ), repeated AS (  -- PubMed deletes one version, whose number opens its `revision`
            SELECT *, arg_max(is_deletion, (revision, id))
                OVER (PARTITION BY record, revision[:4]) AS is_gone
            FROM revisions
            WHERE record IN (SELECT record FROM revisions GROUP BY ALL HAVING count(*) > 1)
        )
        SELECT id, arg_min({{'id': id, 'crawl': first_crawl}}, id) OVER same AS first,
            arg_max({{'id': id, 'crawl': first_crawl, 'locator': locator, 'deletes': is_deletion}},
                    (NOT is_gone, revision, id)) OVER same AS latest
        FROM repeated WINDOW same AS (PARTITION BY record);
    UPDATE records SET reason = if(latest.deletes, '{Reason.DELETED}', '{Reason.DUPLICATE}'),
            detail = if(latest.deletes, 'deleted', 'replaced') || ' by ' || latest.locator
        FROM revised WHERE records.id = revised.id AND revised.id != latest.id;
    UPDATE records SET id = if(revised.id = latest.id, first.id, latest.id),
            first_crawl = if(revised.id = latest.id, first.crawl, latest.crawl)
        FROM revised WHERE records.id = revised.id AND revised.id IN (first.id, latest.id);
    DELETE FROM records WHERE slot IN (SELECT slot FROM parsed WHERE is_deletion);
    DROP TABLE revised
"""


class _Claim(NamedTuple):
    """A version's claim to a name. `arrival` is None for a line that the register has already."""

    arrival: int | None
    name_hash: int
    name: str
    locator: str | None
    place: str | None
    series: str | None
    is_sure: bool
    is_current: bool
    is_withdrawn: bool
    doi: str | None
    title: int | None
    text: int
    sample: list[int]


def open_register(work: Workspace) -> None:
    """Make the table `register` from raw/, with whatever only the dataset's copy still knows."""
    released = work.corpus.dataset / RELEASE_FOLDER / REGISTER_FILE
    with work.database.cursor() as cursor:
        load_register(cursor, work.corpus.raw)
        if released.exists() and catch_up(cursor, released, overrules=False):
            note = f"Splits and withdrawals are restored from {work.corpus.dataset}."
            work.workers.progress.note(note)


def identify(work: Workspace) -> Credentials:
    """Fill `versions`, and add the new ones to the register, as yet without origins.

    Give the credentials that must not be published, and make the macro `public`, which takes
    those out of a text.
    """
    with migrating(work.database, work.corpus):
        for statement in (_MACROS, _VERSIONS, _ENTRIES_WITHOUT_RECORDS, _WITHDRAWN_RECORDS):
            work.execute(statement)
        if work.count("SELECT count(*) FROM versions WHERE version NOT NULL AND line IS NULL"):
            work.execute(_ARRIVALS)
        if work.count("SELECT count(*) FROM arrivals"):
            if not work.recipe.follows_paper:
                _resolve_name_collisions(work)
            work.execute(_REGISTER)
        return _find_credentials(work)


def list_records(work: Workspace) -> None:
    """Fill `records` from the current versions, once those have been cleaned."""
    work.execute(_RECORDS)
    if work.count("SELECT count(revision) FROM parsed"):
        work.execute(_REVISIONS)


def _resolve_name_collisions(work: Workspace) -> None:
    """Leave a name to the first document that had it, and name others by their place or title."""
    work.execute(_AS_NAMED_BEFORE)
    for _ in () if work.release else ("by place", "by title"):
        by_name = groupby(map(_Claim._make, work.query(_CLAIMS)), attrgetter("name_hash"))
        refused = [claim.arrival for _, claims in by_name for claim in _refused(claims)]
        if not refused:
            break
        _log.info("%d records have the name of another document, and get their own.", len(refused))
        work.execute(_RENAME, versions=refused)


def _refused(claims: Iterator[_Claim]) -> Iterator[_Claim]:
    owner = [next(claims)]
    for claim in claims:
        if claim.arrival is None or _is_same_document(claim, owner):
            owner.append(claim)
        else:
            yield claim


def _is_same_document(claim: _Claim, owner: list[_Claim]) -> bool:
    """Tell whether a claim is a version of the document that owns the name.

    One handle or id needs the same title or nearly the same text beside it, and one URL needs both.
    """
    if any(o.place == claim.place and (claim.is_sure or o.locator == claim.locator) for o in owner):
        return True
    # Two records that one database holds at once are two, as two editorials with one title are.
    beside = (o for o in owner if o.is_current and o.series == claim.series)
    if claim.series and claim.is_current and any(o.place != claim.place for o in beside):
        return False
    # An address is a weaker sign than a handle or an id: templates get it wrong for a whole site.
    is_address = claim.name.partition(":")[2].startswith(("http://", "https://"))
    for other in reversed(owner):
        has_title = claim.title is not None and claim.title == other.title
        is_alike = share_of_longer(claim.sample, other.sample) >= NEAR_DUPLICATE_JACCARD
        # An export's key can be made of its title, which must not be all that gets a text erased.
        title_is_enough = not is_address and not (
            other.is_withdrawn and claim.series and not claim.doi
        )
        if claim.text == other.text or (has_title and (is_alike or title_is_enough)):
            return True
        if is_alike and not is_address:
            return True
    return False


def _find_credentials(work: Workspace) -> Credentials:
    addresses = work.query(
        """FROM (SELECT name, unnest([locator, url, name[len(source) + 2:]]) AS address, text
                 FROM versions
                 WHERE is_current AND regexp_matches(concat_ws(' ', name, locator, url), $pattern)
                 ORDER BY first_crawl, name, locator)
           WHERE regexp_matches(address, $pattern)""",
        pattern=MAY_HOLD_CREDENTIAL,
    )
    settings = (source.model_dump_json() for source in work.settings.sources)
    if credentials := find_credentials(settings, addresses):
        work.execute("CREATE TABLE redactions (private TEXT, redacted TEXT)")
        work.insert("redactions", _redactions(work, credentials).items())
        redacted = "(SELECT redacted FROM redactions WHERE private = value)"
        work.execute(f"CREATE MACRO public(value) AS coalesce({redacted}, value)")
    else:
        work.execute("CREATE MACRO public(value) AS value")
    return credentials


def _redactions(work: Workspace, credentials: Credentials) -> dict[str, str]:
    """Redact each name, address and detail that holds a credential. Distinct names stay so."""
    texts = work.query(
        """SELECT unnest([locator, listed_locator, url, detail]) FROM versions WHERE is_current
           UNION SELECT name FROM register"""
    )
    public = {text: credentials.removed_from(text) for (text,) in texts if text}
    query = """SELECT name FROM versions WHERE is_current
               AND name NOT IN (SELECT document FROM listed)
               GROUP BY name ORDER BY min(first_crawl), name"""
    names = {name: credentials.removed_from(name) for (name,) in work.query(query)}
    uses = Counter(name for name in names if names[name] == name)
    for name in names:
        if names[name] != name:
            uses[names[name]] += 1
            public[name] = names[name] + f" ({uses[names[name]]})" * (uses[names[name]] > 1)
    listed = set(work.column("SELECT document FROM listed"))
    return {text: public[text] for text in public if public[text] != text and text not in listed}
