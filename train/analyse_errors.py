"""Setting systems' predictions against DATA, for the errors that a report shows."""

from collections.abc import Mapping
from pathlib import Path

from kpcorpus.dataset.error_analysis import ErrorAnalysis
from kpcorpus.dataset.reader import read_data
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.train.scoring.errors import error_analysis
from kpcorpus.train.scoring.predictions import Subset, read_predictions
from kpcorpus.train.scoring.protocols import protocol_named


def analyse_errors(
    data: str | Path,
    files: Mapping[str, str | Path],
    *,
    config: str | None,
    split: str,
    language: str | None,
    progress: Progress,
) -> ErrorAnalysis:
    """Each named file must cover the split, or the sample of it that `predict --limit` draws."""
    whole = read_data(data, config=config, split=split, language=language)
    ids = {example.id for example in whole.examples}
    systems = {name: read_predictions(file, ids) for name, file in files.items()}
    for name, system in systems.items():
        expected = Subset.sampled(whole, len(system) or None).data.examples
        if any(example.id not in system for example in expected):
            missing = [example.id for example in whole.examples if example.id not in system]
            raise UsageError(
                f"{files[name]} is missing the id {missing[0]!r} ({len(missing):,} of "
                f"{len(ids):,} rows have no prediction). Check --config and --split."
            )
    return error_analysis(whole, systems, protocol_named("standard"), progress)
