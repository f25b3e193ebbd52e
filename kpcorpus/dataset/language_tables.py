"""py3langid's model and wordfreq's lists as tables, which all processes map from cached files."""

import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import NDArray

from kpcorpus.outputs import replacing_file
from kpcorpus.text.fingerprints import word_hashes

Arrays = Mapping[str, np.ndarray]

STEPS_PER_NAT = 16  # the model's log-probabilities, from -15 to 0, then fit in a byte
_UNLISTED = 2e-7  # the frequency taken for a word that is too rare for a list
_FORMAT = 1  # of the cached files
_version = cache(version)


def model_tables() -> np.void:
    return cached(f"languages-{_version('py3langid')}", _model)


def word_table(code: str) -> np.void:
    """Give the sorted `hashes` of a list's words, and their `scores` above an unlisted word's."""
    return cached(f"words-{code}-{_version('wordfreq')}", partial(_words, code))


def cached(name: str, make: Callable[[], Arrays]) -> np.void:
    """Give arrays as the fields of one record. They are made only if there is no sound file."""
    tables = None
    with suppress(OSError, RuntimeError):  # there may be no home folder, or none to write in
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        path = home / "kpcorpus" / f"{name}-{_FORMAT}.npy"
        with suppress(Exception):  # a damaged header can fail in any way
            mapped = np.asarray(np.load(path, mmap_mode="r"))
            tables = mapped if mapped["checksum"] == _checksum(mapped) else None
        if tables is None:
            tables = _as_record(make())
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing_file(path, durable=False) as draft, draft.open("wb") as file:
                np.save(file, tables)
    record: np.void = (_as_record(make()) if tables is None else tables)[0]
    return record


def _model() -> Arrays:
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    likelihoods, _, labels, transitions, rows, features = load_model(MODEL_DIR / MODEL_FILE)
    # Looking the 65,536 half floats up is much quicker than arithmetic on 14 million of them.
    values = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16)).astype(np.float32)
    cost_of = np.rint(values * -STEPS_PER_NAT).clip(0, 255).astype(np.uint8)
    return {
        "offsets": np.asarray(rows, np.intp) * 256,
        "features": np.asarray(features),
        "transitions": np.asarray(transitions),
        # A last row of zeros is what the automaton's -1, "no feature here", picks.
        "costs": np.pad(cost_of[likelihoods.view(np.uint16)], ((0, 1), (0, -len(labels) % 4))),
        "labels": np.asarray(labels),
    }


def _words(code: str) -> Arrays:
    from wordfreq import available_languages, cB_to_freq, read_cBpack

    path = available_languages("small").get(code)
    bands = [
        [w for w in band if w and " " not in w] for band in (read_cBpack(path) if path else ())
    ]
    # Rounded, so that the last bit of a logarithm cannot differ between machines.
    scores = [round(math.log1p(cB_to_freq(-band) / _UNLISTED), 3) for band in range(len(bands))]
    hashes = word_hashes(" ".join(map(" ".join, bands)))
    order = hashes.argsort(kind="stable")
    return {"hashes": hashes[order], "scores": np.repeat(scores, list(map(len, bands)))[order]}


def _as_record(arrays: Arrays) -> NDArray[np.void]:
    fields = {"checksum": np.zeros((), np.int64), **arrays}
    layout = np.dtype([(name, a.dtype, a.shape) for name, a in fields.items()], align=True)
    tables = np.array([tuple(fields.values())], layout)
    tables["checksum"] = _checksum(tables)
    return tables


def _checksum(tables: NDArray[np.void]) -> int:
    return crc32(tables.view(np.uint8)[8:].data, crc32(repr(tables.dtype.descr).encode()))
