"""The rows of DATA that are scored, and what the signature calls them."""

from dataclasses import dataclass, replace
from typing import Self

from kpcorpus.dataset.examples import Data
from kpcorpus.errors import UsageError


@dataclass(frozen=True)
class Subset:
    data: Data
    name: str

    @classmethod
    def first_rows(cls, data: Data, limit: int | None) -> Self:
        if limit is None or limit >= len(data.examples):
            return cls(data, "all")
        if limit < 1:
            raise UsageError("--limit must be at least 1.")
        name = f"limit({limit}/{len(data.examples)})"
        return cls(replace(data, examples=data.examples[:limit]), name)
