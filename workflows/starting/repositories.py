"""Starting from a repository's endpoint or home page."""

from urllib.parse import urlsplit

from kpcorpus.progress import Progress
from kpcorpus.workflows.starting.starts import Start, source_name


def from_oai(url: str, oai_set: str | None, contact: str | None, progress: Progress) -> Start:
    from kpcorpus.crawlers.oai.discovery import ForbiddenEndpointError
    from kpcorpus.crawlers.oai.probe import probe

    try:
        found = probe(url, oai_set=oai_set, contact=contact, list_sets=False, progress=progress)
    except ForbiddenEndpointError as error:
        # The setting that would let an owner in belongs in the very file that is being written.
        return _start(error.endpoint, "oai_dc", f"{error} Nothing could be checked.")
    notice = f"Harvesting {found.name or 'the repository'} at {found.endpoint}, as {found.format}."
    if found.records == 0:
        notice += " It lists no records: check with `kpcorpus inspect URL --contact ADDRESS`."
    return _start(found.endpoint, found.format, notice)


def _start(endpoint: str, metadata_format: str, notice: str) -> Start:
    name = source_name((urlsplit(endpoint).hostname or "").removeprefix("www."))
    source = {"name": name, "kind": "oai", "url": endpoint, "format": metadata_format}
    # The repository's own words become a comment, where TOML allows no control character.
    return Start([source], notice="".join(filter(str.isprintable, notice)))
