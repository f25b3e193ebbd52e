"""Reduce: deciding from fingerprints which records stay. tables.sql describes its tables."""

from kpcorpus.builders.pipeline.cache import INDEX_SCHEMA, Mapped
from kpcorpus.builders.pipeline.map.learn import is_learned
from kpcorpus.builders.pipeline.reduce import duplicates
from kpcorpus.builders.pipeline.reduce.corrections import correct_rows, drop_rejected_documents
from kpcorpus.builders.pipeline.reduce.duplicates import LEAKED_ROW, drop_emptied_documents
from kpcorpus.builders.pipeline.reduce.exported import drop_repeated_dois, tell_namesakes_apart
from kpcorpus.builders.pipeline.reduce.filters import (
    filter_by_count,
    filter_documents,
    filter_languages,
)
from kpcorpus.builders.pipeline.reduce.revisions import replace_earlier_revisions
from kpcorpus.builders.pipeline.reduce.site_labels import find_site_labels
from kpcorpus.builders.pipeline.reduce.splits import assign_splits
from kpcorpus.builders.pipeline.reduce.withdrawals import drop_excluded, list_excluded
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.habits import Habit
from kpcorpus.credentials import MAY_HOLD_CREDENTIAL, Credentials, find_credentials
from kpcorpus.dataset.release import Release
from kpcorpus.limits import MAX_ADDRESS_CHARACTERS
from kpcorpus.records import Reason

# An entry that no mapped record answers to still counts, so nothing can vanish here.
_CURRENT_VERSIONS = f"""
    CREATE TABLE current AS (  -- joined and sorted in one step, it could not spill
        SELECT entry.source, entry.locator, entry.first_crawl, entry.segment, entry.position,
            mapped.ordinal, start, size, own.url, captured_at, rows[1].text AS text,
            coalesce(name, entry.source || ':' || regexp_replace(
                coalesce(entry.key, entry.locator), '[[:cntrl:]]', ' ', 'g'
            )) AS document,
            CASE WHEN entry.segment IS NULL THEN coalesce(entry.reason, '{Reason.UNAVAILABLE}')
                 WHEN mapped.ordinal IS NULL THEN '{Reason.UNREADABLE}'
                 ELSE mapped.reason END AS reason,
            CASE WHEN entry.segment IS NULL THEN error
                 WHEN mapped.ordinal IS NULL THEN 'it could not be read from the stored reply'
                 ELSE detail END AS detail
        FROM entries entry LEFT JOIN mapped
            ON entry.segment = mapped.segment AND entry.position = mapped.position
            AND entry.locator = coalesce(mapped.locator, entry.locator)
        LEFT JOIN (FROM versions WHERE is_current) own ON own.segment = mapped.segment
            AND own.position = mapped.position AND own.ordinal = mapped.ordinal
    );
    INSERT INTO records BY NAME
    SELECT * EXCLUDE (first_crawl, url), document AS stored_name,
        coalesce(url, CASE WHEN regexp_matches(locator, '^https?://') THEN locator END) AS url,
        row_number() OVER (ORDER BY first_crawl, document, text, locator, ordinal) AS id
    FROM current;
    DROP TABLE current
"""
# A failure on a harvested reply as a whole is that of each record which it kept from being read.
_SHARE_FAILURES = f"""
    UPDATE records SET ordinal = mapped.ordinal, reason = mapped.reason, detail = mapped.detail
    FROM mapped
    WHERE records.segment = mapped.segment AND records.position = mapped.position
        AND records.ordinal IS NULL AND NOT is_part AND mapped.reason = '{Reason.INTERNAL_ERROR}'
"""
_DROP_LONG_ADDRESSES = f"""
    UPDATE records SET reason = '{Reason.TOO_LARGE}',
        detail = 'more than {MAX_ADDRESS_CHARACTERS:,} characters of address'
    WHERE reason IS NULL
        AND greatest(length(document), length(url), length(locator)) > {MAX_ADDRESS_CHARACTERS}
"""


