"""Getting a generator from a checkpoint's name, quietly and with clear errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging import ERROR
from pathlib import Path

from transformers.utils import logging

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.train.neural.copyrnn.model import VOCABULARY_FILE, CopyRnn
from kpcorpus.train.neural.generator import Generator
from kpcorpus.train.neural.hardware import Hardware, explaining_lack_of_memory, is_out_of_memory
from kpcorpus.train.neural.seq2seq.model import Seq2Seq
from kpcorpus.train.neural.seq2seq.pretrained import load_pretrained
from kpcorpus.train.presets import Settings


def load_generator(checkpoint: str | Path, settings: Settings, hardware: Hardware) -> Generator:
    """From a Hub id, a transformers folder or a CopyRNN folder, onto the device."""
    if str(checkpoint).startswith((".", "/", "~")) and not Path(checkpoint).is_dir():
        raise UsageError(f"Cannot load the checkpoint {checkpoint}: there is no such folder.")
    with explaining_lack_of_memory(f"load {checkpoint}"):
        generator = _read(checkpoint, settings)
        generator.network.to(hardware.device)
    return generator


def _read(checkpoint: str | Path, settings: Settings) -> Generator:
    try:
        if Path(checkpoint, VOCABULARY_FILE).is_file():
            return CopyRnn.load(Path(checkpoint), settings)
        return Seq2Seq(*load_pretrained(str(checkpoint)), settings)
    except Exception as error:  # each file format and each library raises its own
        if is_out_of_memory(error):
            raise
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise KpcorpusError(
            f"Cannot load the checkpoint {checkpoint}: {cause}.\n"
            "Give the Hub id or the folder of a seq2seq model, such as facebook/bart-base."
        ) from error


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
