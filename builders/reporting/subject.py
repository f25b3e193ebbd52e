"""What a report is about. A corpus can tell more of itself than a dataset, and that than a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.data.locations import locate
from kpcorpus.dataset import STATS_FILE, Dataset
from kpcorpus.settings import DatasetSettings
from kpcorpus.stats import Stats


@dataclass(frozen=True)
class Subject:
    data: str | Path
    name: str
    folder: Path  # where its report goes
    config: str | None
    splits: tuple[str, ...]  # a file has none
    stats: Stats | None
    about: DatasetSettings
    dropped: Path | None

    @classmethod
    def of(cls, data: str | Path, config: str | None, split: str | None) -> Self:
        location, path = locate(data, config), Path(data)
        # A corpus's dataset/ is replaced whole, so the report belongs beside it.
        if path.resolve().name == "dataset" and (path.resolve().parent / SETTINGS_FILE).is_file():
            path = path.resolve().parent
        corpus = Corpus.open(path) if (path / SETTINGS_FILE).is_file() else None
        built = corpus or (path / STATS_FILE).is_file()
        about = corpus.settings.dataset if corpus else DatasetSettings()
        return cls(
            data=data,
            name=about.name or (path.resolve().name if path.exists() else str(data)),
            folder=path if path.is_dir() else Path(),
            config=location.config,
            splits=(split,) if split and location.splits else location.splits,
            stats=Dataset.open(path).stats if built else None,
            about=about,
            dropped=corpus.dropped if corpus else None,
        )