def reduce_records(work: Workspace, mapped: Mapped) -> Credentials:
    """Give every record a split or a reason for its drop, and return what must not be published."""
    load_records(work, mapped)
    credentials = remove_credentials(work)
    find_site_labels(work, mapped)
    filter_by_count(work)
    duplicates.drop_repeated_keys(work)
    if work.release:
        follow_release(work, work.release)
        correct_rows(work, mapped, credentials)
        filter_languages(work)
        drop_rejected_documents(work)
    else:
        assign_splits(work, mapped)
        # After the splits, which they must not move, and before a record stands for its copies.
        correct_rows(work, mapped, credentials)
        filter_documents(work)
        filter_languages(work)
        drop_repeated_dois(work)
        duplicates.drop_repeated_texts(work, mapped)
        drop_rejected_documents(work)
        if work.recipe.duplicates == "across-splits":
            duplicates.remove_rows_across_splits(work)
    # Last, so that a copy of a withdrawn text does not come back in its place.
    drop_excluded(work)
    return credentials


def load_records(work: Workspace, mapped: Mapped) -> None:
    """Fill `records`, and make the view `fingerprints` of the candidates among them."""
    indexes = {segment: output.index for segment, output in mapped.items()}
    work.open_indexes("mapped", INDEX_SCHEMA, indexes)
    work.execute(_CURRENT_VERSIONS)
    work.execute(_SHARE_FAILURES)
    work.execute(_DROP_LONG_ADDRESSES)
    replace_earlier_revisions(work)
    tell_namesakes_apart(work)
    work.execute(
        """CREATE VIEW fingerprints AS
           SELECT id, source, document, own_site, subjects, rows
           FROM mapped JOIN records USING (segment, position, ordinal)
           WHERE mapped.reason IS NULL"""
    )
    work.insert(
        "sources",
        (
            (source.name, is_learned(work, source, Habit.SITE_LABELS))
            for source in work.corpus.settings.sources
        ),
    )
    list_excluded(work)


def remove_credentials(work: Workspace) -> Credentials:
    """Take them out of every name, address and detail. Names that differed still do."""
    pages = work.query(
        """FROM (SELECT stored_name, unnest([locator, url, document[len(source) + 2:]]) AS address,
                     text FROM records ORDER BY id)
           WHERE regexp_matches(address, $pattern)""",
        pattern=MAY_HOLD_CREDENTIAL,
    )
    settings = (source.model_dump_json() for source in work.corpus.settings.sources)
    credentials = find_credentials(settings, pages)
    if not credentials:
        return credentials
    texts_of_records = "SELECT id, document, locator, url, detail FROM records"
    work.execute(f"CREATE TABLE public AS {texts_of_records} LIMIT 0")
    work.insert(
        "public",
        (
            (record, *(text and credentials.removed_from(text) for text in texts))
            for record, *texts in work.query(texts_of_records)
        ),
    )
    work.execute(
        """UPDATE records SET locator = public.locator, url = public.url, detail = public.detail,
               document = if(stored_name IN (SELECT document FROM listed), stored_name,
                             public.document)
           FROM public WHERE records.id = public.id;
           UPDATE records SET document = records.document || ' (' || number || ')'
           FROM (
               SELECT stored_name, row_number() OVER (
                   PARTITION BY document ORDER BY stored_name != document, min(id)
               ) AS number FROM records GROUP BY document, stored_name
           ) namesakes
           WHERE records.stored_name = namesakes.stored_name AND number > 1"""
    )
    return credentials


def follow_release(work: Workspace, release: Release) -> None:
    """Take the release's word for which documents and rows stay, and for their splits."""
    work.insert(
        "leaked",
        ((document, code) for document, codes in release.leaked_rows.items() for code in codes),
    )
    work.execute(
        f"""UPDATE records SET split = listed.split
                FROM listed WHERE records.document = listed.document;
            UPDATE records SET reason = '{Reason.EXCLUDED}', detail = 'the release does not list it'
                WHERE reason IS NULL AND split IS NULL;
            UPDATE candidate_rows SET reason = '{LEAKED_ROW}'
                FROM records JOIN leaked USING (document)
                WHERE candidate_rows.id = records.id
                    AND candidate_rows.language = leaked.language"""
    )
    drop_emptied_documents(work)
