"""The one policy for all that publishes: whose text may go up, and what a user has asked for."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, TypeAdapter

from kpcorpus.config.settings import Settings
from kpcorpus.corpus import Corpus
from kpcorpus.errors import UsageError
from kpcorpus.opt_outs import refusals
from kpcorpus.outputs import replacing_file
from kpcorpus.text.licenses import RESERVED, conflict, counted_as, license_id

TERMS_FILE = "published.json"
RIGHTS_COLUMNS = ("source", "license", "rights", "opt_out", "type", "database")

# All text, none, what the records allow, or as was asked before.
WithText = bool | Literal["open"] | None


class Cause(StrEnum):
    """Why a document's text is withheld. It is counted under the first that applies."""

    SOURCE = "source"
    URLS_ONLY = "urls_only"
    NO_LICENSE = "no_license"
    RESERVED = "all_rights_reserved"
    CONFLICT = "license_conflict"
    OPTED_OUT = "opted_out"
    NEWS = "news"
    DATABASE = "database"


class Terms(BaseModel):
    """How the user chose to publish to one Hub repository. It holds until they choose again."""

    model_config = ConfigDict(frozen=True)

    urls_only: bool = False
    # The sources that a `--with-text` was given for. None until a flag has said anything of text.
    with_text: tuple[str, ...] | None = None
    overrules_setting: bool = False  # a flag asked for less than `with_text = true` of [publish]
    private: bool = False

    @classmethod
    def narrowest(cls, several: Sequence[Self]) -> Self:
        """Combine several terms into ones that allow only what all of them allow."""
        sources = [set(terms.with_text) for terms in several if terms.with_text is not None]
        return cls(
            urls_only=any(terms.urls_only for terms in several),
            with_text=tuple(sorted(set.intersection(*sources))) if sources else None,
            overrules_setting=any(terms.overrules_setting for terms in several),
            private=any(terms.private for terms in several),
        )

    def with_privacy(self, private: bool) -> Self:
        return self.model_copy(update={"private": private})


_TERMS_BY_REPOSITORY = TypeAdapter(dict[str, Terms])


def remembered_terms(folder: Path) -> dict[str, Terms]:
    """Read the terms on which a corpus or run was published, by repository in lower case."""
    try:
        return _TERMS_BY_REPOSITORY.validate_json((folder / TERMS_FILE).read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        raise UsageError(
            f"{folder / TERMS_FILE} should say what may be published, and cannot be read. "
            "Restore it, or move it away and give --private or --urls-only again if you need them."
        ) from None


def remember_terms(folder: Path, repo: str, terms: Terms) -> None:
    known = remembered_terms(folder)
    if known.get(repo.lower(), Terms()) != terms:
        with replacing_file(folder / TERMS_FILE) as draft:
            content = known | {repo.lower(): terms}
            draft.write_bytes(_TERMS_BY_REPOSITORY.dump_json(content, indent=2) + b"\n")


def agreed_terms(settings: Settings, repo: str, asked: WithText, earlier: Terms) -> Terms:
    """Decide the terms: by a flag, or else as `earlier`, unless `[publish]` has changed since."""
    setting = _text_setting(settings, repo)
    if asked is None and setting is not False:
        if setting and not earlier.overrules_setting:
            return Terms()
        return earlier.model_copy(update={"overrules_setting": bool(setting)})
    return Terms(
        urls_only=not asked,
        with_text=tuple(sorted(one.name for one in settings.sources)) if asked is True else (),
        overrules_setting=bool(setting) and asked is not True,
    )


def _text_setting(settings: Settings, repo: str) -> bool | None:
    """Read `with_text` of `[publish]`. True holds for its own repository, and false for any."""
    table = settings.publish
    if table is None or (table.with_text and table.repo.lower() != repo.lower()):
        return None
    return table.with_text


@dataclass(frozen=True)
class Policy:
    """Decides whose text may be published. The default policy goes by each row's own columns."""

    license: str | None = None  # the dataset's, as an id
    is_news: bool = False
    withholds_all: Cause | None = None
    allowed: frozenset[str] = frozenset()  # sources whose text may go up, on the user's word
    barred: frozenset[str] = frozenset()

    @classmethod
    def of(cls, settings: Settings, repo: str, terms: Terms) -> Self:
        allows_all = _text_setting(settings, repo) and not terms.overrules_setting
        return cls(
            license=license_id([settings.dataset.license]),
            is_news=settings.steps.genre == "news",
            withholds_all=Cause.URLS_ONLY if terms.urls_only else None,
            allowed=frozenset(
                source.name
                for source in settings.sources
                if allows_all or source.with_text or source.name in (terms.with_text or ())
            ),
            barred=frozenset(one.name for one in settings.sources if one.with_text is False),
        )

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> Self:
        """Give the narrowest policy under which a corpus is published, to judge its models by."""
        settings, known = corpus.settings, remembered_terms(corpus.folder)
        repo = settings.publish.repo if settings.publish else ""
        terms = agreed_terms(settings, repo, None, Terms.narrowest(list(known.values())))
        policy = cls.of(settings, repo, terms)
        return policy if is_licensed(settings) else replace(policy, withholds_all=Cause.NO_LICENSE)

    def cause(self, row: Mapping[str, Any]) -> Cause | None:
        """Say why a row's text is withheld, if it is. The row needs the `RIGHTS_COLUMNS`."""
        source = row["source"]
        return self.ban(source) or (None if source in self.allowed else self.restriction(row))

    def ban(self, source: str) -> Cause | None:
        """Say which of the user's choices withholds all text of a source, if one does."""
        return Cause.SOURCE if source in self.barred else self.withholds_all

    def restriction(self, row: Mapping[str, Any]) -> Cause | None:
        """Say what in the record itself withholds its text, if anything does."""
        stated = counted_as(row["license"], row["rights"])
        if conflict(stated, self.license):
            return Cause.RESERVED if stated == RESERVED else Cause.CONFLICT
        if refusals(row["opt_out"] or ()):
            return Cause.OPTED_OUT
        if self.is_news or row["type"] == "news":
            return Cause.NEWS
        return Cause.DATABASE if row["database"] and not row["license"] else None


def is_licensed(settings: Settings) -> bool:
    """Whether a licence is stated, without which no text is published."""
    return bool((settings.dataset.license or "").strip())


def is_private(corpus: Corpus) -> bool:
    """Whether a corpus is published in private anywhere."""
    known = remembered_terms(corpus.folder).values()
    table = corpus.settings.publish
    return bool(table and table.private) or any(terms.private for terms in known)


def by_cause(causes: Iterable[str | None]) -> dict[str, int]:
    """Count each cause, in the order of `Cause`."""
    counts = Counter(causes)
    return {cause.value: counts[cause] for cause in Cause if counts[cause]}
