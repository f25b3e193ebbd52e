"""py3langid's model as tables of whole numbers, which all processes map from one cached file."""

import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from kpcorpus.outputs import replacing_file

STEPS_PER_NAT = 16  # the model's log-probabilities, from -15 to 0, then fit in a byte
_FORMAT = 1  # of what `_unpacked` gives


def language_tables() -> NDArray[np.void]:
    """Load the tables, as fields of one record. Without a sound cache, it takes half a second."""
    tables = None
    with suppress(OSError, RuntimeError):  # there may be no home folder, or none to write in
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        path = home / "kpcorpus" / f"languages-{version('py3langid')}-{_FORMAT}.npy"
        with suppress(Exception):  # a damaged header can fail in any way
            mapped = np.asarray(np.load(path, mmap_mode="r"))
            if mapped["checksum"] == _checksum(mapped):
                return mapped
        tables = _unpacked()
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing_file(path) as draft, draft.open("wb") as file:
            np.save(file, tables)
    return _unpacked() if tables is None else tables


def _unpacked() -> NDArray[np.void]:
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    likelihoods, _, labels, transitions, rows, features = load_model(MODEL_DIR / MODEL_FILE)
    # Looking the 65,536 half floats up is much quicker than arithmetic on 14 million of them.
    values = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16)).astype(np.float32)
    cost_of = np.rint(values * -STEPS_PER_NAT).clip(0, 255).astype(np.uint8)
    # A last row of zeros is what the automaton's -1, "no feature here", picks.
    costs = np.pad(cost_of[likelihoods.view(np.uint16)], ((0, 1), (0, -len(labels) % 4)))
    arrays = {
        "checksum": np.zeros((), np.int64),
        "offsets": np.asarray(rows, np.intp) * 256,
        "features": np.asarray(features),
        "transitions": np.asarray(transitions),
        "costs": costs,
        "labels": np.asarray(labels),
    }
    layout = np.dtype([(name, a.dtype, a.shape) for name, a in arrays.items()], align=True)
    tables = np.array([tuple(arrays.values())], layout)
    tables["checksum"] = _checksum(tables)
    return tables


def _checksum(tables: NDArray[np.void]) -> int:
    return crc32(tables.view(np.uint8)[8:].data, crc32(repr(tables.dtype.descr).encode()))
