"""Keyphrase datasets from repositories and news archives.

The public functions are those listed in `__all__` of `kpcorpus.crawlers`, `kpcorpus.builders`,
`kpcorpus.workflows` and `kpcorpus.train`. Every module below those is internal.
"""

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.progress import Progress

__all__ = ["KpcorpusError", "Progress", "UsageError", "__version__"]
__version__ = "0.1.0"
