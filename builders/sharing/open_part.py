"""The files of a dataset that the policy lets go up, with a card and statistics true of them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import tomlkit

from kpcorpus.builders.sharing.card import dataset_card
from kpcorpus.builders.sharing.croissant import croissant
from kpcorpus.config.settings import Settings
from kpcorpus.dataset.policy import RIGHTS_COLUMNS, Policy, Terms, by_cause
from kpcorpus.dataset.release import RELEASE_FILE, read_list, read_release
from kpcorpus.dataset.schema import (
    CARD_FILE,
    CROISSANT_FILE,
    MULTILINGUAL,
    REGISTER_FILE,
    RELEASE_FOLDER,
    STATS_FILE,
    Dataset,
    shard_name,
    shard_rows,
    shard_writer,
)
from kpcorpus.dataset.stats import RIGHTS_LISTED, SplitStats, Stats
from kpcorpus.errors import UsageError
from kpcorpus.records import Reason

_PASSWORD = re.compile(r"://[^/?#\s]+@")
# A source's habits and labels were also learned from such records, and may quote them.
_KEPT_OUT = (Reason.FILTERED, Reason.OPTED_OUT, Reason.EXCLUDED)


class PublishedStats(Stats):
    """stats.json on the Hub, which also tells the next `publish` what it must respect."""

    terms: Terms | None = None  # kpcorpus 0.2 and earlier recorded none
    listed_rows: int = 0  # of all documents, withheld or not


@dataclass
class Census:
    """What the policy says of a dataset's documents."""

    withheld: Counter[str] = field(default_factory=Counter)  # by cause
    on_users_word: Counter[str] = field(default_factory=Counter)  # likewise, though they go up
    withheld_sources: set[str] = field(default_factory=set)
    rights: Counter[str] = field(default_factory=Counter)  # statements of the open documents
    languages: Counter[str] = field(default_factory=Counter)  # open rows
    open_corrected: set[str] = field(default_factory=set)  # documents


@dataclass(frozen=True)
class OpenPart:
    files: dict[str, Path | bytes]  # by their path in the repository
    stats: PublishedStats
    shards: list[Path]  # those of `multilingual`
    on_users_word: dict[str, int]
    corrections_left_out: int  # documents


def open_part(
    dataset: Dataset, settings: Settings, policy: Policy, notes: dict[str, Any], scratch: Path
) -> OpenPart:
    """Shards that lose rows are written again in `scratch`. `notes` are added to stats.json."""
    lists = dataset.folder / RELEASE_FOLDER
    release = read_release(lists)
    _refuse_links(dataset)
    # A correction is told in pieces of the built row, and in whatever its curator typed.
    typed = {
        one.document
        for one in release.corrections
        if any(isinstance(piece, str) for piece in (*one.title, *one.abstract, *one.keyphrases))
    }
    census = _census(dataset, policy, typed)
    shards = dict(_open_shards(dataset, policy, census, scratch))
    stats = _stats(dataset, census, shards, notes)

    files: dict[str, Path | bytes] = {
        f"{config}/{shard_name(split, index, len(paths))}": path
        for (config, split), paths in shards.items()
        for index, path in enumerate(paths)
    }
    for path in (*(lists / f"{split}.tsv" for split in release.splits), lists / REGISTER_FILE):
        if path.name != REGISTER_FILE or path.exists():
            files[f"{RELEASE_FOLDER}/{path.name}"] = path
    left_out = typed - census.open_corrected
    texts = {
        CARD_FILE: dataset_card(stats, settings),
        STATS_FILE: stats.model_dump_json(indent=2, exclude={"inputs": True, "terms": {"private"}}),
        f"{RELEASE_FOLDER}/{RELEASE_FILE}": _release(lists, settings.dataset.license, left_out),
    }
    if shards:
        texts[CROISSANT_FILE] = croissant(stats, settings)
    files |= {path: f"{text.rstrip()}\n".encode() for path, text in texts.items()}
    main = [path for (config, _), own in shards.items() if config == MULTILINGUAL for path in own]
    return OpenPart(files, stats, main, by_cause(census.on_users_word.elements()), len(left_out))


def refuse_private_addresses(dataset: Dataset, contact: str | None) -> None:
    """A build removes passwords and keys, but the contact may be a part of a page's name."""
    lists = dataset.folder / RELEASE_FOLDER
    release = read_release(lists)
    endpoints = ((one.name, f"{one.url} {one.archive}") for one in release.sources)
    documents = (
        (line.document.partition(":")[0], f"{line.document} {line.url} {line.locator}")
        for split in release.splits
        for line in read_list(lists, split)
    )
    e_mail = contact if contact and "://" not in contact else None
    for source, addresses in chain(endpoints, documents):
        if _PASSWORD.search(addresses) or (e_mail and e_mail in unquote(addresses)):
            raise UsageError(
                f"The addresses of the source {source!r} hold a password or your contact address, "
                "and would be published. Crawl it from addresses without them."
            )


def _refuse_links(dataset: Dataset) -> None:
    """Among the files that go up. The user's other files in the folder are never read."""
    lists = dataset.folder / RELEASE_FOLDER
    names = RELEASE_FILE, REGISTER_FILE, *(f"{s}.tsv" for s in dataset.stats.configs[MULTILINGUAL])
    files = [lists / name for name in names]
    for config, splits in dataset.stats.configs.items():
        files += (shard for split in splits for shard in dataset.shards(config, split))
    for path in sorted({*files, *(file.parent for file in files)}):
        if path.is_symlink():
            raise UsageError(
                f"{path} is a link, which kpcorpus did not write and does not publish. "
                "Remove it, and build again."
            )


