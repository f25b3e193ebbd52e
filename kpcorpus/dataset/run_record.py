"""The part of a run's record that `train` writes for `publish`: its files and its data's rights."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Self

from pydantic import BaseModel

from kpcorpus.corpus import DATASET_FOLDER, SETTINGS_FILE, Corpus
from kpcorpus.dataset.examples import Data, Example
from kpcorpus.dataset.policy import RIGHTS_COLUMNS, Cause, Policy, by_cause, is_private
from kpcorpus.dataset.schema import CARD_FILE
from kpcorpus.errors import UsageError, refuse_newer_format

RUN_FILE = "run.json"
FORMAT_VERSION = 3  # format 1 has no fingerprints, and format 2 no `files` or `rights`
PREDICTIONS = re.compile(r"predictions-\d+\.jsonl")

_CORPORA_FILE = ".corpora.json"  # apart from run.json, which holds no local path
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_LOCAL_PATH = re.compile(r"(~|\.\.?|[A-Za-z]:|[/\\]+[^/\\\s]+)[/\\]+[^/\\\s]")
_KPTIMES_ID = re.compile(r"(ny|jp)\d{7}")
# These save weights alone. Any other kind may hold its training rows, as the ranker does.
_NEURAL_KINDS = ("seq2seq", "lora", "copyrnn", "tagger")
# What kpcorpus's own models write. Runs of formats 1 and 2 have no list of their files.
USUAL_FILES = re.compile(
    rf"""README\.md | run\.json | {PREDICTIONS.pattern} | loss\.(csv|png)
    | (fingerprints|counts|occurs|assigned|contexts)\.npz | lexicon\.json | (second-)?trees\.txt
    | (adapter_)?model(-\d{{5}}-of-\d{{5}})?\.safetensors(\.index\.json)?
    | (adapter_|generation_|tokenizer_)?config\.json | chat_template\.jinja
    | (tokenizer|special_tokens_map|added_tokens|vocab|copyrnn-vocabulary)\.json
    | (merges|vocab)\.txt | (sentencepiece\.bpe|spiece|spm|tokenizer)\.model | (source|target)\.spm
    """,
    re.VERBOSE,
)


class Rights(BaseModel):
    """What the policy said, at the time of training, of the rows that a run has read."""

    withheld: dict[str, int] = {}  # rows, by cause
    private: bool = False


class RunRecord(BaseModel):
    """The fields of run.json that `publish` reads."""

    format_version: int = FORMAT_VERSION
    kind: str  # the model's name in the registry
    files: list[str] = []  # all that `train` wrote
    rights: Rights | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / RUN_FILE
        try:
            fields = json.loads(path.read_bytes())
            refuse_newer_format(path, fields["format_version"], FORMAT_VERSION)
            return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{path} is damaged. Train the model again.") from None

    @property
    def holds_training_rows(self) -> bool:
        return self.kind not in _NEURAL_KINDS

    def own_files(self, present: Iterable[str]) -> list[str]:
        """List the files that `train` wrote, given the names that are now in the run's folder."""
        if self.format_version >= 3:
            return self.files
        return sorted(filter(USUAL_FILES.fullmatch, present))

    def files_in(self, folder: Path) -> dict[str, Path]:
        """Find the run's files by name, refusing any that is lost, a link or outside `folder`."""
        if self.format_version < 3 and self.kind not in ("ranker", *_NEURAL_KINDS):
            raise UsageError(
                f"{folder} does not record which files are its model's. Train it again."
            )
        names = {*self.own_files(path.name for path in folder.iterdir()), RUN_FILE, CARD_FILE}
        for name in sorted(names):
            path = folder / name
            if path.resolve() != folder.resolve() / name or Path(name).is_absolute():
                raise UsageError(f"{path} is a link or lies outside the run, and is not published.")
            if not path.is_file() and not PREDICTIONS.fullmatch(name):
                raise UsageError(f"{folder} has lost {name}. Train the model again.")
        return {name: folder / name for name in sorted(names) if (folder / name).is_file()}

    def rights_now(self, folder: Path) -> Rights | None:
        """Add to the rights at the time of training any ban that the run's corpora got since."""
        if self.rights is None:
            return None
        withheld, private = self.rights.withheld, self.rights.private
        for corpus, sources in corpora_of(folder):
            policy = Policy.of_corpus(corpus)
            causes = Counter[str]()
            for source, documents in sources.items():
                if cause := policy.ban(source):
                    causes[cause] += len(documents)
            withheld, private = dict(causes) | withheld, private or is_private(corpus)
        return Rights(withheld=withheld, private=private)


