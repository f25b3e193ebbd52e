"""The one reader for DATA: a corpus or dataset folder, a Hub id, or a file in a common format."""

from kpcorpus.data.examples import Data, Example, fingerprint
from kpcorpus.data.reader import list_splits, read_data, stream_data

__all__ = ["Data", "Example", "fingerprint", "list_splits", "read_data", "stream_data"]
