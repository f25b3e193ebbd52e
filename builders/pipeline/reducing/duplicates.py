"""Duplicates that fingerprints alone reveal. near_duplicates.py compares the texts."""

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.records import Reason

LEAKED_ROW = "in_later_split"


def drop_repeated_keys(work: Workspace) -> None:
    """Of the usable records that name one document, the first seen stays."""
    work.execute(
        f"""UPDATE records
            SET reason = '{Reason.DUPLICATE}', detail = 'same document as ' || first.locator
            FROM (
                SELECT document, min(id) AS id, arg_min(locator, id) AS locator
                FROM records WHERE reason IS NULL GROUP BY document HAVING count(*) > 1
            ) first
            WHERE records.document = first.document AND records.id > first.id AND reason IS NULL"""
    )


def remove_rows_across_splits(work: Workspace) -> None:
    """The Papyrus paper's rule: a row goes if its abstract is also in a later split."""
    work.execute(
        f"""UPDATE candidate_rows SET reason = '{LEAKED_ROW}'
            FROM (
                SELECT id, place,
                    CASE split WHEN 'train' THEN 0 WHEN 'validation' THEN 1 ELSE 2 END AS rank
                FROM candidate_rows JOIN records USING (id)
                WHERE records.reason IS NULL AND candidate_rows.reason IS NULL
                QUALIFY rank < max(rank) OVER (PARTITION BY text)
            ) leaked
            WHERE candidate_rows.id = leaked.id AND candidate_rows.place = leaked.place"""
    )
    drop_emptied_documents(work)


def drop_emptied_documents(work: Workspace) -> None:
    work.execute(
        f"""UPDATE records
            SET reason = '{Reason.DUPLICATE}', detail = 'its text is also in a later split'
            WHERE reason IS NULL
                AND id NOT IN (SELECT id FROM candidate_rows WHERE reason IS NULL)"""
    )
