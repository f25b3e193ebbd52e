"""Networks and generators from a checkpoint's Hub id or folder, loaded with clear errors."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from transformers import (
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForTokenClassification,
    AutoTokenizer,
)

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.train.models.neural.causal import ADAPTER_FILE, Causal
from kpcorpus.train.models.neural.copyrnn import VOCABULARY_FILE, CopyRnn
from kpcorpus.train.models.neural.generator import Generator
from kpcorpus.train.models.neural.hardware import (
    Hardware,
    explaining_lack_of_memory,
    is_out_of_memory,
)
from kpcorpus.train.models.neural.seq2seq import Seq2Seq
from kpcorpus.train.models.neural.tagger import TAGS, Tagger
from kpcorpus.train.presets import COPYRNN, LORA, SEQ2SEQ, TAGGER, Settings

_CAUSAL_ARCHITECTURES = ("ForCausalLM", "LMHeadModel")
# Known to stay within fp16's range. T5 and most others were trained in bf16, and overflow in it.
_BEAR_FP16 = ("bart", "mbart", "marian", "m2m_100", "bert", "distilbert", "roberta", "camembert",
              "xlm-roberta")  # fmt: skip


def load_generator(checkpoint: str | Path, settings: Settings, hardware: Hardware) -> Generator:
    """From a Hub id, or the folder of a checkpoint, an adapter or CopyRNN, onto the device."""
    remedy = "Give the Hub id or the folder of a seq2seq model, a causal one or an encoder."
    with explaining_failure(checkpoint, remedy):
        generator = _read(str(checkpoint), settings, hardware)
        generator.network.to(hardware.device)
    return generator


def planned_kind(model: str) -> str:
    """The kind of run that training it gives. Loading will tell what is wrong with it."""
    if model == COPYRNN or Path(model, VOCABULARY_FILE).is_file():
        return COPYRNN
    with suppress(Exception):
        if checkpoint_file(model, ADAPTER_FILE):
            return LORA
        return _kind_of(_pretrained(AutoConfig, model)) or SEQ2SEQ
    return SEQ2SEQ


def in_own_precision(settings: Settings, checkpoint: str) -> Settings:
    """The settings with bf16 in place of a preset's fp16, unless the checkpoint bears that."""
    with suppress(Exception):  # loading will tell
        if _pretrained(AutoConfig, checkpoint).model_type not in _BEAR_FP16:
            return settings.overridden(gpu_precision=settings.gpu_precision.replace("fp16", "bf16"))
    return settings


def checkpoint_file(checkpoint: str, name: str) -> Path | None:
    """One of its files, if it has it. Those of a Hub id arrive in one folder."""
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
    if str(checkpoint).startswith((".", "/", "~")) and not Path(checkpoint).is_dir():
        raise UsageError(f"Cannot load the checkpoint {checkpoint}: there is no such folder.")
    with explaining_lack_of_memory(f"load {checkpoint}"):
        try:
            yield
        except Exception as error:  # each file format and each library raises its own
            if is_out_of_memory(error) or isinstance(error, KpcorpusError):
                raise
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise kind(f"Cannot load the checkpoint {checkpoint}: {cause}.\n{remedy}") from error


def load_pretrained(checkpoint: str, dtype: torch.dtype = torch.float32) -> tuple[Any, Any]:
    """A network that writes, and its tokenizer. `dtype` is for a causal model, which is frozen.

    A seq2seq model gets fp32, because one stored in fp16 would load as such, and not train.
    """
    config = _pretrained(AutoConfig, checkpoint)
    if _kind_of(config) not in (SEQ2SEQ, LORA):
        raise ValueError(f"this {config.model_type} model is not an encoder-decoder, nor causal")
    tokenizer = _tokenizer(checkpoint)
    if tokenizer.eos_token_id is None:
        raise ValueError("its tokenizer has no end token")
    if not config.is_encoder_decoder:
        return _network(AutoModelForCausalLM, checkpoint, dtype=dtype), tokenizer
    if tokenizer.pad_token is None or tokenizer.eos_token_id not in tokenizer("")["input_ids"]:
        raise ValueError("its tokenizer does not pad texts or mark their end")
    return _network(AutoModelForSeq2SeqLM, checkpoint, dtype=torch.float32), tokenizer


def _tokenizer(checkpoint: str) -> Any:
    tokenizer = _pretrained(AutoTokenizer, checkpoint)
    # Without its files a tokenizer still loads, and knows nothing but its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ValueError("it has no tokenizer files")
    return tokenizer


def _network(family: Any, checkpoint: str, new_head: bool = False, **options: Any) -> Any:
    # The attention is left to transformers, which takes the fused one wherever a model has it.
    network, report = _pretrained(
        family, checkpoint, output_loading_info=True, ignore_mismatched_sizes=new_head, **options
    )
    needed = network.base_model_prefix if new_head else ""
    if missing := sorted(name for name in report["missing_keys"] if name.startswith(needed)):
        raise ValueError(f"{len(missing)} weights are missing, such as {missing[0]}")
    return network


def _read(checkpoint: str, settings: Settings, hardware: Hardware) -> Generator:
    if Path(checkpoint, VOCABULARY_FILE).is_file():
        return CopyRnn.load(Path(checkpoint), settings)
    dtype = torch.bfloat16 if hardware.precision == "bf16" else torch.float32
    if adapter := checkpoint_file(checkpoint, ADAPTER_FILE):
        checkpoint_file(checkpoint, "adapter_model.safetensors")
        base = msgspec.json.decode(adapter.read_bytes())["base_model_name_or_path"]
        with explaining_failure(base, f"The adapter in {checkpoint} needs it."):
            return Causal.adapted(*load_pretrained(base, dtype), adapter.parent, settings)
    if _kind_of(config := _pretrained(AutoConfig, checkpoint)) == TAGGER:
        is_new = config.id2label != TAGS
        config.update({"id2label": TAGS, "label2id": {tag: n for n, tag in TAGS.items()}})
        options = {"config": config, "dtype": torch.float32}
        encoder = _network(AutoModelForTokenClassification, checkpoint, is_new, **options)
        return Tagger(encoder, _tokenizer(checkpoint), settings)
    # An adapter names its base, which must be found again from any folder.
    name = str(Path(checkpoint).resolve()) if Path(checkpoint).is_dir() else checkpoint
    network, tokenizer = load_pretrained(name, dtype)
    family = Seq2Seq if network.config.is_encoder_decoder else Causal.untrained
    return family(network, tokenizer, settings)


def _kind_of(config: Any) -> str | None:
    if config.is_encoder_decoder:
        return SEQ2SEQ
    if any(name.endswith(_CAUSAL_ARCHITECTURES) for name in config.architectures or ()):
        return LORA
    return TAGGER if type(config) in MODEL_FOR_MASKED_LM_MAPPING else None


def _pretrained(family: Any, checkpoint: str, **options: Any) -> Any:
    """A Hub id may end in `@revision`. No code from the checkpoint is run."""
    name, _, revision = (
        (checkpoint, "", "") if Path(checkpoint).is_dir() else checkpoint.partition("@")
    )
    return family.from_pretrained(
        name, revision=revision or "main", trust_remote_code=False, **options
    )
