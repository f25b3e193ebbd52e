"""From the raw store to a dataset, and from a dataset to its readers."""

from kpcorpus.builders.build import BuildResult, build
from kpcorpus.builders.parsers import Metadata, Page, Parser, article
from kpcorpus.builders.sharing.diff import Changes, diff
from kpcorpus.builders.sharing.export import ExportedFile, ExportResult, export
from kpcorpus.builders.sharing.publish import PublishResult, publish
from kpcorpus.builders.sharing.report import LatexResult, ReportResult, report

__all__ = [
    "BuildResult",
    "Changes",
    "ExportResult",
    "ExportedFile",
    "LatexResult",
    "Metadata",
    "Page",
    "Parser",
    "PublishResult",
    "ReportResult",
    "article",
    "build",
    "diff",
    "export",
    "publish",
    "report",
]
