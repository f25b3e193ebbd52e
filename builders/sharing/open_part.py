"""The files of a dataset that the policy lets go up, with a card and statistics true of them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import tomlkit

from kpcorpus.builders.sharing.card import croissant, dataset_card
from kpcorpus.builders.sharing.glossary import describe_withheld, glossary
from kpcorpus.builders.sharing.statistics import (
    COMPARED_COLUMNS,
    MEASURED_COLUMNS,
    Statistics,
    TableLine,
)
from kpcorpus.config.settings import PublishSettings, Settings
from kpcorpus.dataset import schema
from kpcorpus.dataset.policy import RIGHTS_COLUMNS, Policy, Terms, by_cause
from kpcorpus.dataset.release import RELEASE_FILE, read_release
from kpcorpus.dataset.schema import JOINED, MULTILINGUAL, RELEASE_FOLDER, Dataset, shard_rows
from kpcorpus.dataset.stats import RIGHTS_LISTED, Stats
from kpcorpus.records import Reason
from kpcorpus.wording import counted

# A source's habits and labels were also learned from such records, and may quote them.
_KEPT_OUT = (Reason.FILTERED, Reason.OPTED_OUT, Reason.EXCLUDED)

_Shards = dict[tuple[str, str], list[Path]]  # by config and split


class PublishedStats(Stats):
    """stats.json on the Hub, which also tells the next `publish` what it must respect."""

    terms: Terms | None = None  # kpcorpus 0.2 and earlier recorded none
    listed_rows: int = 0  # of all documents, withheld or not


class OpenPart(NamedTuple):
    files: dict[str, Path | bytes]  # by their path in the repository
    stats: PublishedStats
    shards: list[Path]  # those of `multilingual`
    warnings: list[str]


@dataclass
class _Census:
    """What the policy says of a dataset's documents."""

    withheld: Counter[str] = field(default_factory=Counter)  # by cause
    on_users_word: Counter[str] = field(default_factory=Counter)  # by the cause that is overruled
    withheld_sources: set[str] = field(default_factory=set)
    rights: Counter[str] = field(default_factory=Counter)  # statements of the open documents
    languages: Counter[str] = field(default_factory=Counter)  # open rows
    uncorrected: set[str] = field(default_factory=set)  # documents whose typed words stay here


def open_part(
    dataset: Dataset, settings: Settings, repo: str, terms: Terms, scratch: Path
) -> OpenPart:
    """Gather a repository's files. Shards that lose rows are written again in `scratch`."""
    policy, lists = Policy.of(settings, repo, terms), dataset.folder / RELEASE_FOLDER
    census = _take_census(dataset, policy)
    shards = _open_shards(dataset, policy, census, scratch)
    table = _table(shards, None if census.withheld else dataset.stats)
    changes = {"terms": terms, **_open_figures(dataset.stats, census)}
    if census.withheld and shards:
        digest = _digest(dataset.stats.digest, list(chain(*shards.values())))
        changes |= {"configs": table, "languages": _ranked(census.languages), "digest": digest}
    stats = PublishedStats(**dict(dataset.stats) | changes)

    files: dict[str, Path | bytes] = {
        f"{config}/{schema.shard_name(split, index, len(paths))}": path
        for (config, split), paths in shards.items()
        for index, path in enumerate(paths)
    }
    for name in (*(f"{split}.tsv" for split in read_release(lists).splits), schema.REGISTER_FILE):
        if (lists / name).exists():
            files[f"{RELEASE_FOLDER}/{name}"] = lists / name
    named = settings.model_copy(update={"publish": PublishSettings(repo=repo)})
    local_only: Any = {"inputs": True, "terms": {"private"}}
    release = _release(lists, settings.dataset.license, census.uncorrected)
    texts = {
        schema.CARD_FILE: dataset_card(stats, named, table),
        schema.STATS_FILE: stats.model_dump_json(indent=2, exclude=local_only),
        f"{RELEASE_FOLDER}/{RELEASE_FILE}": release,
        **({schema.CROISSANT_FILE: croissant(stats, named)} if shards else {}),
    }
    files |= {path: f"{text.rstrip()}\n".encode() for path, text in texts.items()}
    main = [path for (config, _), own in shards.items() if config == MULTILINGUAL for path in own]
    return OpenPart(files, stats, main, list(_warnings(stats, census)))


def _take_census(dataset: Dataset, policy: Policy) -> _Census:
    census, previous = _Census(), None
    # A correction is told in pieces of the built row, and in whatever its curator typed.
    for one in read_release(dataset.folder / RELEASE_FOLDER).corrections:
        if any(isinstance(piece, str) for piece in (*one.title, *one.abstract, *one.keyphrases)):
            census.uncorrected.add(one.document)
    for split in dataset.stats.configs[MULTILINGUAL]:
        for row in dataset.rows(MULTILINGUAL, split, ["document", "language", *RIGHTS_COLUMNS]):
            is_first, previous = row["document"] != previous, row["document"]  # rows are together
            if cause := policy.cause(row):
                census.withheld[cause] += is_first
                census.withheld_sources.add(row["source"])
                continue
            census.languages[row["language"]] += 1
            census.uncorrected.discard(row["document"])
            if is_first and row["rights"]:
                census.rights[row["rights"]] += 1
            if is_first and (restriction := policy.restriction(row)):
                census.on_users_word[restriction] += 1
    return census


