"""Accepted keyphrases as files for DSpace's batch edit, which can only add to an item.

A cell replaces all the item's values of exactly its column's field and language tag, and an empty
cell deletes them. No crawl or export shows what an item holds at the moment of the import. So the
columns have a language tag that is new with each batch, and that no value can have yet.

This follows DSpace's MetadataImport.java and DSpaceCSV.java. It is tested against a stand-in.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

from kpcorpus.builders.parsers.fields import handle_in
from kpcorpus.builders.pipeline.cache import digest_of
from kpcorpus.corpus import check_output
from kpcorpus.errors import UsageError
from kpcorpus.outputs import remove_output, replacing_output
from kpcorpus.store.suggested import LANGUAGE_MARK, phrase_fingerprint
from kpcorpus.tables import read_table
from kpcorpus.text.dois import doi_in
from kpcorpus.wording import counted, listed
from kpcorpus.workflows.suggestions import SuggestResult
from kpcorpus.workflows.suggestions.accepted import Acceptances
from kpcorpus.workflows.suggestions.records import Item

Cells = dict[str, dict[str, list[str]]]  # keyphrases, by the item's UUID and their language

ITEMS_PER_FILE = 1_000  # the most that DSpace's manual advises
_BATCH_CHARACTERS = 6  # DSpace keeps 24 characters of a language tag
_BETWEEN_VALUES, _BEFORE_AUTHORITY = "||", "::"
_UNWRITABLE = re.compile(r"\|\||::|^\||\|$")
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ITEM_ID = re.compile(rf"(?:\w+:|https?://\S+/(?:items|entities/\w+)/)?({_UUID})(?:/full)?/?", re.I)
_SHOWN = 3


@dataclass(frozen=True)
class Exported:
    """What DSpace's own metadata export says of an item."""

    uuid: str
    titles: frozenset[int]  # fingerprints, as are the subjects
    subjects: frozenset[int]


class Catalogue:
    """The items of metadata exports, by their handles, addresses and DOIs."""

    def __init__(self, by_address: Mapping[str, Sequence[Exported]]) -> None:
        self._by_address = by_address

    @classmethod
    def read(cls, paths: Iterable[Path]) -> Self:
        by_address = defaultdict(list)
        for path in paths:
            for row in read_table(path, known=("id", "collection")):
                if not (uuid := _uuid_in(str(row.cells.get("id") or "").strip())):
                    raise UsageError(
                        f"{path}, {row.place} has no UUID under `id`. --items takes the CSV of "
                        "Export > Metadata, from DSpace 6 or later."
                    )
                titles, subjects = (
                    frozenset(map(phrase_fingerprint, _values(row.cells, field)))
                    for field in ("dc.title", "dc.subject")
                )
                addresses = _values(row.cells, "dc.identifier.uri")
                identifiers = _values(row.cells, "dc.identifier")
                dois = filter(None, (doi_in([each]) for each in identifiers))
                for address in {uuid, *dois, *(handle_in([each]) or each for each in addresses)}:
                    by_address[address].append(Exported(uuid, titles, subjects))
        return cls(by_address)

    def find(self, item: Item) -> Exported | None:
        """Find an item in the exports. One whose record states its UUID need not be there."""
        if uuid := next(filter(None, map(_uuid_in, (*item.identifiers, item.url))), None):
            return next(iter(self._by_address.get(uuid, ())), Exported(uuid, *[frozenset()] * 2))
        handle = item.handle or handle_in([item.url or ""])
        addresses = [handle] if handle else [item.url, item.doi]
        found = [one for address in addresses for one in self._by_address.get(address or "", ())]
        # Every repository without a prefix of its own has a 123456789/1, and a new version of an
        # item may state the handle of the old one.
        if not handle or len({one.uuid for one in found}) > 1:
            titles = {phrase_fingerprint(row.title) for row in item.rows}
            found = [one for one in found if one.titles & titles]
        return found[-1] if len({one.uuid for one in found}) == 1 else None


