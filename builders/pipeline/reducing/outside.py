"""The outside test sets in `[build] exclude`, which no document may duplicate."""

from collections.abc import Iterator
from pathlib import PurePath

from kpcorpus.builders.pipeline.mapping.fingerprints import minhash_bands
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.errors import KpcorpusError
from kpcorpus.matching import tokens


def load_outside_texts(work: Workspace) -> list[tuple[str, str]]:
    """Give each text with its name, and put its number and bands in the table `outside_bands`."""
    texts = [text for data in work.corpus.settings.build.exclude for text in _texts(work, data)]
    work.execute("CREATE TABLE outside_bands (number INTEGER, band UBIGINT)")
    work.insert(
        "outside_bands",
        (
            (number, band)
            for number, (_, text) in enumerate(texts)
            for band in minhash_bands(tokens(text))
        ),
    )
    return texts


def _texts(work: Workspace, data: str) -> Iterator[tuple[str, str]]:
    from kpcorpus.data import stream_data

    path = work.corpus.resolve(data)
    try:
        for example in stream_data(path if path.exists() or data.count("/") != 1 else data):
            yield f"{example.id} in {PurePath(data).name}", example.abstract
    except KpcorpusError as error:
        raise type(error)(f"`exclude` in [build]: {error}") from error
