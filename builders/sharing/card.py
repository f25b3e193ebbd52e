"""The dataset's README.md, which is also its card on the Hugging Face Hub."""

import html
import re
from functools import cache
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import regex
from jinja2 import Environment, PackageLoader, StrictUndefined

from kpcorpus.builders.sharing.card_edits import dump_header
from kpcorpus.builders.sharing.cautions import license_conflicts
from kpcorpus.builders.sharing.glossary import glossary
from kpcorpus.config.settings import Settings
from kpcorpus.dataset.schema import MULTILINGUAL, RELEASE_FOLDER, Column, columns_of, columns_table
from kpcorpus.dataset.stats import Stats
from kpcorpus.text.characters import RIGHT_TO_LEFT, unaccented
from kpcorpus.text.latex import escaped_signs

_SIZES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B")
_TAGS = ("keyphrase-generation", "keyphrase-extraction", "kpcorpus")

_MARKUP = re.compile(r"[\\`*_\[\]{}|~$#]")
_NOT_IN_A_NAME = re.compile(r"[,&\d]|\b(?:and|of|for|inc|ltd|llc|gmbh|univ\w*)\b", re.IGNORECASE)
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_RIGHT_TO_LEFT = regex.compile(RIGHT_TO_LEFT)
_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"


def dataset_card(stats: Stats, settings: Settings) -> str:
    """The text of README.md. If all text is withheld, it describes the URL lists."""
    name, with_text = dataset_name(stats, settings), bool(stats.with_text)
    template = _environment().get_template("card.md.j2")
    return template.render(
        header=yaml_header(stats, settings, name=name, with_text=with_text),
        name=name,
        repo=settings.publish and settings.publish.repo,
        stats=stats,
        recipe=settings.steps,
        about=settings.dataset,
        origins={source.name: source.origin for source in settings.sources},
        build=settings.build,
        own_limits={
            source.name: settings.keyphrase_limits(source)
            for source in settings.sources
            if source.min_keyphrases or source.max_keyphrases
        },
        conflicts=license_conflicts(stats, settings.dataset.license),
        citation=citation(stats, settings),
        columns=columns_table(stats.format_version),
        glossary=glossary(),
        with_text=with_text,
    )


def dataset_name(stats: Stats, settings: Settings) -> str:
    first, *others = stats.sources
    sources = (
        f"{first} and {len(others)} other sources'" if others[3:] else ", ".join(stats.sources)
    )
    repo = settings.publish and settings.publish.repo
    return settings.dataset.name or repo or f"{sources} keyphrases"


def hub_address(settings: Settings) -> str | None:
    return f"https://huggingface.co/datasets/{settings.publish.repo}" if settings.publish else None


def citation(stats: Stats, settings: Settings) -> str:
    """BibTeX for this very version. Its key differs from that of any other."""
    name = dataset_name(stats, settings)
    about = settings.dataset
    fields = {
        "author": " and ".join(map(_bibtex_name, about.authors)),
        "title": f"{{{_bibtex_text(name)}}}",  # the braces keep its capitals
        "year": stats.last_capture and stats.last_capture.year,
        "version": stats.version,
        "doi": about.doi and re.sub(r"[{}\\`]", lambda sign: quote(sign[0]), about.doi),
        "url": hub_address(settings),
        "note": f"Version {stats.version}, built with kpcorpus and the recipe {stats.recipe}",
    }
    key = "-".join([*re.findall(r"[a-z0-9]+", unaccented(name))[:3], stats.digest[:12]])
    lines = (f"  {field} = {{{value}}}" for field, value in fields.items() if value)
    return f"@misc{{{key},\n" + ",\n".join(lines) + "\n}"


def person(author: str) -> tuple[str, str] | None:
    """The family and given names in "Family, Given". Any other name may be an organisation's."""
    family, _, given = (part.strip() for part in author.partition(","))
    is_person = family and given and not _NOT_IN_A_NAME.search(f"{family} {given}")
    return (family, given) if is_person else None


