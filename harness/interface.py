"""Everything that a program may rely on, as lines: names, arguments, flags and settings."""

import dataclasses
import importlib
import inspect
from pathlib import Path
from typing import get_args, get_type_hints

import typer.main
from pydantic import BaseModel

from kpcorpus.cli.app import app
from kpcorpus.config.recipes import all_recipes
from kpcorpus.config.settings import Settings
from kpcorpus.config.sources import SOURCE_KINDS

RELEASED = Path(__file__).parents[1] / "tests" / "released" / "interface.txt"
PACKAGES = [
    importlib.import_module(f"kpcorpus{suffix}")
    for suffix in ("", ".crawlers", ".builders", ".workflows", ".train")
]
# The attributes of any other class are listed wherever a result holds it.
RESULTS = {name for package in PACKAGES[1:] for name in package.__all__}


def our_classes(annotation):
    if getattr(annotation, "__module__", "").startswith("kpcorpus") and inspect.isclass(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from our_classes(argument)


def attributes(kind, path):
    """Those of a result, and of the results within it."""
    if issubclass(kind, BaseModel):
        fields = {name: field.annotation for name, field in kind.model_fields.items()}
    else:
        fields = get_type_hints(kind) if dataclasses.is_dataclass(kind) else {}
    own = (name for base in kind.__mro__ if any(our_classes(base)) for name in vars(base))
    for name in {*fields, *own} - {"model_config", "crawler"}:
        if not name.startswith("_"):
            yield f"{path}.{name}"
            for inner in our_classes(fields.get(name)):
                if inner.__name__ in RESULTS:
                    yield f"{path}.{name}: {inner.__name__}"
                else:
                    yield from attributes(inner, f"{path}.{name}")


def arguments(function, path):
    parameters = list(inspect.signature(function).parameters.values())
    yield f"{path}({', '.join(each.name for each in parameters if each.default is each.empty)})"
    for place, each in enumerate(parameters):
        if each.default is not each.empty:
            where = "*" if each.kind is each.KEYWORD_ONLY else place
            default = "…" if each.name == "progress" else repr(each.default)
            yield f"{path}({where}: {each.name}={default})"


def python_names():
    for package in PACKAGES:
        for name in package.__all__:
            path, value = f"{package.__name__}.{name}", getattr(package, name)
            yield path
            if inspect.isclass(value):
                yield from attributes(value, path)
            elif callable(value):
                yield from arguments(value, path)


def flags():
    program = typer.main.get_command(app)
    yield from (f"kpcorpus {flag}" for parameter in program.params for flag in parameter.opts)
    for name, command in program.commands.items():
        for parameter in command.params:
            yield from (f"kpcorpus {name} {flag}" for flag in parameter.opts)
            yield from (f"kpcorpus {name} {flag}" for flag in parameter.secondary_opts)


def settings(table, path):
    for name, field in table.model_fields.items():
        key = f"{path} {field.alias or name}"
        yield key
        if name == "sources":
            for kind, source in SOURCE_KINDS.items():
                yield from settings(source, f"{key}[{kind}]")
        else:
            for inner in our_classes(field.annotation):
                yield from settings(inner, key)


def interface():
    recipes = (f"corpus.toml recipe = {name}" for name in all_recipes())
    return {*python_names(), *flags(), *settings(Settings, "corpus.toml"), *recipes}


def released():
    return set(RELEASED.read_text("utf-8").splitlines())


if __name__ == "__main__":
    RELEASED.write_text("\n".join(sorted(released() | interface())) + "\n", "utf-8")
