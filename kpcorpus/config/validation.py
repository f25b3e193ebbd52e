"""Reading a TOML file into a table of settings, with errors that a person can act on."""

import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from w3lib.encoding import read_bom

from kpcorpus.errors import UsageError

Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path, model: type[Model]) -> Model:
    content = path.read_bytes()
    try:
        text = content.decode(read_bom(content)[0] or "utf-8").removeprefix("\ufeff")
        return validated(tomllib.loads(text), model)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8. Save it again in that encoding.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def validated(values: Mapping[str, Any], model: type[Model]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and is the better thing to report.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise UsageError(_explain(problem, model)) from None


def _explain(problem: Mapping[str, Any], model: type[BaseModel]) -> str:
    table, place, key = _locate(problem["loc"], model)
    match problem["type"]:
        case "extra_forbidden":
            valid = [field.alias or name for name, field in table.model_fields.items()]
            nearest = get_close_matches(key, valid, n=1, cutoff=0)[0]
            return f"unknown key `{key}`{place}. The nearest valid key is `{nearest}`."
        case "missing" if isinstance(problem["loc"][-1], str):
            return f"`{key}` is missing{place}."
        case "union_tag_not_found":
            return f"`kind` is missing{place}."
        case "union_tag_invalid":
            kind, kinds = problem["ctx"]["tag"], problem["ctx"]["expected_tags"]
            return f"unknown `kind` {kind!r}{place}. Choose from: {kinds}."
        case "value_error":
            cause = str(problem["ctx"]["error"])
        case "tuple_type" if key == "source":
            cause = "write it with double brackets, [[source]]"
        case "tuple_type":
            cause = f"must be a list in square brackets, not {problem['input']!r}"
        case "missing":
            cause = "has too few values"
        case _:
            cause = f"{problem['msg'].lower()}; it is {problem['input']!r}"
    subject = (f"`{key}`" if key else "") + place
    return f"{subject.strip()}: {cause}." if subject else f"{cause}."


def _locate(
    path: tuple[int | str, ...], model: type[BaseModel]
) -> tuple[type[BaseModel], str, str]:
    """The innermost table on pydantic's path, its place in words, and the key within it."""
    place, key = "", ""
    choices: list[type[BaseModel]] = []
    for step in path:
        if isinstance(step, int):
            if choices:
                place, key = f" in [[{key}]] number {step + 1}", ""
            continue
        if len(choices) > 1:  # pydantic puts a source's kind on the path
            model = next(kind for kind in choices if kind.model_fields["kind"].default == step)
            choices = []
            continue
        if choices:
            model, place = choices[0], f" in [{key}]" if key else place
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        key, choices = step, list(_tables_in(fields[step].annotation)) if step in fields else []
    return model, place, key


def _tables_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables_in(argument)
