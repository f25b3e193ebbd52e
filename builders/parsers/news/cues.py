"""The words by which pages name their parts, from cues.toml."""

import re
import tomllib
from importlib.resources import files

_CUES = tomllib.loads(files(__package__).joinpath("cues.toml").read_text("utf-8"))

TAG_FOLDER, SECTION_FOLDER, AUTHOR_FOLDER = (
    re.compile(rf"[/?&](?:{'|'.join(_CUES[kind])})[/=][^/?]", re.IGNORECASE)
    for kind in ("tag_folders", "section_folders", "author_folders")
)
TAGS, SITE_WIDE, FURNITURE, PAYWALL_NOTICE = (
    re.compile("|".join(_CUES[kind]))
    for kind in ("tags", "site_wide", "furniture", "paywall_notices")
)
