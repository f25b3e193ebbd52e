"""Jobs that span the stages."""

from kpcorpus.workflows.add import AddResult, add, add_corrections
from kpcorpus.workflows.compact import CompactResult, compact
from kpcorpus.workflows.demo import DemoResult, demo
from kpcorpus.workflows.init import InitResult, init
from kpcorpus.workflows.inspect_document import InspectedRow, Inspection, inspect_document
from kpcorpus.workflows.inspect_sheets import SampleResult, inspect_disagreements, inspect_sample
from kpcorpus.workflows.inspect_url import Preview, PreviewSample, SitePreview, inspect_url
from kpcorpus.workflows.rebuild import Discrepancy, RebuildResult, rebuild
from kpcorpus.workflows.report import report
from kpcorpus.workflows.run import RunResult, run
from kpcorpus.workflows.status import Failure, SourceStatus, StatusResult, status
from kpcorpus.workflows.suggest import suggest
from kpcorpus.workflows.suggestions import Quality, SuggestResult
from kpcorpus.workflows.withdraw import WithdrawnDocument, WithdrawResult, withdraw

__all__ = [
    "AddResult",
    "CompactResult",
    "DemoResult",
    "Discrepancy",
    "Failure",
    "InitResult",
    "InspectedRow",
    "Inspection",
    "Preview",
    "PreviewSample",
    "Quality",
    "RebuildResult",
    "RunResult",
    "SampleResult",
    "SitePreview",
    "SourceStatus",
    "StatusResult",
    "SuggestResult",
    "WithdrawResult",
    "WithdrawnDocument",
    "add",
    "add_corrections",
    "compact",
    "demo",
    "init",
    "inspect_disagreements",
    "inspect_document",
    "inspect_sample",
    "inspect_url",
    "rebuild",
    "report",
    "run",
    "status",
    "suggest",
    "withdraw",
]
