"""`publish`: a dataset or a training run goes to the Hub in one commit, as the policy allows."""

import json
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Literal, NamedTuple

from kpcorpus.builders.sharing.card_edits import with_edits
from kpcorpus.builders.sharing.glossary import describe_withheld
from kpcorpus.builders.sharing.hub import Content, HubError, Repository, require_token
from kpcorpus.builders.sharing.open_part import open_part
from kpcorpus.builders.sharing.published import Published, commit_message
from kpcorpus.builders.sharing.readiness import incomplete_sources, publishable_dataset
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.dataset import policy, run_record
from kpcorpus.dataset.policy import Cause, Terms, WithText
from kpcorpus.dataset.run_record import RUN_FILE, Rights, RunRecord
from kpcorpus.dataset.schema import CARD_FILE
from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import UsageError
from kpcorpus.hub import repository_name
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.withdrawals import Withdrawals
from kpcorpus.wording import counted, listed

_NAMED = 3  # files, documents or sources, in a message


@dataclass(frozen=True)
class PublishResult:
    """What `publish` did or, in a dry run, would do. Paths are those in the repository."""

    repo: str
    url: str
    content: Literal["text", "urls", "model"]
    dry_run: bool
    committed: bool  # False if the repository was up to date, and in a dry run
    commit: str | None  # the commit that holds these files; a dry run has none
    tag: str | None
    added: tuple[str, ...]
    changed: tuple[str, ...]
    deleted: tuple[str, ...]
    warnings: tuple[str, ...] = ()  # `progress` has them first
    private: bool = False
    documents: int = 0  # in the URL lists
    withheld: dict[str, int] = field(default_factory=dict)  # those without their text, by cause
    summary: str = ""  # the first line of the commit's message


@dataclass
class _Request:
    """The arguments of `publish`. A corpus's settings and a run's rights may narrow them."""

    folder: Path
    repo: str
    tag: str | None
    private: bool
    with_text: WithText
    allow_shrink: bool
    dry_run: bool

    @property
    def earlier_terms(self) -> Terms | None:
        return policy.remembered_terms(self.folder).get(self.repo.lower())


class _Upload(NamedTuple):
    """What a repository is to hold after its present head."""

    files: dict[str, Content]  # by their path in the repository
    replaces: set[str] | None  # the head's files that kpcorpus wrote; None if it never published
    terms: Terms
    message: str
    warnings: list[str]
    stats: Stats | None = None  # a model has none


class _Plan(NamedTuple):
    files: dict[str, Content]  # those that differ from the head's
    new_tag: str | None
    terms: Terms
    result: PublishResult


_UploadAfter = Callable[[Repository], _Upload]


def publish(
    folder: str | Path,
    *,
    repo: str | None = None,
    tag: str | None = None,
    private: bool = False,
    with_text: WithText = None,
    allow_shrink: bool = False,
    dry_run: bool = False,
    progress: Progress = SILENT,
) -> PublishResult:
    """Put a corpus's dataset, or a training run, on the Hugging Face Hub in one commit.

    A document whose record restricts its text goes up in the URL lists alone. `with_text` may be
    True for all text, False for none, or "open" for that default. It and `private` hold for later
    calls too. `repo`, `private` and `with_text` default to the corpus's `[publish]`.
    `allow_shrink` accepts a fall past `max_shrink` from what the Hub has. Nothing is committed if
    nothing has changed, and a `tag` is never moved. The token is that of `hf auth login`, or
    `HF_TOKEN`.
    """
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if tag is not None and not re.fullmatch(r"(?!main$)\w+([.-]\w+)*", tag, re.ASCII):
        raise UsageError(f"{tag!r} cannot be a tag. Choose a name such as v1.0 or 2026-01.")
    if with_text not in (True, False, "open", None):
        raise UsageError(f'`with_text` must be True, False, "open" or None, not {with_text!r}.')
    folder = Path(folder)
    corpus = Corpus.open(folder) if (folder / SETTINGS_FILE).is_file() else None
    if not (corpus or (folder / RUN_FILE).is_file()):
        raise UsageError(
            f"{folder} is neither a corpus, which has a {SETTINGS_FILE}, "
            f"nor a finished training run, which has a {RUN_FILE}."
        )
    if corpus and (table := corpus.settings.publish):
        repo, private = repo or table.repo, private or table.private
    repo = repository_name(repo)
    request = _Request(folder, repo, tag, private, with_text, allow_shrink, dry_run)
    with ExitStack() as stack:
        if corpus:  # or a build could replace the files while they go up
            stack.enter_context(corpus.lock("publish"))
        # In a corpus, the next build removes a folder of this name that a kill has left.
        scratch = TemporaryDirectory(prefix="work-", dir=corpus.cache if corpus else None)
        repository = Repository(
            repo, "dataset" if corpus else "model", Path(stack.enter_context(scratch))
        )
        upload_after = _dataset_upload(corpus, request) if corpus else _run_upload(request)
        # The client tells of an upload only through bars of its own, which would flood a log.
        if progress is SILENT or not sys.stderr.isatty():
            stack.enter_context(disable_progress_bars())
        return (_preview if dry_run else _send)(request, repository, upload_after, progress)


