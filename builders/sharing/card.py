"""What describes a dataset: README.md, its card on the Hub, and croissant.json, for programs."""

import html
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import regex

from kpcorpus.builders.sharing.card_edits import dump_header
from kpcorpus.builders.sharing.concerns import license_conflicts
from kpcorpus.builders.sharing.glossary import code_meaning, glossary, template_environment
from kpcorpus.builders.sharing.statistics import TableLine
from kpcorpus.config.settings import Settings
from kpcorpus.dataset.schema import MULTILINGUAL, RELEASE_FOLDER, Column, columns_of, columns_table
from kpcorpus.dataset.stats import Stats
from kpcorpus.text.characters import RIGHT_TO_LEFT, unaccented
from kpcorpus.text.dois import doi_address
from kpcorpus.text.latex import escaped_signs
from kpcorpus.text.licenses import license_address
from kpcorpus.wording import counted

_SIZES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B")
_MARKUP = re.compile(r"[\\`*_\[\]{}|~$#]")
_NOT_IN_A_NAME = re.compile(r"[,&\d]|\b(?:and|of|for|inc|ltd|llc|gmbh|univ\w*)\b", re.IGNORECASE)
_INVISIBLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")

_CROISSANT_TERMS = (
    "arrayShape citeAs column containedIn equivalentProperty extract field fileObject fileProperty "
    "fileSet format includes isArray isLiveDataset jsonPath key md5 parentField path recordSet "
    "references regex repeated replace samplingRate separator source subField transform"
)
# The standard asks for its whole context, whichever terms are used.
_CROISSANT_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: {"@container": "@language"} for term in ("name", "description")},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS.split()},
}


def dataset_card(
    stats: Stats, settings: Settings, table: Mapping[str, Mapping[str, TableLine]] | None = None
) -> str:
    """Write README.md. `table` replaces the stored statistics with fuller ones, by config."""
    environment = template_environment().overlay(keep_trailing_newline=True)
    environment.filters |= {
        "literal": literal,
        "share": lambda part, whole: f"{100 * part / whole:.1f}%" if whole else "",
        "day": lambda time: f"{time:%Y-%m-%d}" if time else "",
        "percent": "{:.1%}".format,
        "codes": lambda names: ", ".join(f"`{re.sub(r'[`|]', '', name)}`" for name in names),
    }
    return environment.get_template("card.md.j2").render(
        header=dump_header(_header(stats, settings)),
        name=_name(stats, settings),
        table=table,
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
        citation=_citation(stats, settings),
        columns=columns_table(stats.format_version),
        glossary=glossary(),
        code_meaning=code_meaning,
        with_text=bool(stats.with_text),
    )


def croissant(stats: Stats, settings: Settings) -> str:
    """Write croissant.json, in MLCommons' Croissant 1.1, with a record set for each config."""
    about, columns = settings.dataset, columns_of(stats.format_version)
    metadata = {
        "@context": _CROISSANT_CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": _name(stats, settings),
        "description": (about.description or "").strip()
        or f"{counted(stats.with_text, 'document')} with keyphrases.",
        "creator": list(map(_creator, about.authors)),
        "identifier": about.doi and doi_address(about.doi),
        "url": _hub_address(settings),
        "version": stats.version,
        "datePublished": stats.last_capture and stats.last_capture.date().isoformat(),
        "license": about.license and (license_address(about.license.lower()) or about.license),
        "citeAs": _citation(stats, settings),
        "inLanguage": [code for code in stats.languages if code != "und"],
        "keywords": ["keyphrase generation", "keyphrase extraction"],
        "distribution": list(map(_file_set, stats.configs)),
        "recordSet": [_record_set(config, columns) for config in stats.configs],
    }
    stated = {key: value for key, value in metadata.items() if value}
    return json.dumps(stated, indent=1, ensure_ascii=False) + "\n"


def _name(stats: Stats, settings: Settings) -> str:
    first, *others = stats.sources
    sources = (
        f"{first} and {len(others)} other sources'" if others[3:] else ", ".join(stats.sources)
    )
    repo = settings.publish and settings.publish.repo
    return settings.dataset.name or repo or f"{sources} keyphrases"


def _hub_address(settings: Settings) -> str | None:
    return f"https://huggingface.co/datasets/{settings.publish.repo}" if settings.publish else None


