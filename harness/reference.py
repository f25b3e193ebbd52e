"""The manual's reference pages, written from the code: python -m harness.reference"""

import ast
import dataclasses
import inspect
import json
import re
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import get_type_hints

import typer.main
from pydantic import BaseModel

from harness.interface import PACKAGES, our_classes
from kpcorpus import limits as limit_values
from kpcorpus import opt_outs
from kpcorpus.builders.sharing.export import FORMATS
from kpcorpus.builders.sharing.glossary import glossary, opt_out_meaning
from kpcorpus.cli.app import app
from kpcorpus.config.habits import MEANINGS
from kpcorpus.config.recipes import all_recipes
from kpcorpus.config.settings import Settings
from kpcorpus.config.sources import SOURCE_KINDS, Source, WebSource
from kpcorpus.dataset.schema import COLUMNS, DROPPED_SCHEMA
from kpcorpus.dataset.stats import Stats
from kpcorpus.train import Example
from kpcorpus.train.presets import Settings as TrainingSettings
from kpcorpus.train.presets import all_presets

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs" / "reference"
NOTICE = "<!-- Written from the code. To change it, edit the code and run: make reference -->"


def table(heading, rows):
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows)
    lines = [heading, ["---"] * len(heading), *cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def literal(value):
    return "" if value is None else f"`{json.dumps(value)}`"


def explained(heading, meanings):
    return table([heading, "Meaning"], [[f"`{name}`", text] for name, text in meanings.items()])


def data_file(path):
    return tomllib.loads((ROOT / path).read_text("utf-8"))


def comments(owner):
    """What the source of a class or module says of each name that it assigns.

    That is the string below the assignment, or else the comment at the end of its line.
    """
    source = inspect.getsource(owner)
    body = ast.parse(source).body
    statements, found = body if inspect.ismodule(owner) else body[0].body, {}
    for statement, following in pairwise([*statements, None]):
        match statement:
            case ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]):
                line = source.splitlines()[statement.end_lineno - 1]
                is_docstring = isinstance(following, ast.Expr)
                found[name] = following.value.value if is_docstring else line.partition("  # ")[2]
    return found


def field_meanings(kind):
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("kpcorpus")]
    return {name: text for base in ours for name, text in comments(base).items()}


def result_fields(result):
    """A table of a result's fields, and then one for each kind of result within it."""
    waiting, seen = [(result, "")], {result}
    for kind, path in waiting:
        types = get_type_hints(kind)
        meanings = {name: text for name, text in field_meanings(kind).items() if name in types}
        if path:
            yield f"### `{path}`"
        yield explained("Field", meanings)
        for name in meanings:
            for inner in our_classes(types[name]):
                if inner not in seen:
                    seen.add(inner)
                    waiting.append((inner, f"{path}.{name}".lstrip(".")))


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
    yield "Every key of `corpus.toml`. An unknown key is an error that names the nearest one."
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
    yield "## Habits"
    yield "What is [learned of a source](../cleaning.md#a-sources-habits)."
    yield explained("Habit", MEANINGS)
    yield from _recipes()
    yield from _corpus_presets()


def _recipes():
    yield "## Recipes"
    defaults = ("min_keyphrases", "max_keyphrases", "site_labels", "duplicates", "split_shares")
    for name, recipe in all_recipes().items():
        yield f"### `{name}`"
        yield recipe.description
        yield "\n".join(f"1. {step}" for step in glossary()["cleaning"][name])
        yield from glossary()["faults"].get(name, ())
        yield table(
            listed(defaults).split(", "), [[literal(getattr(recipe, key)) for key in defaults]]
        )


def _corpus_presets():
    yield "## Presets"
    yield "What `init --preset` and `add --preset` take."
    paths = sorted((ROOT / "workflows" / "presets").glob("*.toml"))
    presets = {path.stem: data_file(path) for path in paths}
    rows = [[f"`{name}`", f"`{each['recipe']}`", each["notice"]] for name, each in presets.items()]
    yield table(["Preset", "Recipe", "Notice"], rows)


def _inner_tables(model):
    return {
        name: inner
        for name, field in model.model_fields.items()
        for inner in our_classes(field.annotation)
        if issubclass(inner, BaseModel)
    }


def _keys(model, skipped=()):
    meanings, rows = field_meanings(model), []
    for name, field in model.model_fields.items():
        if name in skipped:
            continue
        if inner := _inner_tables(model).get(name):
            default = ""
            meanings[name] += f" Its keys: {listed(inner.model_fields)}."
        elif field.is_required():
            default = "required"
        else:
            default = literal(field.default)
        rows.append([f"`{field.alias or name}`", default, meanings[name]])
    return table(["Key", "Default", "Meaning"], rows)