def _preview(
    request: _Request, repository: Repository, upload_after: _UploadAfter, progress: Progress
) -> PublishResult:
    """Say what publishing would change. This only reads the Hub, and needs no token."""
    try:
        head = repository.at()
        result = _plan(request, upload_after(head), head).result
    except HubError:
        progress.note(
            f"Could not read {request.repo}, so every file is listed as new, "
            "and nothing was checked against it."
        )
        result = _plan(request, upload_after(repository), repository).result
    for warning in result.warnings:
        progress.note(f"warning: {warning}")
    return result


def _send(
    request: _Request, repository: Repository, upload_after: _UploadAfter, progress: Progress
) -> PublishResult:
    # Restrictions are noted first, so that a `run` after a failed --urls-only sends no text.
    terms = request.earlier_terms or Terms()
    is_private = terms.private or request.private
    if request.with_text is False:
        terms = Terms(urls_only=True, with_text=(), overrules_setting=True)
    policy.remember_terms(request.folder, request.repo, terms.with_privacy(is_private))
    require_token()
    sent: list[PublishResult] = []  # a commit may land though its answer is lost

    def attempt(head: Repository) -> PublishResult:
        upload = upload_after(head)
        plan = _plan(request, upload, head)
        if not head.commit:
            head = head.create(plan.terms.private)
            plan = _plan(request, upload, head)  # somebody else may have made it meanwhile
        policy.remember_terms(request.folder, request.repo, plan.terms)
        for warning in () if sent else upload.warnings:
            progress.note(f"warning: {warning}")
        commit = head.commit
        if plan.files or plan.result.deleted:
            sent.append(plan.result)
            commit = head.add_commit(plan.files, plan.result.deleted, upload.message)
        if plan.new_tag:
            head.add_tag(plan.new_tag, commit)
        return replace(sent[-1] if sent else plan.result, committed=bool(sent), commit=commit)

    return repository.retried(attempt, progress)


def _plan(request: _Request, upload: _Upload, head: Repository) -> _Plan:
    """Work out what must change after `head`, or refuse before anything is written."""
    _refuse_others_files(upload, head)
    is_private = _must_be_private(request, upload, head)
    tagged = head.at(request.tag) if request.tag and head.commit else None
    if tagged and tagged.commit and _differing(upload, tagged):
        raise UsageError(
            f"The tag {request.tag} of {head.name} names another version, which people may have "
            "cited. Choose a new tag."
        )
    files, stats = _differing(upload, head), upload.stats
    result = PublishResult(
        repo=head.name,
        url=head.url,
        content="model" if not stats else "text" if stats.with_text else "urls",
        dry_run=request.dry_run,
        committed=False,
        commit=None,
        tag=request.tag,
        added=tuple(path for path in files if path not in head.files),
        changed=tuple(path for path in files if path in head.files),
        deleted=tuple(sorted((upload.replaces or set()).difference(upload.files))),
        warnings=tuple(upload.warnings),
        private=head.private if head.commit else is_private,
        documents=stats.documents if stats else 0,
        withheld=stats.withheld if stats else {},
        summary=upload.message.partition("\n")[0],
    )
    new_tag = None if tagged and tagged.commit else request.tag
    return _Plan(files, new_tag, upload.terms.with_privacy(is_private), result)


def _differing(upload: _Upload, version: Repository) -> dict[str, Content]:
    """Pick the files that a version lacks. The card keeps what people have added to it there."""
    on_hub, card = version.download(CARD_FILE) / CARD_FILE, upload.files[CARD_FILE]
    assert isinstance(card, bytes)
    theirs = on_hub.read_bytes().decode(errors="replace") if on_hub.exists() else ""
    files = upload.files | {CARD_FILE: with_edits(card.decode(), theirs).encode()}
    return {path: files[path] for path in sorted(files) if not version.holds(path, files[path])}


def _refuse_others_files(upload: _Upload, head: Repository) -> None:
    theirs = head.files.keys() - {".gitattributes"}  # which the Hub puts into a new repository
    if upload.replaces is not None:
        theirs = (theirs - upload.replaces) & upload.files.keys()
    if theirs:
        raise UsageError(
            f"{head.name} holds files that kpcorpus did not write, such as "
            f"{listed(sorted(theirs), _NAMED)}. Nothing was published. Choose another name, or "
            "remove them on the Hub."
        )


def _must_be_private(request: _Request, upload: _Upload, head: Repository) -> bool:
    """Tell whether the repository must be private if it is created, now or after a deletion.

    A published repository that is public was made so by its owner, and only a flag or a setting
    objects to that.
    """
    is_asked, was_private = request.private, (request.earlier_terms or Terms()).private
    if not head.commit:
        return is_asked or was_private
    if not head.private and (is_asked or (was_private and not (upload.replaces or head.gated))):
        why = "" if is_asked else f", as {request.folder / policy.TERMS_FILE} says it was before"
        raise UsageError(
            f"{head.name} exists and is public, so nothing was published to it as private{why}. "
            "Make it private in its settings on the Hub, or choose another name."
        )
    return head.private or head.gated


