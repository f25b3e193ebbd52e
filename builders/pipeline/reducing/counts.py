"""The count filter: a row needs enough keyphrases and not too many, and a document needs a row."""

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.records import Reason


def filter_by_count(work: Workspace) -> None:
    least, most = work.recipe.min_keyphrases, work.recipe.max_keyphrases
    work.execute(
        f"""INSERT INTO candidate_rows
            WITH labels AS (SELECT source, list(label) AS labels FROM site_labels GROUP BY source),
            unnested AS (
                SELECT id, source, unnest(rows) AS row, generate_subscripts(rows, 1) AS place
                FROM fingerprints
            )
            SELECT id, place, row.language, row.text,
                len(list_filter(
                    row.keyphrases, lambda phrase: labels IS NULL OR phrase NOT IN labels
                )) AS count,
                CASE WHEN count = 0 THEN '{Reason.NO_KEYPHRASES}'
                     WHEN count < {least} THEN '{Reason.TOO_FEW_KEYPHRASES}'
                     WHEN count > {most or "NULL"} THEN '{Reason.TOO_MANY_KEYPHRASES}' END
            FROM unnested LEFT JOIN labels USING (source)"""
    )
    wanted = f"{least} to {most}" if most else f"at least {least}"
    work.execute(
        f"""UPDATE records SET reason = rowless.reason, detail = rowless.detail
            FROM (
                SELECT id, arg_max(reason, keyphrases) AS reason,
                    'keyphrases: ' || string_agg(keyphrases || ' in ' || language, ', '
                        ORDER BY place) || '; a row needs {wanted}' AS detail
                FROM candidate_rows GROUP BY id HAVING count(reason) = count(*)
            ) rowless
            WHERE records.id = rowless.id"""
    )
