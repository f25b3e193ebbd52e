"""The report: one page that shows a dataset to a person."""

from kpcorpus.builders.reporting.job import ReportResult, report

__all__ = ["ReportResult", "report"]
