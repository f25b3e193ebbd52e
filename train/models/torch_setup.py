"""What the users of torch share: quiet libraries, embedders, and warnings of slow hardware."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from logging import ERROR
from typing import Any

import torch
from transformers.utils import logging

from kpcorpus.errors import KpcorpusError, needs_extra
from kpcorpus.progress import Progress

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}

_QUERY = ("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
_FIRST_DRIVERS = {"12": 525, "13": 580}  # for each major version of CUDA
_BUILDS = "pytorch.org/get-started"


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hold back the library's own log and bars, since our functions print nothing."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity(ERROR)
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]


def load_embedder(name: str, precision: str | None = None) -> Any:
    """Load a sentence-transformers model, for KeyBERT or for the semantic scores."""
    with needs_extra("baselines"):
        from sentence_transformers import SentenceTransformer

    try:
        with quiet_transformers():
            embedder = SentenceTransformer(name)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise KpcorpusError(
            f"The embedder {name} cannot be loaded: {cause} Give another's Hub id or folder."
        ) from None
    return embedder.to(DTYPES[precision]) if precision else embedder


def note_slowness(progress: Progress, precision: str | None = None) -> None:
    _note_unusable_gpu(progress)
    if precision in ("fp16", "bf16") and not torch.accelerator.is_available():
        features = torch.cpu.get_capabilities()
        if not any(features[name] for name in features if precision in name):
            progress.note(
                f"This CPU only emulates {precision}, which is several times slower than fp32. "
                "Leave out --precision."
            )


def _note_unusable_gpu(progress: Progress) -> None:
    """Say why torch cannot use the machine's GPU: on the CPU an hour's work takes days."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or torch.cuda.is_available() or not (gpu := _nvidia_gpu()):
        return
    name, driver = gpu
    cuda = torch.version.cuda
    needed = _FIRST_DRIVERS.get((cuda or "").partition(".")[0], 0)
    if cuda is None:
        cause = f"this torch was built without CUDA. Install a build with it ({_BUILDS})"
    elif driver < needed:
        cause = (
            f"this torch was built for CUDA {cuda}, which needs the driver {needed} or later, and "
            f"yours is {driver}. Upgrade it, or install torch for an older CUDA ({_BUILDS})"
        )
    else:
        cause = 'CUDA does not start. See why with: python -c "import torch; torch.cuda.init()"'
    progress.note(f"The GPU ({name}) cannot be used, so this runs on the CPU: {cause}")


def _nvidia_gpu() -> tuple[str, int] | None:
    """Ask the driver's own tool for the first GPU's name and the driver's major version."""
    try:
        lines = subprocess.run(_QUERY, capture_output=True, text=True, timeout=30, check=True)
        name, _, driver = lines.stdout.partition("\n")[0].rpartition(",")
        return name, int(driver.partition(".")[0])
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