def _citation(stats: Stats, settings: Settings) -> str:
    """Write a BibTeX entry for this very version, with a key that no other version has."""
    name = _name(stats, settings)
    about = settings.dataset
    fields = {
        "author": " and ".join(map(_bibtex_name, about.authors)),
        "title": f"{{{_bibtex_text(name)}}}",  # the braces keep its capitals
        "year": stats.last_capture and stats.last_capture.year,
        "version": stats.version,
        "doi": about.doi and re.sub(r"[{}\\`]", lambda sign: quote(sign[0]), about.doi),
        "url": _hub_address(settings),
        "note": f"Version {stats.version}, built with kpcorpus and the recipe {stats.recipe}",
    }
    key = "-".join([*re.findall(r"[a-z0-9]+", unaccented(name))[:3], stats.digest[:12]])
    lines = (f"  {field} = {{{value}}}" for field, value in fields.items() if value)
    return f"@misc{{{key},\n" + ",\n".join(lines) + "\n}"


def _person(author: str) -> tuple[str, str] | None:
    """Split a name of the form "Family, Given". Any other name may be an organisation's."""
    family, _, given = (part.strip() for part in author.partition(","))
    is_person = family and given and not _NOT_IN_A_NAME.search(f"{family} {given}")
    return (family, given) if is_person else None


def _bibtex_name(author: str) -> str:
    """Brace an organisation's name, or BibTeX would shorten "Example Lab" to "E. Lab"."""
    names = _person(author)
    return ", ".join(map(_bibtex_text, names)) if names else f"{{{_bibtex_text(author)}}}"


def _bibtex_text(text: str) -> str:
    """Escape a field. BibTeX counts even escaped braces, and a backtick ends the card's block."""
    return escaped_signs(re.sub(r"[\s{}\\`\x00-\x1f]+", " ", text).strip())


def _header(stats: Stats, settings: Settings) -> dict[str, Any]:
    return {
        "pretty_name": _name(stats, settings),
        **({"license": _license(settings.dataset.license)} if settings.dataset.license else {}),
        "language": [code for code in stats.languages if code != "und"],
        "size_categories": [_size_category(stats.rows)],
        "task_categories": ["text-generation"],
        "tags": ["keyphrase-generation", "keyphrase-extraction", "kpcorpus"],
        **(_text_configs(stats) if stats.with_text else _list_config(stats)),
    }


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
    """Give the header's licence. The Hub takes only its own identifiers, and none in words."""
    return stated.lower() if re.fullmatch(r"[\w.+-]+", stated, re.ASCII) else "other"


def _size_category(rows: int) -> str:
    step = min(len(str(rows)) - 3, len(_SIZES) - 1)
    return f"{_SIZES[step - 1]}<n<{_SIZES[step]}" if step > 0 else "n<1K"


def literal(text: str) -> str:
    """Escape text for Markdown, as one line that also fits a table's cell."""
    line = _INVISIBLE.sub(" ", text).strip()
    escaped = _MARKUP.sub(r"\\\g<0>", html.escape(line, quote=False))
    # Unless it is isolated, right-to-left text draws its neighbours into its own order.
    return f"\u2068{escaped}\u2069" if regex.search(RIGHT_TO_LEFT, line) else escaped


def _creator(author: str) -> dict[str, str]:
    if names := _person(author):
        return {"@type": "sc:Person", "name": author, "familyName": names[0], "givenName": names[1]}
    return {"@type": "sc:Organization", "name": author}


def _file_set(config: str) -> dict[str, Any]:
    return {
        "@type": "cr:FileSet",
        "@id": f"{config}-shards",
        "encodingFormat": "application/x-parquet",
        "includes": f"{config}/*.parquet",
    }


def _record_set(config: str, columns: list[Column]) -> dict[str, Any]:
    split = _field(
        config,
        Column("split", pa.string(), "The split, which begins the name of the row's file."),
        extract={"fileProperty": "filename"},
        transform={"regex": r"^(\w+)-"},
    )
    fields = [_field(config, column, extract={"column": column.name}) for column in columns]
    return {
        "@type": "cr:RecordSet",
        "@id": config,
        "name": config,
        "key": {"@id": f"{config}/id"},
        "field": [split, *fields],
    }


def _field(config: str, column: Column, **source: object) -> dict[str, Any]:
    item, shape = column.type, []
    while pa.types.is_list(item):
        item = item.value_type
        shape.append("-1")
    return {
        "@type": "cr:Field",
        "@id": f"{config}/{column.name}",
        "description": column.meaning,
        "dataType": "sc:DateTime" if pa.types.is_timestamp(item) else "sc:Text",
        **({"isArray": True, "arrayShape": ",".join(shape)} if shape else {}),
        "source": {"fileSet": {"@id": f"{config}-shards"}, **source},
    }
