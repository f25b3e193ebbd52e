"""The choices that can be made when predicting."""

from dataclasses import dataclass, fields

from kpcorpus.errors import UsageError


@dataclass(frozen=True)
class Options:
    """What is left at its default is the model's own choice."""

    top: int | None = None
    title: bool | None = None
    embedder: str | None = None
    beams: int | None = None
    merge_beams: bool = False

    def __post_init__(self) -> None:
        for name, value in (("top", self.top), ("beams", self.beams)):
            if value is not None and value < 1:
                raise UsageError(f"--{name} must be at least 1.")

    def allow_only(self, model: str, *names: str) -> None:
        """Refuse a choice that would have no effect. Every model takes `top`."""
        for field in fields(self):
            if getattr(self, field.name) is not field.default and field.name not in ("top", *names):
                raise UsageError(f"--{field.name.replace('_', '-')} does not apply to {model}.")
