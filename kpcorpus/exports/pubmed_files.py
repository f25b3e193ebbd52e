"""The names of PubMed's baseline and update files, such as pubmed26n0001.xml.gz."""

import re

FILE_NAME = re.compile(r"pubmed(\d\dn\d{4})\.xml(?:\.gz)?")


def file_number(path: str) -> str | None:
    """The baseline's year and the file's place in it, which sort as the files apply: 26n0001."""
    found = FILE_NAME.fullmatch(path.rpartition("/")[2])
    return found and found[1]
