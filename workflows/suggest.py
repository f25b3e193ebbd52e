"""`suggest`: keyphrases for the records that have none, and the accepted ones back to DSpace."""

from collections.abc import Sequence
from pathlib import Path

from kpcorpus.corpus import check_output
from kpcorpus.errors import UsageError, needs_extra, unknown_choice
from kpcorpus.progress import SILENT, Progress
from kpcorpus.tables.writing import SHEET_ENDINGS
from kpcorpus.workflows.suggestions import SuggestResult
from kpcorpus.workflows.suggestions.accepted import accept, write_table
from kpcorpus.workflows.suggestions.dspace import Catalogue, write_batch_edits
from kpcorpus.workflows.suggestions.records import corpus_of
from kpcorpus.workflows.suggestions.sheet import ENDINGS

MIN_CONFIDENCE, TOP = 0.2, 10
_FORMATS = ("dspace", "table")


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
    harvested records lack. The `format` `table` is a plain XLSX or CSV list instead. A corpus
    remembers the suggestions, and keeps them out of its dataset.
    """
    data, out = Path(data), Path(out)
    exports = [Path(path) for path in ([items] if isinstance(items, str | Path) else items)]
    inputs = [data, *exports, *(Path(path) for path in (vocabulary, accepted) if path)]
    if accepted:
        choices = {"model": model, "min-confidence": min_confidence, "vocabulary": vocabulary}
        _refuse(choices | {"top": top}, "has no use with --accepted")
        if format and format not in _FORMATS:
            raise unknown_choice("format", format, _FORMATS)
        if format == "table":
            _refuse({"items": exports or None}, "has no use with --format table")
            _check_out(out, SHEET_ENDINGS, inputs)
            return write_table(accept(data, Path(accepted), progress), out)
        _check_out(out, (".csv",), inputs)
        catalogue = Catalogue.read(exports)
        return write_batch_edits(accept(data, Path(accepted), progress), catalogue, out, inputs)
    _refuse({"format": format, "items": exports or None}, "needs --accepted")
    _check_out(out, ENDINGS, inputs)
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise UsageError("--min-confidence is a probability from 0 to 1, such as 0.3.")
    if top is not None and top < 1:
        raise UsageError("--top must be at least 1.")
    with needs_extra("baselines"):
        from kpcorpus.workflows.suggestions.choosing import Chooser
        from kpcorpus.workflows.suggestions.review import write_for_review
        from kpcorpus.workflows.suggestions.vocabulary import Vocabulary

    terms = Vocabulary.read(Path(vocabulary)) if vocabulary else None
    least = MIN_CONFIDENCE if min_confidence is None else min_confidence
    with corpus_of(data, progress) as corpus:
        return write_for_review(corpus, model, Chooser(least, top or TOP, terms), out, progress)


def _refuse(options: dict[str, object], why: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise UsageError(f"--{name} {why}.")


def _check_out(out: Path, endings: Sequence[str], inputs: list[Path]) -> None:
    if out.suffix.lower() not in endings:
        raise UsageError(f"--out must end in {' or '.join(endings)}, which {out} does not.")
    check_output(out, "suggest", inputs)
