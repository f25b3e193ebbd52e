"""Reading DATA from Python. The work is done in `kpcorpus.dataset`."""

from kpcorpus.dataset.examples import Data, Example, fingerprint
from kpcorpus.dataset.reader import list_splits, read_data, stream_data

__all__ = ["Data", "Example", "fingerprint", "list_splits", "read_data", "stream_data"]
