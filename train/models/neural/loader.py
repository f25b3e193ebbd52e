"""A generator from a checkpoint's Hub id or folder, loaded quietly and with clear errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging import ERROR
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.utils import logging

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.train.models.neural.copyrnn import VOCABULARY_FILE, CopyRnn
from kpcorpus.train.models.neural.generator import Generator
from kpcorpus.train.models.neural.hardware import (
    Hardware,
    explaining_lack_of_memory,
    is_out_of_memory,
)
from kpcorpus.train.models.neural.seq2seq import Seq2Seq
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
        return Seq2Seq(*_load_pretrained(str(checkpoint)), settings)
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


def _load_pretrained(checkpoint: str) -> tuple[Any, Any]:
    """The network and its tokenizer. No code from the checkpoint is run."""
    config = AutoConfig.from_pretrained(checkpoint, trust_remote_code=False)
    if not config.is_encoder_decoder:
        raise ValueError(f"a {config.model_type} model is not an encoder-decoder")
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False)
    # Without its files a tokenizer still loads, and knows nothing but its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError("it has no tokenizer files")
    if tokenizer.pad_token_id is None or tokenizer.eos_token_id not in tokenizer("")["input_ids"]:
        raise ValueError("its tokenizer does not pad texts or mark their end")
    # fp32, because a checkpoint stored in fp16 would load as such, and not train. The attention
    # is left to transformers, which takes the fused one (SDPA) wherever a model has it.
    network, report = AutoModelForSeq2SeqLM.from_pretrained(
        checkpoint, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"{len(missing)} weights are missing, such as {missing[0]}")
    return network, tokenizer