def _census(dataset: Dataset, policy: Policy, corrected: set[str]) -> Census:
    census, previous = Census(), None
    columns = ["document", "language", *RIGHTS_COLUMNS]
    for split in dataset.stats.configs[MULTILINGUAL]:
        for row in dataset.rows(MULTILINGUAL, split, columns):
            is_first, previous = row["document"] != previous, row["document"]  # rows are together
            if cause := policy.cause(row):
                census.withheld[cause] += is_first
                census.withheld_sources.add(row["source"])
                continue
            census.languages[row["language"]] += 1
            if is_first and row["rights"]:
                census.rights[row["rights"]] += 1
            if is_first and (restriction := policy.restriction(row)):
                census.on_users_word[restriction] += 1
            if row["document"] in corrected:
                census.open_corrected.add(row["document"])
    return census


def _open_shards(
    dataset: Dataset, policy: Policy, census: Census, scratch: Path
) -> Iterator[tuple[tuple[str, str], list[Path]]]:
    """By config and split. One with no open row is left out, since `datasets` cannot load it."""
    for config, splits in dataset.stats.configs.items() if census.languages else ():
        for split in splits:
            shards = dataset.shards(config, split)
            if census.withheld:
                opened = (_opened(one, policy, scratch / f"{config}-{one.name}") for one in shards)
                shards = list(filter(None, opened))
            if shards:
                yield (config, split), shards


def _opened(shard: Path, policy: Policy, copy: Path) -> Path | None:
    """The shard itself if it loses no row, nothing if it loses all, and else a copy."""
    stays = [policy.cause(row) is None for row in shard_rows(shard, RIGHTS_COLUMNS)]
    if all(stays) or not any(stays):
        return shard if any(stays) else None
    mask, start = pa.array(stays), 0
    with pq.ParquetFile(shard) as file, shard_writer(copy) as writer:
        for group in map(file.read_row_group, range(file.num_row_groups)):
            if (kept := group.filter(mask.slice(start, group.num_rows))).num_rows:
                writer.write_table(kept)
            start += group.num_rows
    return copy


def _stats(
    dataset: Dataset,
    census: Census,
    shards: dict[tuple[str, str], list[Path]],
    notes: dict[str, Any],
) -> PublishedStats:
    """Site labels are keyphrases, habits quote the texts, and rights often quote the title."""
    whole = dataset.stats
    quotable = {
        name
        for name, source in whole.sources.items()
        if source.documents
        and name not in census.withheld_sources
        and source.dropped.keys().isdisjoint(_KEPT_OUT)
    }
    changes: dict[str, Any] = {
        "withheld": by_cause(census.withheld.elements()),
        "listed_rows": whole.rows,
        "rights": dict(list(_largest_first(census.rights).items())[:RIGHTS_LISTED]),
        "site_labels": {name: own for name, own in whole.site_labels.items() if name in quotable},
        # An example may be of any dropped record, whose rights nobody has judged.
        "sources": {
            name: source.model_copy(
                update={"habits": source.habits if name in quotable else {}, "removed_examples": {}}
            )
            for name, source in whole.sources.items()
        },
    }
    if census.withheld and shards:
        configs: dict[str, dict[str, SplitStats]] = {}
        for (config, split), paths in shards.items():
            is_whole = paths == dataset.shards(config, split)
            figures = whole.configs[config][split] if is_whole else _split_stats(paths)
            configs.setdefault(config, {})[split] = figures
        changes |= {
            "configs": configs,
            "languages": _largest_first(census.languages),
            "digest": _digest(whole.digest, list(chain.from_iterable(shards.values()))),
        }
    return PublishedStats(**dict(whole) | changes | notes)


def _largest_first(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _split_stats(shards: list[Path]) -> SplitStats:
    tally = Counter[str]()
    for shard in shards:
        for row in shard_rows(shard, ["abstract", "keyphrases", "variants", "prmu"]):
            abstract, phrases = row["abstract"].lower(), list(map(str.lower, row["keyphrases"]))
            tally.update(row["prmu"])
            tally.update(
                rows=1,
                words=len(abstract.split()),
                keyphrases=len(phrases),
                keyphrase_words=len(" ".join(phrases).split()),
                with_variants=any(forms[1:] for forms in row["variants"]),
                present=sum(phrase in abstract for phrase in phrases),
                broken_present=sum(all(w in abstract for w in one.split()) for one in phrases),
            )
    return SplitStats.of(tally)


def _digest(whole: str, shards: list[Path]) -> str:
    """Two open parts of one dataset are two versions to cite."""
    digest = hashlib.sha256(whole.encode())
    for shard in shards:
        with shard.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _release(lists: Path, license: str | None, uncorrected: set[str]) -> str:
    """release.toml with today's licence, and without the corrections of these documents."""
    text = (lists / RELEASE_FILE).read_text("utf-8")
    release = tomlkit.parse(text).unwrap()
    corrections = [c for c in release.get("corrections", ()) if c["document"] not in uncorrected]
    release |= {"license": license, "corrections": corrections or None}
    heading = "".join(line for line in text.splitlines(keepends=True)[:1] if line.startswith("#"))
    return heading + tomlkit.dumps({k: v for k, v in sorted(release.items()) if v is not None})