def write_batch_edits(
    accepted: Acceptances, catalogue: Catalogue, out: Path, inputs: list[Path]
) -> SuggestResult:
    """Write `out`, and `out-2` and so on for many items, with what the items lack."""
    cells, present = _cells(accepted, catalogue)
    # With what the items have, since an import that was corrected afterwards must not be repeated.
    batch = digest_of(cells, sorted(present))[:_BATCH_CHARACTERS]
    uuids = list(cells)
    parts = [uuids[at : at + ITEMS_PER_FILE] for at in range(0, len(uuids), ITEMS_PER_FILE)]
    paths = _numbered(out)
    files = {path: part for part, path in zip(parts, paths, strict=False)}
    for path in files:
        check_output(path, "suggest", inputs)
    for path, part in files.items():
        _write_file(path, {uuid: cells[uuid] for uuid in part}, batch)
    while remove_output(next(paths), "suggest"):  # left from a larger batch
        pass
    added = sum(len(keyphrases) for own in cells.values() for keyphrases in own.values())
    return SuggestResult(tuple(files), len(cells), len(cells), added)


def _cells(accepted: Acceptances, catalogue: Catalogue) -> tuple[Cells, set[tuple[str, int]]]:
    """Gather the keyphrases to add, and the fingerprints of the subjects that the items have."""
    cells: Cells = {}
    present: set[tuple[str, int]] = set()
    unknown: dict[str, None] = {}
    for line, item in accepted:
        if _UNWRITABLE.search(line.keyphrase):
            raise UsageError(
                f"DSpace would cut {line.keyphrase!r} ({line.place}) at its `{_BETWEEN_VALUES}` "
                f"or `{_BEFORE_AUTHORITY}`. Give each keyphrase a line, and spell it without those."
            )
        if not (found := catalogue.find(item)):
            unknown[item.document] = None
            continue
        present.update((found.uuid, subject) for subject in found.subjects | item.subjects)
        if phrase_fingerprint(line.keyphrase) not in found.subjects | item.subjects:
            own = cells.setdefault(found.uuid, {}).setdefault(line.language, [])
            if line.keyphrase.casefold() not in map(str.casefold, own):
                own.append(line.keyphrase)
    if unknown:
        raise UsageError(
            f"DSpace needs each item's UUID, and "
            f"{counted(len(unknown), 'accepted record has', 'accepted records have')} none: "
            f"{listed(list(unknown), _SHOWN)}.\nIn DSpace, choose Export > Metadata "
            "for their collections, and give each file with --items. Items are matched by handle, "
            "or by title and either DOI or address. For a plain list, use --format table."
        )
    return cells, present


def _write_file(path: Path, cells: Cells, batch: str) -> None:
    languages = sorted({language for own in cells.values() for language in own})
    header = ["id", *(f"dc.subject[{language}{LANGUAGE_MARK}{batch}]" for language in languages)]
    # DSpace would take a byte order mark for a part of the first heading.
    with (
        replacing_output(path, "suggest") as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        lines = ([uuid, *(_cell(own.get(x, [])) for x in languages)] for uuid, own in cells.items())
        csv.writer(file, lineterminator="\n").writerows([header, *lines])


def _cell(keyphrases: list[str]) -> str:
    """Write a cell. DSpace skips an empty first value, so that is how a formula stays text."""
    text = _BETWEEN_VALUES.join(keyphrases)
    return _BETWEEN_VALUES + text if text.startswith(tuple("=+-@")) else text


def _numbered(first: Path) -> Iterator[Path]:
    yield first
    yield from (first.with_stem(f"{first.stem}-{number}") for number in count(2))


def _uuid_in(address: str | None) -> str | None:
    return found[1].lower() if (found := _ITEM_ID.fullmatch(address or "")) else None


def _values(cells: Mapping[str, object], field: str) -> list[str]:
    """List a field's values in every language and with any qualifier, without their authorities."""
    own = (str(cell or "") for name, cell in cells.items() if name.startswith(field))
    values = (value for cell in own for value in cell.split(_BETWEEN_VALUES))
    return [value.partition(_BEFORE_AUTHORITY)[0].strip() for value in values if value.strip()]
