"""Revisions: where a source holds a record several times over, the latest is its word."""

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.records import Reason


def replace_earlier_revisions(work: Workspace) -> None:
    """The latest counts even if it is a deletion, and takes the first one's place in the order."""
    work.execute(
        f"""CREATE TABLE revised AS
                SELECT id, min(id) OVER record AS first,
                    arg_max(id, (revision, id)) OVER record AS latest
                FROM records JOIN mapped USING (segment, position, ordinal)
                WHERE revision_of NOT NULL
                WINDOW record AS (PARTITION BY source, revision_of)
                QUALIFY count(*) OVER record > 1;
            UPDATE records SET reason = '{Reason.DUPLICATE}',
                    detail = 'replaced by ' || later.locator
                FROM revised JOIN records later ON later.id = latest
                WHERE records.id = revised.id AND revised.id != latest;
            UPDATE records SET id = if(revised.id = latest, first, latest)
                FROM revised WHERE records.id = revised.id AND revised.id IN (first, latest);
            DROP TABLE revised"""
    )
