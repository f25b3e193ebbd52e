"""Writing suggestions for review, with a given model or one that learns from the corpus."""

import random
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kpcorpus import __version__
from kpcorpus.builders.cleaning.documents import Row
from kpcorpus.builders.pipeline.cache import digest_of
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import list_splits, read_data
from kpcorpus.dataset.schema import STATS_FILE
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.store.suggested import MODEL_CACHE, Suggested, remember_suggestions
from kpcorpus.train import LoadedModel, load_model, train
from kpcorpus.train.leakage import seen_in_training
from kpcorpus.train.models.registry import find_model
from kpcorpus.workflows.suggestions import SuggestResult
from kpcorpus.workflows.suggestions.choosing import Chooser, Trials
from kpcorpus.workflows.suggestions.records import Item, items_without_keyphrases
from kpcorpus.workflows.suggestions.sheet import Suggestions, write_suggestions
from kpcorpus.workflows.suggestions.vocabulary import Vocabulary

_OTHER_MODEL = "Or give a ranker that was trained on other rows, with --model."
_BATCH_ROWS = 50
_MOST_HELD_OUT = 400  # rows of a split, since each takes as long as a suggestion


def write_for_review(
    corpus: Corpus, name: str | Path | None, chooser: Chooser, out: Path, progress: Progress
) -> SuggestResult:
    """Suggest keyphrases for each record that has none, and score the model on the test rows."""
    given = (name, _given_model(name)) if name else None
    if not (items := items_without_keyphrases(corpus, progress)):
        write_suggestions(out, [])
        return SuggestResult((out,), 0, 0, 0)
    if chooser.vocabulary:
        _check_languages(chooser.vocabulary, items, progress)
    run, model = given or _own_ranker(corpus, progress)

    def trials(split: str) -> Trials:
        rows = _held_out(corpus, split, run)
        return list(zip(rows, _candidates(model, rows, "Testing the model", progress), strict=True))

    if given or chooser.vocabulary:
        chooser = chooser.calibrated(trials("validation"))
    texts = [(item, row) for item in items for row in item.rows]
    candidates = _candidates(model, [row for _, row in texts], "Suggesting", progress)
    lines, offered = [], list[Suggested]()
    for (item, row), own in zip(texts, candidates, strict=True):
        best = chooser.choose(own, row, item.subjects)
        about = item.document, item.url, row.title, row.language
        lines.append(Suggestions(*about, list(best), list(best.values()), row.abstract))
        offered += (Suggested(item.keys, keyphrase) for keyphrase in best)
    remember_suggestions(corpus, offered, accepted=False)
    write_suggestions(out, lines)
    served = {line.document for line in lines if line.keyphrases}
    quality = chooser.quality(trials("test"))
    return SuggestResult((out,), len(items), len(served), len(offered), quality)


def _check_languages(vocabulary: Vocabulary, items: list[Item], progress: Progress) -> None:
    languages = {row.language for item in items for row in item.rows}
    lacking = sorted(code for code in languages if not vocabulary.has_language(code))
    if len(lacking) == len(languages):
        raise UsageError(
            f"The vocabulary has no label in the texts' languages: {', '.join(lacking)}."
        )
    if lacking:
        progress.note(f"The vocabulary has no label for the texts in: {', '.join(lacking)}.")


def _own_ranker(corpus: Corpus, progress: Progress) -> tuple[Path, LoadedModel]:
    """Load the cached ranker of the corpus's training rows, after training it if they changed."""
    if "train" not in _splits(corpus):
        raise UsageError(
            "There are no rows with keyphrases to learn from. If a corpus has some, first do: "
            f"kpcorpus build DIR\n{_OTHER_MODEL}"
        )
    rows = read_data(corpus.folder, split="train")
    run = corpus.cache / MODEL_CACHE / digest_of(__version__, rows.fingerprint)
    with suppress(UsageError):  # it is missing or damaged
        if run.is_dir():
            return run, load_model(run)
    with TemporaryDirectory(prefix="kpcorpus-") as folder:  # `train` writes into no corpus
        try:
            train(corpus.folder, model="ranker", out=folder, eval_limit=0, progress=progress)
        except UsageError as error:
            raise UsageError(f"{error}\n{_OTHER_MODEL}") from None
        shutil.rmtree(run.parent, ignore_errors=True)
        shutil.copytree(folder, run)
    return run, load_model(run)


def _given_model(name: str | Path) -> LoadedModel:
    model = load_model(name)
    model.candidates([])  # refuses a model that has no confidences
    return model


def _candidates(
    model: LoadedModel, rows: Sequence[Row | Example], task: str, progress: Progress
) -> Iterator[dict[str, float]]:
    """Yield each row's candidates. Those of a whole repository are too many to hold at once."""
    for start in range(0, len(rows), _BATCH_ROWS):
        batch = rows[start : start + _BATCH_ROWS]
        yield from model.candidates(
            [{"title": r.title, "abstract": r.abstract, "language": r.language} for r in batch]
        )
        progress.update(task, start + len(batch), len(rows))


def _held_out(corpus: Corpus, split: str, model: str | Path) -> Sequence[Example]:
    """Draw a seeded sample of a split's rows, and drop any that the model has seen."""
    if split not in _splits(corpus):
        return ()
    rows = read_data(corpus.folder, split=split).examples
    sample = random.Random(0).sample(rows, min(len(rows), _MOST_HELD_OUT))
    seen = set(seen_in_training(find_model(model), sample).ids or ())
    return [row for row in sample if row.id not in seen]


def _splits(corpus: Corpus) -> tuple[str, ...]:
    return list_splits(corpus.folder) if (corpus.dataset / STATS_FILE).exists() else ()
