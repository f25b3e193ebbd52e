"""Jobs that span the stages."""

from kpcorpus.workflows.scheduled import RunResult, run
from kpcorpus.workflows.starting.settings_file import InitResult, init

__all__ = ["InitResult", "RunResult", "init", "run"]
