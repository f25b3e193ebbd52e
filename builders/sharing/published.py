"""The version of a dataset that is on the Hub, and what a new one would do to it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import duckdb

from kpcorpus.builders.sharing.diff import Changes, compare, count_lost_texts
from kpcorpus.builders.sharing.hub import Repository
from kpcorpus.builders.sharing.open_part import OpenPart, PublishedStats
from kpcorpus.config.settings import Settings
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.policy import Terms
from kpcorpus.dataset.release import RELEASE_FILE, Release, read_release
from kpcorpus.dataset.schema import (
    CARD_FILE,
    CROISSANT_FILE,
    FORMAT_VERSION,
    MULTILINGUAL,
    REGISTER_FILE,
    RELEASE_FOLDER,
    STATS_FILE,
)
from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError, UsageError, refuse_newer_format
from kpcorpus.records import Reason
from kpcorpus.store.register import catch_up, is_released_as, load_register, save_register
from kpcorpus.wording import counted

_NAMED = 10  # documents of each kind
_SHARD = re.compile(r"(?P<config>[^/]+)/(?P<split>\w+)-\d{5}-of-\d{5}\.parquet")
_RELEASE, _REGISTER = f"{RELEASE_FOLDER}/{RELEASE_FILE}", f"{RELEASE_FOLDER}/{REGISTER_FILE}"
# Documents that were taken out on purpose, and those that an edit of `[build]` can explain.
_TAKEN_OUT = (Reason.EXCLUDED, Reason.OPTED_OUT, Reason.IN_OUTSIDE_TEST_SET)
_FILTERED = (
    *(Reason.FILTERED, Reason.TOO_FEW_KEYPHRASES, Reason.TOO_MANY_KEYPHRASES),
    *(Reason.DUPLICATE, Reason.NEAR_DUPLICATE),
)


class RestoredError(UsageError):
    """The Hub's register knew more than the corpus's, and the dataset must be built again."""


@dataclass(frozen=True)
class Published:
    head: Repository
    stats: PublishedStats
    release: Release | None  # None if it was spoilt on the Hub, which the next commit mends

    @classmethod
    def at(cls, head: Repository) -> Self | None:
        """Read the version at a repository's head, if kpcorpus has published a dataset there."""
        folder = head.download(STATS_FILE, _RELEASE)
        try:
            stats = PublishedStats.model_validate_json((folder / STATS_FILE).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        refuse_newer_format(head.name, stats.format_version, FORMAT_VERSION)
        try:
            return cls(head, stats, read_release(folder / RELEASE_FOLDER))
        except UsageError:
            return cls(head, stats, None)

    @property
    def terms(self) -> Terms:
        """What the user asked for. An old release records no terms, so its files must tell."""
        is_urls_only = not self._shards()
        return self.stats.terms or Terms(urls_only=is_urls_only, overrules_setting=is_urls_only)

    def own_files(self) -> set[str]:
        """Name the files that kpcorpus wrote. No others are replaced or deleted."""
        named = {CARD_FILE, STATS_FILE, _RELEASE, _REGISTER, *self._lists()}
        if shards := self._shards():
            named |= {CROISSANT_FILE, *shards}
        return self.head.files.keys() & named

    def require_its_register(self, corpus: Corpus, *, may_restore: bool) -> None:
        """Refuse a dataset that was built without the splits and withdrawals which the Hub has."""
        built = corpus.dataset / _REGISTER
        if _REGISTER not in self.head.files or self.head.holds(_REGISTER, built):
            return
        on_hub = self.head.download(_REGISTER) / _REGISTER
        with duckdb.connect(config={"temp_directory": str(on_hub.parent / "spill")}) as database:
            load_register(database, corpus.raw)
            is_behind = catch_up(database, on_hub, overrules=True)
            if is_behind and may_restore:
                save_register(database, corpus.raw)
            if is_behind or not is_released_as(database, built):
                are = "are" if may_restore else "would be"
                raise RestoredError(
                    f"{self.head.name} knows splits or withdrawals that this dataset was built "
                    f"without, as after a loss of raw/. They {are} restored from there. "
                    f"Then build it again: kpcorpus build {corpus.folder}"
                )

    def changes_to(self, dataset: Path, part: OpenPart) -> tuple[Changes | None, int]:
        """Compare with a new version, and count the documents whose text that one leaves out.

        Only the shards that differ are downloaded. A damaged list on the Hub gives no comparison.
        """
        held = self._shards(MULTILINGUAL)
        same = {shard: self.head.path_of(shard, held) for shard in part.shards}
        differing = sorted(set(held).difference(same.values()))
        folder = self.head.download(*self._lists(), *differing)
        old, new = [folder / path for path in differing], [one for one in same if not same[one]]
        with duckdb.connect(config={"temp_directory": str(folder / "spill")}) as database:
            try:
                changes = compare(database, folder, dataset, _NAMED, differing=(old, new))
            except KpcorpusError:
                return None, 0
            return changes, count_lost_texts(database)

    def refuse_losses(self, new: PublishedStats, removed: int, settings: Settings) -> None:
        """Refuse a fall past `max_shrink` that is not the user's choice."""
        old, old_rows = self.stats, self.stats.listed_rows or self.stats.rows
        released = dict(self.release.build) if self.release else {}
        is_edited = any(getattr(settings.build, key) != value for key, value in released.items())
        chosen = sum(
            max(new.dropped.get(reason, 0) - old.dropped.get(reason, 0), 0)
            for reason in (*_TAKEN_OUT, *_FILTERED * is_edited)
        )
        gone = max(removed, old.documents - new.documents)
        rows_gone = 0 if is_edited else 1 - new.listed_rows / (old_rows or 1)
        documents = old.documents or 1
        fall = max(gone / documents, rows_gone) - chosen / documents
        if round(fall, 9) > settings.build.max_shrink:
            raise KpcorpusError(
                f"{self.head.name} has {counted(old.documents, 'document')}, and would lose "
                f"{gone:,} of them and keep {new.listed_rows:,} of {old_rows:,} rows, which is "
                f"past `max_shrink` ({settings.build.max_shrink:.0%}). Nothing was published. "
                "Check the sources and the repository's name. If the fall is right, pass "
                "--allow-shrink."
            )

    def _lists(self) -> list[str]:
        splits = self.release.splits if self.release else self.stats.configs.get(MULTILINGUAL, ())
        return [f"{RELEASE_FOLDER}/{split}.tsv" for split in splits]

    def _shards(self, config: str | None = None) -> list[str]:
        found = filter(None, map(_SHARD.fullmatch, self.head.files if self.stats.with_text else ()))
        return [
            shard.string
            for shard in found
            if shard["split"] in self.stats.configs.get(shard["config"], ())
            and config in (None, shard["config"])
        ]


def commit_message(stats: Stats, earlier: Stats | None, changes: Changes | None) -> str:
    def rows(version: Stats, config: str) -> int:
        return sum(split.rows for split in version.configs.get(config, {}).values())

    lines = [
        f"- {config}: {counted(rows(stats, config), 'row')}"
        + (f" ({rows(stats, config) - rows(earlier, config):+,})" if earlier else "")
        for config in stats.configs | (earlier.configs if earlier else {})
    ]
    lines.append(f"- version {stats.version}")
    lines += (f"- withheld as {cause}: {count:,}" for cause, count in stats.withheld.items())
    content = ("" if stats.with_text else "the URLs of ") + counted(stats.documents, "document")
    if not changes:
        return "\n\n".join([f"Publish {content}", "\n".join(lines)])
    summary = f"{changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} removed"
    if changes.versions:
        summary += ", built with kpcorpus {1} in place of {0}".format(*changes.versions)
    return "\n\n".join([f"Update to {content}: {summary}", "\n".join(lines), *_named(changes)])


def _named(changes: Changes) -> list[str]:
    """List documents as indented code, where a crawled key is neither markup nor a mention."""
    paragraphs = []
    for kind, documents in changes.documents.items():
        if documents:
            more = getattr(changes, kind) - len(documents)
            lines = [json.dumps(document[:200], ensure_ascii=False) for document in documents]
            lines += [f"and {more:,} more"] if more else []
            paragraphs.append(f"{kind.capitalize()}:\n\n    " + "\n    ".join(lines))
    return paragraphs
