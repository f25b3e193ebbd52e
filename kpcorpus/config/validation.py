"""Reading a TOML file into a table of settings, with errors that a person can act on."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from kpcorpus.errors import UsageError
from kpcorpus.text.decoding import decode

Model = TypeVar("Model", bound=BaseModel)
OneOrMore = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):  # which pydantic would read as 1 or 0
        raise ValueError(f"must be a number, not {str(value).lower()}")
    return value


Count = Annotated[int, Field(gt=0), BeforeValidator(_no_boolean)]
Share = Annotated[float, Field(ge=0), BeforeValidator(_no_boolean)]


def check_order(first: str | None, last: str | None) -> None:
    """Refuse a `from` that is later than `to`, where either may be only the start of a date."""
    if first and last and first[: len(last)] > last:
        raise ValueError("`from` is later than `to`")


class _UnknownKeyError(ValueError):
    def __init__(self, key: str, valid: list[str]) -> None:
        self.key = key
        [self.nearest] = get_close_matches(key, valid, n=1, cutoff=0)


class Table(BaseModel):
    """A table of settings, in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, table: object) -> object:
        """Refuse an unknown key first, since a misspelt key also makes the right one missing."""
        valid = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in valid:
                raise _UnknownKeyError(key, valid)
        return table


def read_toml(path: Path, model: type[Model]) -> Model:
    try:
        return validated(tomllib.loads(decode(path.read_bytes())), model)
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
        raise UsageError(_explain(error.errors()[0])) from None


def _explain(problem: Mapping[str, Any]) -> str:
    path = problem["loc"]
    key, table = _locate(path)
    match problem["type"]:
        case "value_error" if isinstance(error := problem["ctx"]["error"], _UnknownKeyError):
            _, table = _locate((*path, error.key))
            return f"unknown key `{error.key}`{table}. The nearest valid key is `{error.nearest}`."
        case "value_error":
            cause = str(problem["ctx"]["error"])
        case "missing" if isinstance(path[-1], str):
            return f"`{key}` is missing{table}."
        case "missing":
            cause = "has too few values"
        case "tuple_type" if key == "source":
            cause = "write it with double brackets, [[source]]"
        case "tuple_type":
            cause = f"must be a list in square brackets, not {problem['input']!r}"
        case _:
            cause = f"{problem['msg'].lower()}; it is {problem['input']!r}"
    subject = (f"`{key}`" if key else "") + table
    return f"{subject.strip()}: {cause}." if subject else f"{cause}."


def _locate(path: tuple[int | str, ...]) -> tuple[str, str]:
    """Give the key that pydantic's path leads to, and its table in words."""
    match path:
        case ("source", int(index), *keys):
            return str(keys[0]) if keys else "", f" in [[source]] number {index + 1}"
        case (table, str(key), *_):
            return key, f" in [{table}]"
    return str(path[0]) if path else "", ""