def _dataset_upload(corpus: Corpus, request: _Request) -> _UploadAfter:
    """Check what needs no request, and give the function that makes the upload for a head."""
    dataset, settings, repo = publishable_dataset(corpus), corpus.settings, request.repo
    unfinished = []
    if names := incomplete_sources(corpus):
        unfinished.append(
            f"The last crawl of {listed(names, _NAMED)} is incomplete, "
            "as one that stops at --limit is."
        )
    if unfinished and request.tag:
        raise UsageError(
            f"{unfinished[0]} A tag is for a version that people cite, so first finish it with "
            f"`kpcorpus run {corpus.folder}`, or set `paused = true` on a source to leave it so."
        )

    def upload_after(head: Repository) -> _Upload:
        if earlier := Published.at(head):
            earlier.require_its_register(corpus, may_restore=not request.dry_run)
        known = [terms for terms in (request.earlier_terms, earlier and earlier.terms) if terms]
        before = Terms.narrowest(known).with_privacy(False)
        terms = policy.agreed_terms(settings, repo, request.with_text, before)
        part = open_part(dataset, settings, repo, terms, Path(mkdtemp(dir=head.scratch)))
        if part.stats.with_text and not policy.is_licensed(settings):
            raise UsageError(
                "Text is never published without a licence. State it under [dataset] in "
                f'{corpus.folder / SETTINGS_FILE}, as in license = "cc-by-4.0", or use --urls-only.'
            )
        changes, lost_texts = earlier.changes_to(dataset.folder, part) if earlier else (None, 0)
        if earlier and not request.allow_shrink:
            earlier.refuse_losses(part.stats, changes.removed if changes else 0, settings)
        if lost_texts:
            part.warnings.append(
                f"The text of {counted(lost_texts, 'document')} that this version leaves out stays "
                f"in earlier commits and tags of {repo}. To erase it, delete the repository on "
                "the Hub and publish again."
            )
        replaces = earlier.own_files() if earlier else None
        message = commit_message(part.stats, earlier.stats if earlier else None, changes)
        return _Upload(part.files, replaces, terms, message, part.warnings + unfinished, part.stats)

    return upload_after


def _run_upload(request: _Request) -> _UploadAfter:
    """Choose a run's files by its rows' rights, and give the function that makes the upload."""
    folder = request.folder
    if request.with_text is False:
        raise UsageError(f"{folder} is a training run: --urls-only does not apply.")
    record, terms = RunRecord.read(folder), request.earlier_terms or Terms()
    files, rights = record.files_in(folder), record.rights_now(folder)
    if request.with_text is not None:
        terms = Terms(with_text=(RUN_FILE,) if request.with_text is True else ())
    obstacle, warnings = _obstacle(folder, rights, has_word=bool(terms.with_text)), []
    is_private = bool(rights and rights.private)
    if record.holds_training_rows:
        if obstacle:
            raise UsageError(f"{folder} holds phrases of its training rows, and {obstacle}")
        request.private |= is_private
    elif obstacle or (is_private and not terms.with_text):
        why = obstacle or "its corpus is published in private."
        for name in sorted(filter(run_record.PREDICTIONS.fullmatch, files)):
            del files[name]
            warnings.append(f"{name} is left out: it quotes the test rows, and {why}")
    contents: dict[str, Content] = {**files, **run_record.without_local_paths(files)}

    def upload_after(head: Repository) -> _Upload:
        replaces = _files_of_earlier_run(head)
        message = f"{'Update' if replaces else 'Publish'} the model"
        return _Upload(contents, replaces, terms, message, warnings)

    return upload_after


def _obstacle(run: Path, rights: Rights | None, has_word: bool) -> str | None:
    """Say why the phrases in a run's files may not go up, as the end of a sentence."""
    for corpus, sources in run_record.corpora_of(run):
        gone = {line.document for line in Withdrawals.read(corpus.raw).lines}
        gone.update(corpus.settings.build.exclude_documents)
        if withdrawn := sorted(gone.intersection(chain.from_iterable(sources.values()))):
            names = listed(withdrawn, _NAMED)
            return f"it has read what is now withdrawn: {names}. Train it again."
    if rights and (barred := rights.withheld.get(Cause.SOURCE)):
        rows = describe_withheld({Cause.SOURCE: barred})
        return f"it has read rows whose text never goes up: {rows}."
    if has_word or (rights and not rights.withheld):
        return None
    remedy = "Train it on rows that may be published, or give --with-text as your word for these."
    if not rights:
        return f"the kpcorpus that trained it did not record their rights. {remedy}"
    rows = describe_withheld(rights.withheld)
    return f"it has read rows whose text is withheld: {rows}. {remedy}"


def _files_of_earlier_run(head: Repository) -> set[str] | None:
    """Name all files of the run on the Hub: old weights, if left, would load in place of new."""
    try:
        fields = json.loads((head.download(RUN_FILE) / RUN_FILE).read_bytes())
        record = RunRecord.model_validate(fields)
    except (FileNotFoundError, ValueError):
        return None
    return head.files.keys() & set(record.own_files(head.files)) if "kpcorpus" in fields else None
