"""The card's YAML header, from which `datasets` and the Hub learn the configs and splits."""

import re
from typing import Any

import pyarrow as pa
import yaml

from kpcorpus.dataset import MULTILINGUAL, RELEASE_FOLDER, SCHEMA
from kpcorpus.settings import Settings
from kpcorpus.stats import Stats

_SIZES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B")
_TAGS = ("keyphrase-generation", "keyphrase-extraction", "kpcorpus")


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
    return yaml.safe_dump(header, sort_keys=False, allow_unicode=True, default_flow_style=None)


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
    infos = [
        {"config_name": config, "features": [_feature(field) for field in SCHEMA]}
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


def _feature(field: pa.Field) -> dict[str, Any]:
    feature = _feature_type(field.type)
    return {"name": field.name, **({"dtype": feature} if isinstance(feature, str) else feature)}


def _feature_type(arrow: pa.DataType) -> str | dict[str, Any]:
    return {"list": _feature_type(arrow.value_type)} if pa.types.is_list(arrow) else str(arrow)


def _license(stated: str) -> str:
    """The Hub takes only its own identifiers. A licence in words is given in the card's text."""
    return stated.lower() if re.fullmatch(r"[\w.+-]+", stated, re.ASCII) else "other"


def _size_category(rows: int) -> str:
    step = min(len(str(rows)) - 3, len(_SIZES) - 1)
    return f"{_SIZES[step - 1]}<n<{_SIZES[step]}" if step > 0 else "n<1K"
