"""`suggest`: keyphrases for the records that have none, and the accepted ones back to DSpace."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kpcorpus.corpus import Corpus, check_output
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.suggested import Suggested, remember_suggestions
from kpcorpus.workflows.suggestions.choosing import Chooser, Quality, Tried
from kpcorpus.workflows.suggestions.dspace import Catalogue, write_batch_edit
from kpcorpus.workflows.suggestions.records import (
    Item,
    corpus_of,
    items_named,
    items_without_keyphrases,
)
from kpcorpus.workflows.suggestions.sheet import (
    ENDINGS,
    Suggestions,
    read_accepted,
    write_suggestions,
)
from kpcorpus.workflows.suggestions.vocabulary import Vocabulary

MIN_CONFIDENCE, TOP = 0.2, 10
_FORMATS = ("dspace",)


@dataclass(frozen=True)
class SuggestResult:
    files: tuple[Path, ...]
    records: int  # that have a text and no keyphrases; with `accepted`, the items to be edited
    records_with_keyphrases: int  # of those, in the files
    keyphrases: int
    quality: Quality | None = None  # None without test rows that the model has not seen


def suggest(
    data: str | Path,
    *,
    out: str | Path,
    model: str | Path | None = None,
    min_confidence: float | None = None,
    vocabulary: str | Path | None = None,
    top: int | None = None,
    accepted: str | Path | None = None,
    format: str | None = None,
    items: str | Path | Sequence[str | Path] = (),
    progress: Progress = SILENT,
) -> SuggestResult:
    """Suggest keyphrases for each record of `data` that has a text and none.

    `data` is a corpus, or whatever files a source can read. `out` is XLSX, CSV or JSON lines, by
    its ending. `model` is a ranker's run, by default one that is trained on the rows of `data`. A
    text gets at most `top` keyphrases (10), each with at least `min_confidence` (0.2), and only
    terms of `vocabulary`, a list or a SKOS file, if there is one.

    With `accepted`, a sheet that has been filled in, `out` is instead a CSV in the `format`
    `dspace`, for its batch edit. `items` are DSpace's metadata exports, which have the UUIDs that
    harvested records lack. A corpus remembers the suggestions, and keeps them out of its dataset.
    """
    data, out = Path(data), Path(out)
    exports = [Path(path) for path in ([items] if isinstance(items, str | Path) else items)]
    inputs = [data, *exports, *(Path(path) for path in (vocabulary, accepted) if path)]
    if accepted:
        choices = {"model": model, "min-confidence": min_confidence, "vocabulary": vocabulary}
        _refuse(choices | {"top": top}, "has no use with --accepted")
        if format and format not in _FORMATS:
            raise unknown_choice("format", format, _FORMATS)
        _check_out(out, (".csv",), inputs)
        return _for_dspace(data, Path(accepted), exports, out, progress)
    _refuse({"format": format, "items": exports or None}, "needs --accepted")
    _check_out(out, ENDINGS, inputs)
    chooser = _chooser(min_confidence, top, vocabulary)
    with corpus_of(data, progress) as corpus:
        return _for_review(corpus, model, chooser, out, progress)


def _for_review(
    corpus: Corpus, name: str | Path | None, chooser: Chooser, out: Path, progress: Progress
) -> SuggestResult:
    # Every command imports this module, and few need the models.
    from kpcorpus.workflows.suggestions.model import candidates, given_model, held_out, own_ranker

    given = (name, given_model(name)) if name else None
    items = items_without_keyphrases(corpus, progress)
    if not items:
        write_suggestions(out, [])
        return SuggestResult((out,), 0, 0, 0)
    _check_languages(chooser.vocabulary, items, progress)
    run, model = given or own_ranker(corpus, progress)

    def tried(split: str) -> Tried:
        rows = held_out(corpus, split, run)
        return list(zip(rows, candidates(model, rows, "Testing", progress), strict=True))

    if given or chooser.vocabulary:
        chooser = chooser.calibrated(tried("validation"))
    texts = [(item, row) for item in items for row in item.rows]
    proposed = candidates(model, [row for _, row in texts], "Suggesting", progress)
    found = []
    for (item, row), own in zip(texts, proposed, strict=True):
        best = chooser.choose(own, row, item.subjects)
        about = item.document, item.url, row.title, row.language
        found.append(Suggestions(*about, list(best), list(best.values()), row.abstract))
    keys = {item.document: item.keys for item in items}
    offered = [Suggested(keys[one.document], each) for one in found for each in one.keyphrases]
    remember_suggestions(corpus, offered, accepted=False)
    write_suggestions(out, found)
    served = {one.document for one in found if one.keyphrases}
    quality = chooser.quality(tried("test"))
    return SuggestResult((out,), len(items), len(served), len(offered), quality)


def _for_dspace(
    data: Path, sheet: Path, exports: list[Path], out: Path, progress: Progress
) -> SuggestResult:
    lines, catalogue = read_accepted(sheet), Catalogue.read(exports)
    with corpus_of(data, progress) as corpus:
        items = items_named(corpus, {line.document for line in lines}, progress)
        if unknown := next((line for line in lines if line.document not in items), None):
            raise UsageError(
                f"{sheet}, {unknown.place}: {data} has no record {unknown.document}. Give the "
                "DATA that the sheet was made from, or clear `accept` if the record is deleted."
            )
        if barred := [name for name, item in items.items() if not item]:
            progress.note(
                f"{len(barred):,} accepted records are left out, as they are now withdrawn, "
                f"excluded, opted out or without a text, such as {min(barred)}."
            )
        accepted = [(line, item) for line in lines if (item := items[line.document])]
        suggested = (Suggested(item.keys, line.keyphrase) for line, item in accepted)
        remember_suggestions(corpus, suggested, accepted=True)
    files, cells = write_batch_edit(out, accepted, catalogue, [data, sheet, *exports])
    added = sum(len(keyphrases) for own in cells.values() for keyphrases in own.values())
    return SuggestResult(tuple(files), len(cells), len(cells), added)


def _refuse(options: dict[str, object], why: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise UsageError(f"--{name} {why}.")


def _check_out(out: Path, endings: Sequence[str], inputs: list[Path]) -> None:
    if out.suffix.lower() not in endings:
        raise UsageError(f"--out must end in {' or '.join(endings)}, which {out} does not.")
    check_output(out, "suggest", inputs)


def _chooser(least: float | None, top: int | None, vocabulary: str | Path | None) -> Chooser:
    if least is not None and not 0 <= least <= 1:
        raise UsageError("--min-confidence is a probability from 0 to 1, such as 0.3.")
    if top is not None and top < 1:
        raise UsageError("--top must be at least 1.")
    terms = Vocabulary.read(Path(vocabulary)) if vocabulary else None
    return Chooser(MIN_CONFIDENCE if least is None else least, top or TOP, terms)


def _check_languages(vocabulary: Vocabulary | None, items: list[Item], progress: Progress) -> None:
    languages = {row.language for item in items for row in item.rows}
    lacking = sorted(code for code in languages if vocabulary and not vocabulary.has_language(code))
    if len(lacking) == len(languages):
        raise UsageError(
            f"The vocabulary has no label in the texts' languages: {', '.join(lacking)}."
        )
    if lacking:
        progress.note(f"The vocabulary has no label for the texts in: {', '.join(lacking)}.")