def _bibtex_name(author: str) -> str:
    """Without braces, BibTeX would shorten "Example Lab" to "E. Lab"."""
    names = person(author)
    return ", ".join(map(_bibtex_text, names)) if names else f"{{{_bibtex_text(author)}}}"


def _bibtex_text(text: str) -> str:
    """BibTeX counts even an escaped brace, and a backtick could end the card's block of code."""
    return escaped_signs(re.sub(r"[\s{}\\`\x00-\x1f]+", " ", text).strip())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "literal": literal,
        "n": "{:,}".format,
        "tenths": "{:,.1f}".format,
        "share": lambda part, whole: f"{100 * part / whole:.1f}%" if whole else "",
        "day": lambda time: f"{time:%Y-%m-%d}" if time else "",
        "percent": "{:.1%}".format,
        "codes": lambda names: ", ".join(f"`{re.sub(r'[`|]', '', name)}`" for name in names),
    }
    return environment


def yaml_header(stats: Stats, settings: Settings, *, name: str, with_text: bool) -> str:
    header = {
        "pretty_name": name,
        **({"license": _license(settings.dataset.license)} if settings.dataset.license else {}),
        "language": [code for code in stats.languages if code != "und"],
        "size_categories": [_size_category(stats.rows)],
        "task_categories": ["text-generation"],
        "tags": list(_TAGS),
        **(_text_configs(stats) if with_text else _list_config(stats)),
    }
    return dump_header(header)


def _text_configs(stats: Stats) -> dict[str, Any]:
    configs = [
        {
            "config_name": config,
            **({"default": True} if config == MULTILINGUAL else {}),
            # `datasets` finds its cached copy of a local folder by this header alone, and would
            # go on serving it after a rebuild that changed the rows but not their number.
            "description": f"Build {stats.digest}",
            "data_files": [
                {"split": split, "path": f"{config}/{split}-*-of-*.parquet"} for split in splits
            ],
        }
        for config, splits in stats.configs.items()
    ]
    columns = columns_of(stats.format_version)
    infos = [
        {"config_name": config, "features": [_feature(column) for column in columns]}
        for config in stats.configs
    ]
    return {"configs": configs, "dataset_info": infos}


def _list_config(stats: Stats) -> dict[str, Any]:
    lists = [
        {"split": split, "path": f"{RELEASE_FOLDER}/{split}.tsv"}
        for split in stats.configs[MULTILINGUAL]
    ]
    # The lists are never quoted, and an empty cell is an empty string.
    options = {"sep": "\t", "quoting": 3, "na_filter": False}
    return {"configs": [{"config_name": RELEASE_FOLDER, "data_files": lists, **options}]}


def _feature(column: Column) -> dict[str, Any]:
    feature = _feature_type(column.type)
    return {"name": column.name, **({"dtype": feature} if isinstance(feature, str) else feature)}


def _feature_type(arrow: pa.DataType) -> str | dict[str, Any]:
    return {"list": _feature_type(arrow.value_type)} if pa.types.is_list(arrow) else str(arrow)


def _license(stated: str) -> str:
    """The Hub takes only its own identifiers. A licence in words is given in the card's text."""
    return stated.lower() if re.fullmatch(r"[\w.+-]+", stated, re.ASCII) else "other"


def _size_category(rows: int) -> str:
    step = min(len(str(rows)) - 3, len(_SIZES) - 1)
    return f"{_SIZES[step - 1]}<n<{_SIZES[step]}" if step > 0 else "n<1K"


def literal(text: str) -> str:
    """One line that shows as `text` does, in a table cell too."""
    line = _INVISIBLE.sub(" ", text).strip()
    escaped = _MARKUP.sub(r"\\\g<0>", html.escape(line, quote=False))
    # Unless it is isolated, right-to-left text draws its neighbours into its own order.
    return f"{_ISOLATE}{escaped}{_END_ISOLATE}" if _RIGHT_TO_LEFT.search(line) else escaped
