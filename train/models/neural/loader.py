"""Checkpoints, by Hub id or folder: their kind, and loading them with clear errors."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from transformers import (
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GenerationConfig,
)

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.train.models.neural.hardware import explaining_lack_of_memory, is_out_of_memory
from kpcorpus.train.models.torch_setup import quiet_transformers
from kpcorpus.train.presets import COPYRNN, LORA, SEQ2SEQ, TAGGER, Settings

ADAPTER_FILE, VOCABULARY_FILE = "adapter_config.json", "copyrnn-vocabulary.json"

_CAUSAL_ARCHITECTURES = ("ForCausalLM", "LMHeadModel")
# Known to stay within fp16's range. T5 and most others were trained in bf16, and overflow in it.
_SAFE_FP16 = ("bart", "mbart", "marian", "m2m_100", "bert", "distilbert", "roberta", "camembert",
              "xlm-roberta")  # fmt: skip


def kind_of(checkpoint: str) -> str:
    """Name the model that can train a checkpoint. If it is damaged, loading it will say so."""
    if Path(checkpoint, VOCABULARY_FILE).is_file():
        return COPYRNN
    with suppress(Exception):
        if checkpoint_file(checkpoint, ADAPTER_FILE):
            return LORA
        return _kind_in(load_config(checkpoint)) or SEQ2SEQ
    return SEQ2SEQ


def in_own_precision(settings: Settings, checkpoint: str) -> Settings:
    """Put bf16 in place of a preset's fp16, unless the checkpoint is known not to overflow."""
    with suppress(Exception):  # loading will tell
        if load_config(checkpoint).model_type not in _SAFE_FP16:
            return settings.overridden(gpu_precision=settings.gpu_precision.replace("fp16", "bf16"))
    return settings


def checkpoint_file(checkpoint: str, name: str) -> Path | None:
    """Fetch a checkpoint's file, if it has one of that name. All its files share a folder."""
    if Path(checkpoint).is_dir():
        return Path(checkpoint, name) if Path(checkpoint, name).is_file() else None
    repository, _, revision = checkpoint.partition("@")
    try:
        return Path(hf_hub_download(repository, name, revision=revision or None))
    except (OSError, ValueError, EntryNotFoundError):
        return None


@contextmanager
def explaining_failure(
    checkpoint: str | Path, remedy: str, kind: type[KpcorpusError] = KpcorpusError
) -> Iterator[None]:
    """Load a checkpoint quietly, and turn any failure into an error that ends with `remedy`."""
    if str(checkpoint).startswith((".", "/", "~")) and not Path(checkpoint).is_dir():
        raise UsageError(f"Cannot load the checkpoint {checkpoint}: there is no such folder.")
    with quiet_transformers(), explaining_lack_of_memory(f"load {checkpoint}"):
        try:
            yield
        except Exception as error:  # each file format and each library raises its own
            if is_out_of_memory(error) or isinstance(error, KpcorpusError):
                raise
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise kind(f"Cannot load the checkpoint {checkpoint}: {cause}.\n{remedy}") from error


def load_writer(checkpoint: str, dtype: torch.dtype = torch.float32) -> tuple[Any, Any]:
    """Load a seq2seq or causal network, and its tokenizer.

    `dtype` is for a causal model, whose weights are frozen. A seq2seq model gets fp32, because
    one stored in fp16 would load as such, and not train.
    """
    config = load_config(checkpoint)
    if _kind_in(config) not in (SEQ2SEQ, LORA):
        raise ValueError(f"this {config.model_type} model is not an encoder-decoder, nor causal")
    tokenizer = load_tokenizer(checkpoint)
    if tokenizer.eos_token_id is None:
        raise ValueError("its tokenizer has no end token")
    if not config.is_encoder_decoder:
        return load_network(AutoModelForCausalLM, checkpoint, dtype=dtype), tokenizer
    if tokenizer.pad_token is None or tokenizer.eos_token_id not in tokenizer("")["input_ids"]:
        raise ValueError("its tokenizer does not pad texts or mark their end")
    return load_network(AutoModelForSeq2SeqLM, checkpoint, dtype=torch.float32), tokenizer


def load_tokenizer(checkpoint: str) -> Any:
    tokenizer = _pretrained(AutoTokenizer, checkpoint)
    # Without its files a tokenizer still loads, and knows nothing but its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError("it has no tokenizer files")
    return tokenizer


def load_network(family: Any, checkpoint: str, new_head: bool = False, **options: Any) -> Any:
    # The attention is left to transformers, which takes the fused one wherever a model has it.
    network, report = _pretrained(
        family, checkpoint, output_loading_info=True, ignore_mismatched_sizes=new_head, **options
    )
    needed = network.base_model_prefix if new_head else ""
    if missing := sorted(name for name in report["missing_keys"] if name.startswith(needed)):
        raise ValueError(f"{len(missing)} weights are missing, such as {missing[0]}")
    return network


def load_config(checkpoint: str) -> Any:
    return _pretrained(AutoConfig, checkpoint)


def max_positions(network: Any) -> int:
    return getattr(network.config, "max_position_embeddings", None) or 2**31


def plain_search(ends: list[int]) -> GenerationConfig:
    """Make a causal model's search settings. Its checkpoint's own are for sampling a chat."""
    return GenerationConfig(eos_token_id=ends, pad_token_id=ends[0], use_cache=True)  # type: ignore[no-untyped-call]


def _kind_in(config: Any) -> str | None:
    if config.is_encoder_decoder:
        return SEQ2SEQ
    if any(name.endswith(_CAUSAL_ARCHITECTURES) for name in config.architectures or ()):
        return LORA
    return TAGGER if type(config) in MODEL_FOR_MASKED_LM_MAPPING else None


def _pretrained(family: Any, checkpoint: str, **options: Any) -> Any:
    """Load from a folder or a Hub id, which may end in `@revision`. None of its code is run."""
    name, _, revision = (
        (checkpoint, "", "") if Path(checkpoint).is_dir() else checkpoint.partition("@")
    )
    return family.from_pretrained(
        name, revision=revision or "main", trust_remote_code=False, **options
    )