def dataset():
    yield "# The dataset"
    yield "## Columns"
    yield "What is unknown is null or empty, as are the columns that an older format lacks."
    rows = [[f"`{column.name}`", column.meaning, str(column.since)] for column in COLUMNS]
    yield table(["Column", "Meaning", "Since format"], rows)
    yield "## Why a record is dropped"
    yield f"`dropped.parquet` has the columns {listed(DROPPED_SCHEMA.names)}."
    yield explained("Reason", glossary()["reasons"])
    yield "## Why a part is removed"
    yield "These rules remove a row, a subject or a description from a record."
    yield explained("Rule", glossary()["rules"])
    yield "## Opt-outs"
    signals = (opt_outs.TDM_RESERVATION, opt_outs.NO_AI, opt_outs.NO_ARCHIVE, opt_outs.NO_TRAINING)
    barred = f"{opt_outs.BARRED_CRAWLER}NAME"
    yield explained("Signal", {signal: opt_out_meaning(signal) for signal in (*signals, barred)})
    yield f"NAME is one of {listed(opt_outs.TRAINING_CRAWLERS)}."
    yield "## Why a text is withheld"
    causes = glossary()["withheld"]
    yield explained("Cause", {cause: f"Documents {text}." for cause, text in causes.items()})
    yield "## `stats.json`"
    yield from result_fields(Stats)


def formats():
    layouts = data_file("kpcorpus/exports/layouts.toml")
    yield "# Formats"
    yield "## Headers of a table"
    yield "Capitals, apostrophes, `_` and `-` do not matter."
    rows = [[f"`{role}`", listed(names)] for role, names in layouts["defaults"]["table"].items()]
    yield table(["Field", "Headers"], rows)
    yield "## Databases"
    yield "`table` stands for CSV, TSV and Excel. `labelled` and `wos` are plain text."
    heading = ["Database", "Authors' keywords apart", "Mixed with index terms", "None"]
    yield table(heading, _databases(layouts["layout"]))
    yield "## Datasets in pairs of files"
    texts, keyphrases = layouts["names"]["texts"], layouts["names"]["keyphrases"]
    marks = {
        "folders": "a file for each document, in the folder",
        "endings": "a file for each document, with the ending",
        "words": "a line for each document, with this ending or word in the name",
        "line_endings": "a line for each document, with the ending",
    }
    rows = [[text, listed(texts[key]), listed(keyphrases[key])] for key, text in marks.items()]
    yield table(["Layout", "Texts", "Keyphrases"], rows)
    yield "## OAI-PMH"
    yield "The formats that are read, the richest first."
    known = data_file("crawlers/oai/formats.toml")
    yield table(
        ["Format", "Usual prefixes"], [[k, listed(v["prefixes"])] for k, v in known.items()]
    )
    platforms = data_file("crawlers/oai/platforms.toml")
    rows = [[name, listed(platform["paths"])] for name, platform in platforms.items()]
    yield table(["Platform", "Where its endpoint is sought"], rows)
    yield "## What `export` writes"
    row = Example("1", "Dams", "Of beavers.", ("dams",), (("dams",),), "en", ("en",))
    rows = [
        [f"`{name}`", each.suffix, listed(each.header.split() or json.loads(each.line(row, 0)))]
        for name, each in FORMATS.items()
    ]
    yield table(["Format", "File", "Fields"], rows)


def _databases(layouts):
    for database, words in glossary()["databases"].items():
        clean, mixed, lacking = set(), set(), set()
        for layout in layouts:
            if layout.get("database") == database:
                kind = (
                    lacking
                    if "no_keywords" in layout
                    else mixed
                    if layout.get("is_mixed")
                    else clean
                )
                kind.update(layout["syntaxes"])
        if clean or mixed or lacking:
            name = words["name"].removeprefix("the ")
            yield [name, *(listed(sorted(each)) for each in (clean, mixed, lacking - clean))]


def presets():
    yield "# Training presets"
    yield "What `train --preset` takes. Options of `train` override a preset."
    fields = TrainingSettings.model_fields
    defaults = {name: each.default for name, each in fields.items() if not each.is_required()}
    rows = [
        [f"`{name}`", preset.model, listed(_differences(preset, defaults))]
        for name, preset in all_presets().items()
    ]
    yield table(["Preset", "Model", "Differs from the defaults in"], rows)
    yield inspect.getdoc(TrainingSettings)
    rows = [[f"`{name}`", literal(value)] for name, value in defaults.items() if value is not None]
    yield table(["Setting", "Default"], rows)


def _differences(preset, defaults):
    for name, default in defaults.items():
        if (value := getattr(preset, name)) != default:
            yield f"{name} = {json.dumps(value)}"


def limits():
    yield "# Limits"
    yield inspect.getdoc(limit_values)
    rows = [
        [text or f"`{name}`", _amount(name, getattr(limit_values, name))]
        for name, text in comments(limit_values).items()
    ]
    yield table(["Limit on", "Value"], rows)


def _amount(name, value):
    return f"{value / 2**20:g} MiB" if "BYTES" in name else f"{value:,}"


def python():
    yield "# Python"
    yield "The public names. See also [an example](../extending.md#calling-kpcorpus-from-python)."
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
        for page in (commands, settings, dataset, formats, presets, limits, python)
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, "utf-8")
