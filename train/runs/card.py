"""The model card, which is written from a run's record."""

import json
import re
from importlib.resources import files

import yaml
from jinja2 import Environment, StrictUndefined

from kpcorpus.train.evaluation.protocols import protocol_named
from kpcorpus.train.runs.record import Run


def model_card(run: Run) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["code"] = _code
    template = files("kpcorpus.train.runs").joinpath("card.md.j2").read_text("utf-8")
    body = environment.from_string(template).render(run=run, protocol_named=protocol_named)
    return f"---\n{yaml.safe_dump(_metadata(run), sort_keys=False)}---\n\n{body}"


def _metadata(run: Run) -> dict[str, object]:
    metadata = {
        "language": [code for code in run.languages if code not in ("und", "mul")],
        "library_name": "transformers" if run.kind == "seq2seq" else "kpcorpus",
        "base_model": run.base_model,
        "tags": ["keyphrase-generation", "keyphrase-extraction", "kpcorpus"],
    }
    return {key: value for key, value in metadata.items() if value}


def _code(value: object) -> str:
    """A value as inline code that cannot leave its table cell."""
    text = value if isinstance(value, str) else json.dumps(value)
    return "`" + re.sub(r"[`\s]+", " ", text).replace("|", "\\|") + "`" if text else ""
