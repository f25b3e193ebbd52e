"""dropped.parquet: every record that is not in the dataset, and why."""

import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.dataset import DROPPED_SCHEMA
from kpcorpus.folders import replacing_file

_ROW_GROUP_RECORDS = 100_000


def write_dropped(work: Workspace) -> None:
    query = (
        f"SELECT {', '.join(DROPPED_SCHEMA.names)} FROM records WHERE reason NOT NULL ORDER BY id"
    )
    with (
        replacing_file(work.corpus.dropped, work.scratch) as draft,
        pq.ParquetWriter(draft, DROPPED_SCHEMA, compression="zstd") as writer,
    ):
        for batch in work.database.sql(query).to_arrow_reader(_ROW_GROUP_RECORDS):
            writer.write_batch(batch.cast(DROPPED_SCHEMA))
