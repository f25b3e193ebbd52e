"""Loading a checkpoint from the Hub or a folder, in the state that fine-tuning needs."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer


def load_pretrained(checkpoint: str) -> tuple[Any, Any]:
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
