"""Jobs that span the stages."""

from kpcorpus.workflows.compaction import CompactResult, compact
from kpcorpus.workflows.demonstration.job import DemoResult, demo
from kpcorpus.workflows.inspecting.document import InspectedRow, Inspection, inspect_document
from kpcorpus.workflows.inspecting.sheet import SampleResult, inspect_sample
from kpcorpus.workflows.overview import Failure, SourceStatus, StatusResult, status
from kpcorpus.workflows.preview import Preview, PreviewSample, inspect_url
from kpcorpus.workflows.rebuilding.steps import RebuildResult, rebuild
from kpcorpus.workflows.rebuilding.verifying import Discrepancy
from kpcorpus.workflows.scheduled import RunResult, run
from kpcorpus.workflows.starting.settings_file import InitResult, init

__all__ = [
    "CompactResult",
    "DemoResult",
    "Discrepancy",
    "Failure",
    "InitResult",
    "InspectedRow",
    "Inspection",
    "Preview",
    "PreviewSample",
    "RebuildResult",
    "RunResult",
    "SampleResult",
    "SourceStatus",
    "StatusResult",
    "compact",
    "demo",
    "init",
    "inspect_document",
    "inspect_sample",
    "inspect_url",
    "rebuild",
    "run",
    "status",
]