def record_rights(
    folder: Path, read: Iterable[Data], database_of: Callable[[Example], str | None]
) -> Rights:
    """Judge the rows that the run in `folder` has read, and note there where their corpora lie."""
    causes: list[Cause | None] = []
    corpora: dict[str, dict[str, list[str]]] = {}
    private = False
    for data in read:
        policy = Policy()
        if corpus := corpus_around(data.name):
            policy, private = Policy.of_corpus(corpus), private or is_private(corpus)
            sources = corpora.setdefault(_relative_path(folder, corpus.folder), defaultdict(list))
            for row in data.examples:
                sources[row.source or ""].append(row.document or row.id)
        rights = (_rights_of(row) | {"database": database_of(row)} for row in data.examples)
        causes += map(policy.cause, rights)
    if corpora:
        (folder / _CORPORA_FILE).write_text(json.dumps(corpora), "utf-8")
    return Rights(withheld=by_cause(causes), private=private)


def without_local_paths(files: dict[str, Path]) -> dict[str, bytes]:
    """Read a run's record, settings and card, with each local path cut to its last part."""
    short_names: dict[str, str] = {}

    def shortened(string: re.Match[str]) -> str:
        value = json.loads(string[0])
        if not _LOCAL_PATH.match(value):
            return string[0]
        short_names[value] = PureWindowsPath(value).name  # which knows both kinds of slash
        return json.dumps(short_names[value])

    texts = {}
    try:
        for name, path in files.items():
            if name == RUN_FILE or name.endswith("config.json"):
                texts[name] = _JSON_STRING.sub(shortened, path.read_text("utf-8"))
        name = CARD_FILE
        texts[name] = files[name].read_text("utf-8")
    except ValueError:
        raise UsageError(f"{files[name]} is damaged. Train the model again.") from None
    for local in sorted(short_names, key=len, reverse=True):
        texts[CARD_FILE] = texts[CARD_FILE].replace(local, short_names[local])
    return {name: text.encode() for name, text in texts.items()}


def corpora_of(folder: Path) -> Iterator[tuple[Corpus, dict[str, list[str]]]]:
    """Open the corpora that a run has read, each with the documents that it read, by source."""
    path = folder / _CORPORA_FILE
    for corpus, sources in (json.loads(path.read_bytes()) if path.exists() else {}).items():
        if (folder / corpus / SETTINGS_FILE).is_file():
            yield Corpus.open(folder / corpus), sources


def corpus_around(name: str) -> Corpus | None:
    """Open the corpus whose folder, dataset or dataset's file DATA names, if there is one."""
    data = Path(name).resolve()
    above = (part.parent for part in (data, *data.parents) if part.name == DATASET_FOLDER)
    found = (folder for folder in (data, *above) if (folder / SETTINGS_FILE).is_file())
    return next(map(Corpus.open, found), None) if data.exists() else None


def _rights_of(row: Example) -> dict[str, object]:
    stated = {"source": row.source, "rights": row.rights, **row.other_columns}
    if _KPTIMES_ID.fullmatch(row.id) or (row.headline and not stated.get("type")):
        stated["type"] = "news"  # which KPTimes' own files do not say
    # Another's table can have a column of such a name, with anything in it.
    texts = {name: str(stated[name]) if stated.get(name) else None for name in RIGHTS_COLUMNS}
    signals = stated.get("opt_out")
    return {**texts, "opt_out": signals if isinstance(signals, list) else [signals] * bool(signals)}


def _relative_path(folder: Path, corpus: Path) -> str:
    try:
        return os.path.relpath(corpus, folder.resolve())
    except ValueError:  # on another drive
        return str(corpus)
