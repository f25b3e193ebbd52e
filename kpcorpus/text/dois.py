"""DOIs, as sources write them."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

_WRITTEN_DOI = re.compile(
    r"""(?: (?:https?:/{0,2})? (?:dx\.|www\.)? doi\.org/\s* | (?:urn:|info:)? doi[:/\s]+
          | info:eu-repo/semantics/altIdentifier/doi/ ){0,4}
        (10\.\d{4,9} (?:\.\d+)* /\S*[^\s.,;/]) [.,;/]* (?:\s*\[doi\])?""",
    re.IGNORECASE | re.VERBOSE,
)


def doi_in(values: Iterable[str | None]) -> str | None:
    """Give the first value that is a DOI or its address, as "10.1000/xyz".

    One in the middle of a value may be that of a cited work.
    """
    matches = (_WRITTEN_DOI.fullmatch(unquote(value.strip())) for value in values if value)
    return next((found[1].lower() for found in matches if found), None)


def doi_address(doi: str) -> str:
    return f"https://doi.org/{quote(doi, safe='/():;')}"
