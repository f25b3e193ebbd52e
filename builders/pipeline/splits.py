"""Splits. A document's depends on its name alone, so it never moves as the corpus grows."""

from collections.abc import Iterator

import numpy as np

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.dataset.schema import SPLITS

PAPYRUS_PAGES = 26_508
_PAPYRUS_SEED = 47
_HASH = "('0x' || sha256(stored_name)[:8])::UINTEGER"


def assign_splits(work: Workspace) -> None:
    train, validation, test = work.recipe.split_shares
    total = train + validation + test
    work.execute(
        f"""UPDATE records
            SET is_listed_test = coalesce(sources.split ^@ 'test', false),
                split = coalesce(sources.split, CASE
                    WHEN {_HASH} < {round(2**32 * train / total)} THEN 'train'
                    WHEN {_HASH} < {round(2**32 * (train + validation) / total)} THEN 'validation'
                    ELSE 'test' END)
            FROM sources WHERE records.source = sources.source"""
    )
    if work.recipe.split_method == "papyrus-2022":
        work.insert("papyrus_splits", _papyrus_splits())
        work.execute(
            """UPDATE records SET split = papyrus_splits.split FROM papyrus_splits, sources
               WHERE records.source = sources.source AND sources.split IS NULL
                   AND document[len(records.source) + 2:] = handle"""
        )


def _papyrus_splits() -> Iterator[tuple[str, str]]:
    """The paper shuffled its pages, which it had listed from the last to the first."""
    shuffled = np.random.RandomState(_PAPYRUS_SEED).permutation(PAPYRUS_PAGES)
    parts = np.split(shuffled, [int(0.7 * PAPYRUS_PAGES), int(0.8 * PAPYRUS_PAGES)])
    for split, entries in zip(SPLITS, parts, strict=True):
        for entry in entries.tolist():
            yield f"1866/{PAPYRUS_PAGES - entry}", split
