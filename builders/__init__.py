"""From the raw store to a dataset, and from a dataset to its readers."""

from kpcorpus.builders.changes import Changes, diff
from kpcorpus.builders.exporting import ExportedFile, ExportResult, export
from kpcorpus.builders.pipeline.steps import BuildResult, build
from kpcorpus.builders.publishing import PublishResult, publish
from kpcorpus.builders.reporting import ReportResult, report

__all__ = [
    "BuildResult",
    "Changes",
    "ExportResult",
    "ExportedFile",
    "PublishResult",
    "ReportResult",
    "build",
    "diff",
    "export",
    "publish",
    "report",
]
