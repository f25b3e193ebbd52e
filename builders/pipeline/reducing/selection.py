"""The steps of the reduce, in order. tables.sql describes what they work on."""

from importlib.resources import files

from kpcorpus.builders.pipeline.mapping.cache import Mapped
from kpcorpus.builders.pipeline.reducing import duplicates, listed, near_duplicates
from kpcorpus.builders.pipeline.reducing.counts import filter_by_count
from kpcorpus.builders.pipeline.reducing.site_labels import find_site_labels
from kpcorpus.builders.pipeline.reducing.splits import assign_splits
from kpcorpus.builders.pipeline.reducing.versions import load_current_versions
from kpcorpus.builders.pipeline.workspace import Workspace


def select(work: Workspace, mapped: Mapped) -> None:
    """Give every record a split, or a reason why it is dropped."""
    work.execute(files(__package__).joinpath("tables.sql").read_text("utf-8"))
    load_current_versions(work, mapped)
    find_site_labels(work)
    filter_by_count(work)
    duplicates.drop_repeated_keys(work)
    if work.release:
        listed.follow_release(work, work.release)
    else:
        assign_splits(work)
        near_duplicates.drop_twins(work, mapped)
        if work.recipe.duplicates == "across-splits":
            duplicates.remove_rows_across_splits(work)
    # Last, so that a copy of a withdrawn text does not come back in its place.
    listed.withdraw_excluded(work)
