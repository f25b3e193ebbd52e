"""Revisions: where a source holds a record several times over, the latest is its word."""

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.exports.identity import DELETION
from kpcorpus.records import Reason


def replace_earlier_revisions(work: Workspace) -> None:
    """The latest counts even if it is a deletion, and takes the first one's place in the order.

    An entry in PubMed's list of deletions is no record. It only gives those it names their reason.
    """
    is_deletion = f"contains(later.locator, '/{DELETION}pmid:')"
    work.execute(
        f"""CREATE TABLE papers AS  -- of one identifier, those that share a title or a text are one
                WITH own AS (
                    SELECT segment, position, ordinal, source, place,
                        coalesce(title, parsed.text) AS title,
                        min(coalesce(title, parsed.text))
                            OVER (PARTITION BY source, place, parsed.text) AS paper
                    FROM parsed SEMI JOIN records USING (segment, position, ordinal)
                    WHERE NOT is_sure
                )
                SELECT segment, position, ordinal,
                    min(paper) OVER (PARTITION BY source, place, title) AS paper FROM own;
            CREATE TABLE revised AS
                WITH revisions AS NOT MATERIALIZED (
                    SELECT id, source, revision_of, revision, paper
                    FROM records JOIN mapped USING (segment, position, ordinal)
                    LEFT JOIN papers USING (segment, position, ordinal)
                    WHERE revision_of NOT NULL
                )
                SELECT id, min(id) OVER record AS first,
                    arg_max(id, (revision, id)) OVER record AS latest
                FROM revisions WHERE hash(revision_of) IN (
                    SELECT hash(revision_of) FROM mapped GROUP BY ALL HAVING count(*) > 1
                )
                WINDOW record AS (PARTITION BY source, revision_of, paper);
            UPDATE records
                SET reason = if({is_deletion}, '{Reason.DELETED}', '{Reason.DUPLICATE}'),
                    detail = if({is_deletion}, 'deleted', 'replaced') || ' by ' || later.locator
                FROM revised JOIN records later ON later.id = latest
                WHERE records.id = revised.id AND revised.id != latest;
            UPDATE records SET id = if(revised.id = latest, first, latest)
                FROM revised WHERE records.id = revised.id AND revised.id IN (first, latest);
            DELETE FROM records later WHERE {is_deletion};
            DROP TABLE revised"""
    )
