"""The manual's reference pages, written from the code: python -m harness.reference"""

import ast
import dataclasses
import inspect
import json
import re
from itertools import pairwise
from pathlib import Path

import typer.main
from pydantic import BaseModel

from harness.interface import PACKAGES, our_classes
from kpcorpus.cli.app import app
from kpcorpus.config.settings import Settings
from kpcorpus.config.sources import SOURCE_KINDS, Source, WebSource

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- Written from the code. To change it, edit the code and run: make reference -->"


def table(heading, rows):
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows)
    lines = [heading, ["---"] * len(heading), *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def commands():
    yield "# Commands"
    program = typer.main.get_command(app)
    yield "These flags go before the command, as in `kpcorpus -v run theses`."
    yield _parameters(program)
    for name, command in program.commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        usage = (each.metavar for each in arguments)
        yield f"## {name}"
        yield f"`{' '.join(['kpcorpus', name, *usage])}`"
        yield inspect.cleandoc(command.help).replace("\b\n", "")
        yield _parameters(command)


def _parameters(command):
    rows = []
    for each in command.params:
        is_option = each.param_type_name == "option"
        names = ", ".join([*each.opts, *each.secondary_opts]) if is_option else ""
        text, _, default = (each.help or "").removesuffix("]").partition(" [default: ")
        if not default and each.default not in (None, False, ()):
            default = f"`{each.default}`"
        rows.append([f"`{' '.join(filter(None, [names, each.metavar]))}`", text, default])
    return table(["Argument", "Meaning", "Default"], rows)


def settings():
    yield "# Settings"
    yield "Every key of `corpus.toml`. [A corpus's settings](../settings.md) has an example."
    tables = _inner_tables(Settings)
    yield _keys(Settings, skipped=tables)
    yield "## `[[source]]`"
    yield _keys(Source)
    yield "## Sources on the web"
    yield _keys(WebSource, skipped=Source.model_fields)
    for kind, source in SOURCE_KINDS.items():
        yield f'## `kind = "{kind}"`'
        common = WebSource if issubclass(source, WebSource) else Source
        yield _keys(source, skipped=common.model_fields.keys() - vars(source)["__annotations__"])
    for name, inner in tables.items():
        if inner is not Source:
            yield f"## `[{name}]`"
            yield _keys(inner)


def _inner_tables(model):
    return {
        name: inner
        for name, field in model.model_fields.items()
        for inner in our_classes(field.annotation)
        if issubclass(inner, BaseModel)
    }


def _keys(model, skipped=()):
    meanings, rows = _attribute_docstrings(model), []
    for name, field in model.model_fields.items():
        if name in skipped:
            continue
        if inner := _inner_tables(model).get(name):
            default = ""
            meanings[name] += f" Its keys: {', '.join(f'`{key}`' for key in inner.model_fields)}."
        elif field.is_required():
            default = "required"
        else:
            default = "" if field.default is None else f"`{json.dumps(field.default)}`"
        rows.append([f"`{field.alias or name}`", default, meanings[name]])
    return table(["Key", "Default", "Meaning"], rows)


def _attribute_docstrings(model):
    found = {}
    for ours in reversed(
        [kind for kind in model.__mro__ if kind.__module__.startswith("kpcorpus")]
    ):
        [definition] = ast.parse(inspect.getsource(ours)).body
        for statement, following in pairwise(definition.body):
            if isinstance(statement, ast.AnnAssign) and isinstance(following, ast.Expr):
                found[statement.target.id] = following.value.value
    return found


def python():
    yield "# Python"
    yield "The public names. [Architecture](../architecture.md#python) says how they behave."
    for package in PACKAGES:
        yield f"## `{package.__name__}`"
        values = {name: getattr(package, name) for name in package.__all__}
        for name, value in values.items():
            if inspect.isfunction(value):
                yield f"### {name}"
                yield f"```python\n{_signature(value)}\n```"
                yield inspect.getdoc(value)
        yield table(["Class", "Has"], [_summary(v) for v in values.values() if inspect.isclass(v)])


def _signature(function):
    signature = re.sub(r"<kpcorpus\.progress\..*?>", "SILENT", str(inspect.signature(function)))
    signature = re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Z])", "", signature)
    # On a line each, where one line would be too long.
    if len(signature) > 80:
        parameters, arrow, result = signature[1:].rpartition(") -> ")
        lines = re.split(r", (?=\*|\w+:)", parameters)
        signature = "(\n" + "".join(f"    {line},\n" for line in lines) + arrow + result
    return function.__name__ + signature


def _summary(kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    names = dict.fromkeys([*(field.name for field in fields), *vars(kind)])
    public = [f"`{name}`" for name in names if not name.startswith(("_", "model_config"))]
    text = (kind.__doc__ or "").partition("\n")[0]
    is_generated = text.startswith(f"{kind.__name__}(")
    return [f"`{kind.__name__}`", f"{'' if is_generated else text} {', '.join(public)}"]


def pages():
    return {
        FOLDER / f"{page.__name__}.md": "\n\n".join([NOTICE, *page()]) + "\n"
        for page in (commands, settings, python)
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, "utf-8")
