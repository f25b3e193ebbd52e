"""From the raw store to a dataset, and from a dataset to its readers."""

from kpcorpus.builders.changes import Changes, diff
from kpcorpus.builders.pipeline.steps import BuildResult, build

__all__ = ["BuildResult", "Changes", "build", "diff"]
