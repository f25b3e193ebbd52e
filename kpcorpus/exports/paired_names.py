"""The names of files that hold only the texts of a keyphrase dataset, or only its keyphrases."""

import re
from typing import NamedTuple

from kpcorpus.exports.layouts import names_in


class Side(NamedTuple):
    dataset: str  # its path, with a star for what differs between the two sides
    document: str  # empty where a file has a line for each document
    is_text: bool


_COMPRESSED = re.compile(r"\.(?:gz|bz2|xz|zst)$")
_WORD = re.compile(r"[a-z]+", re.IGNORECASE)


def side_of(path: str, is_plain: bool = False) -> Side | None:
    """`is_plain` says that the file is no export, so that any .txt may be a document."""
    *folders, name = _COMPRESSED.sub("", path).split("/")
    stem, _, ending = name.rpartition(".")
    sides = {False: names_in("keyphrases"), True: names_in("texts")}
    own_folders = {folder for names in sides.values() for folder in names["folders"]}
    documents = "/".join([*(folder for folder in folders if folder not in own_folders), "*"])
    for is_text, names in sides.items():
        is_in_folder = ending == "txt" and not set(folders).isdisjoint(names["folders"])
        if stem and (is_in_folder or ending in names["endings"]):
            return Side(documents, stem, is_text)
    for is_text, names in sides.items():
        if ending in (*names["words"], *names["line_endings"]):
            return Side("/".join([*folders, f"{stem}.*"]), "", is_text)
        for word in _WORD.finditer(stem if ending == "txt" else ""):
            if word[0].lower() in names["words"]:
                joint = f"{name[: word.start()]}*{name[word.end() :]}"
                return Side("/".join([*folders, joint]), "", is_text)
    return Side(documents, stem, True) if is_plain and stem and ending == "txt" else None
