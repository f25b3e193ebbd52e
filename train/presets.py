"""Settings for training a neural model, and the named sets of them in presets.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from kpcorpus.config.model_options import Precision
from kpcorpus.config.validation import Table, validated
from kpcorpus.errors import unknown_choice

DEFAULT_PRESET = "bart-base"
SEQ2SEQ = "seq2seq"  # the model that takes any seq2seq checkpoint
LORA = "lora"  # a preset, and the model that adapts a causal checkpoint
TAGGER = "tagger"  # a preset, and the model that takes an encoder
COPYRNN = "copyrnn"  # a preset, and the one model that starts from no checkpoint


class Settings(Table):
    """The settings of a neural run. Their defaults are the Papyrus paper's."""

    preset: str
    model: str  # a checkpoint's Hub id or folder, or a model's name
    config: str | None = None  # of the DATA that have configs
    title: bool = False
    present_first: bool = False
    max_input_tokens: int = Field(default=1024, ge=8)
    max_target_tokens: int = Field(default=128, ge=8)
    epochs: PositiveInt = 10
    batch_size: PositiveInt = 128  # rows in an optimiser step, over all GPUs
    learning_rate: PositiveFloat = 5e-5
    warmup: float = Field(default=0, ge=0, lt=1)  # share of the steps; then a linear decay to 0
    max_gradient_norm: PositiveFloat = 1.0
    gpu_precision: Precision = "fp16"
    precision: Precision | None = None  # the user's choice, which holds on any device
    seed: int = Field(default=42, ge=0, lt=2**32)
    beams: PositiveInt = 10
    protocol: str = "papyrus"

    def overridden(self, **choices: object) -> "Settings":
        """Copy the settings with some changed. A choice of None changes nothing."""
        given = {name: value for name, value in choices.items() if value is not None}
        return validated(self.model_dump() | given, Settings)


@cache
def all_presets() -> dict[str, Settings]:
    text = files("kpcorpus.train").joinpath("presets.toml").read_text("utf-8")
    tables: dict[str, dict[str, Any]] = tomllib.loads(text)
    return {name: Settings(preset=name, **table) for name, table in tables.items()}


def preset_named(name: str) -> Settings:
    if name not in all_presets():
        raise unknown_choice("preset", name, all_presets())
    return all_presets()[name]