def _open_shards(dataset: Dataset, policy: Policy, census: _Census, scratch: Path) -> _Shards:
    """List the shards to publish. Those that lose withheld rows are copied into `scratch`.

    `datasets` cannot load a split with no row, so such a split is left out.
    """
    shards: _Shards = defaultdict(list)
    for config, splits in dataset.stats.configs.items() if census.languages else ():
        for split in splits:
            for shard in dataset.shards(config, split):
                copy = scratch / f"{config}-{shard.name}"
                if kept := _open_rows(shard, policy, copy) if census.withheld else shard:
                    shards[config, split].append(kept)
    return shards


def _open_rows(shard: Path, policy: Policy, copy: Path) -> Path | None:
    """Give the shard itself if it loses no row, nothing if it loses all, and else a copy."""
    stays = [policy.cause(row) is None for row in shard_rows(shard, RIGHTS_COLUMNS)]
    if all(stays) or not any(stays):
        return shard if any(stays) else None
    mask, start = pa.array(stays), 0
    with pq.ParquetFile(shard) as file, schema.shard_writer(copy) as writer:
        for group in map(file.read_row_group, range(file.num_row_groups)):
            if (kept := group.filter(mask.slice(start, group.num_rows))).num_rows:
                writer.write_table(kept)
            start += group.num_rows
    return copy


def _table(shards: _Shards, built: Stats | None) -> dict[str, dict[str, TableLine]]:
    """Make the card's table of statistics. `built` has figures that still hold of the shards."""
    counters = {MULTILINGUAL: Statistics(), JOINED: Statistics()}
    columns = COMPARED_COLUMNS if built else COMPARED_COLUMNS + MEASURED_COLUMNS
    for (config, split), paths in shards.items():
        for path in paths if config in counters else ():
            for row in shard_rows(path, columns):
                counters[config].add(split, row, is_stored=bool(built))
    table = {}
    for config in dict.fromkeys(config for config, _ in shards):
        stored, own = built.configs[config] if built else {}, counters.get(config)
        table[config] = own.lines(stored) if own else counters[MULTILINGUAL].lines(stored, [config])
    return table


def _open_figures(whole: Stats, census: _Census) -> dict[str, Any]:
    """Replace the fields of stats.json that could quote a withheld document.

    Site labels are keyphrases, habits quote the texts, and rights often quote the title.
    """
    quotable = {
        name
        for name, source in whole.sources.items()
        if source.documents
        and name not in census.withheld_sources
        and source.dropped.keys().isdisjoint(_KEPT_OUT)
    }
    return {
        "withheld": by_cause(census.withheld.elements()),
        "listed_rows": whole.rows,
        "rights": dict(list(_ranked(census.rights).items())[:RIGHTS_LISTED]),
        "site_labels": {name: own for name, own in whole.site_labels.items() if name in quotable},
        # An example may be of any dropped record, whose rights nobody has judged.
        "sources": {
            name: source.model_copy(
                update={"habits": source.habits if name in quotable else {}, "removed_examples": {}}
            )
            for name, source in whole.sources.items()
        },
    }


def _ranked(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _digest(whole: str, shards: list[Path]) -> str:
    """Digest the open shards too, since two open parts of a dataset are two versions to cite."""
    digest = hashlib.sha256(whole.encode())
    for shard in shards:
        with shard.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _release(lists: Path, license: str | None, uncorrected: set[str]) -> str:
    """Rewrite release.toml with today's licence, and no correction of `uncorrected` documents."""
    text = (lists / RELEASE_FILE).read_text("utf-8")
    release = tomlkit.parse(text).unwrap()
    corrections = [c for c in release.get("corrections", ()) if c["document"] not in uncorrected]
    release |= {"license": license, "corrections": corrections or None}
    heading = "".join(line for line in text.splitlines(keepends=True)[:1] if line.startswith("#"))
    return heading + tomlkit.dumps({k: v for k, v in sorted(release.items()) if v is not None})


def _warnings(stats: Stats, census: _Census) -> Iterator[str]:
    known = glossary()["databases"]
    for database, documents in stats.databases.items():
        about = known["any"] | {"name": database} | known.get(database, {})
        if about["terms"]:
            exported = counted(documents, "document is", "documents are")
            yield f"{exported} from {about['name']}. {about['terms']}"
    if overruled := by_cause(census.on_users_word.elements()):
        yield (
            f"The text of {counted(sum(overruled.values()), 'document')} goes up only on your "
            f"word, `with_text`: {describe_withheld(overruled)}."
        )
    if census.uncorrected:
        yield (
            f"What you typed to correct {counted(len(census.uncorrected), 'document')} is withheld "
            "with the text. So `rebuild` gives each uncorrected, and reports it as changed."
        )
