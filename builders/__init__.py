"""From the raw store to a dataset, and from a dataset to its readers."""

import sys

from kpcorpus.builders.build import BuildResult, build
from kpcorpus.builders.parsers import Metadata, Page, Parser, article
from kpcorpus.builders.sharing.diff import Changes, diff
from kpcorpus.builders.sharing.export import ExportedFile, ExportResult, export
from kpcorpus.builders.sharing.publish import PublishResult, publish
from kpcorpus.builders.sharing.report import ReportResult, report

__all__ = [
    "BuildResult",
    "Changes",
    "ExportResult",
    "ExportedFile",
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

# Version 0.1.0 also exported these modules' names from packages of their own.
sys.modules |= {
    f"{__name__}.{released}": sys.modules[f"{__name__}.sharing.{module}"]
    for released, module in [
        ("card", "card"),
        ("exporting", "export"),
        ("publishing", "publish"),
        ("reporting", "report"),
    ]
}
