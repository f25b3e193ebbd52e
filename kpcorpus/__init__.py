"""Keyphrase datasets from repositories and news archives.

The public functions are those listed in `__all__` of `kpcorpus.crawlers`, `kpcorpus.builders`,
`kpcorpus.workflows` and `kpcorpus.train`. Every module below those is internal.
"""

from pathlib import Path

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.progress import Progress
from kpcorpus.records import Capture, Drop, Reason, Record, Subject, Text

__all__ = [
    "Capture",
    "Drop",
    "KpcorpusError",
    "Progress",
    "Reason",
    "Record",
    "Subject",
    "Text",
    "UsageError",
    "__version__",
]
__version__ = "0.3.0"

# In a clone's root this folder hides an installed copy, and the subpackages lie beside it.
if (Path(__file__).parents[1] / "builders" / "build.py").is_file():
    __path__.append(str(Path(__file__).parents[1]))
