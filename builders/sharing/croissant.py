"""croissant.json: the dataset's files and columns in MLCommons' Croissant 1.1, for other tools."""

import json
from typing import Any

import pyarrow as pa

from kpcorpus.builders.sharing.card import citation, dataset_name, hub_address, person
from kpcorpus.config.settings import Settings
from kpcorpus.dataset.schema import Column, columns_of
from kpcorpus.dataset.stats import Stats
from kpcorpus.text.dois import doi_address
from kpcorpus.text.licenses import license_address

_TERMS = (
    "arrayShape citeAs column containedIn equivalentProperty extract field fileObject fileProperty "
    "fileSet format includes isArray isLiveDataset jsonPath key md5 parentField path recordSet "
    "references regex repeated replace samplingRate separator source subField transform"
)
# The standard asks for its whole context, whichever terms are used.
_CONTEXT = {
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
    **{term: f"cr:{term}" for term in _TERMS.split()},
}


def croissant(stats: Stats, settings: Settings) -> str:
    """Each config is a record set, and its files' paths are relative to this one."""
    about, columns = settings.dataset, columns_of(stats.format_version)
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": dataset_name(stats, settings),
        "description": (about.description or "").strip()
        or f"{stats.with_text:,} documents with their keyphrases.",
        "creator": list(map(_creator, about.authors)),
        "identifier": about.doi and doi_address(about.doi),
        "url": hub_address(settings),
        "version": stats.version,
        "datePublished": stats.last_capture and stats.last_capture.date().isoformat(),
        "license": about.license and (license_address(about.license.lower()) or about.license),
        "citeAs": citation(stats, settings),
        "inLanguage": [code for code in stats.languages if code != "und"],
        "keywords": ["keyphrase generation", "keyphrase extraction"],
        "distribution": list(map(_file_set, stats.configs)),
        "recordSet": [_record_set(config, columns) for config in stats.configs],
    }
    stated = {key: value for key, value in metadata.items() if value}
    return json.dumps(stated, indent=1, ensure_ascii=False) + "\n"


def _creator(author: str) -> dict[str, str]:
    if names := person(author):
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
