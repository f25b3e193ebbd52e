"""The guard on every file that a command writes where the user says, as with `--out`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kpcorpus.authorship import is_untouched_output, mark_of, read_mark, set_mark
from kpcorpus.corpus import SETTINGS_FILE, Corpus, own_paths
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.folders import replacing_file


def check_output(path: Path, command: str, inputs: Iterable[object] = ()) -> None:
    """Refuse `path` unless it is new, or an untouched output of `command` that nothing reads.

    Call it before the work, so that a refusal costs none. `inputs` are what the command reads.
    """
    check_place(path, inputs)
    _check_replaceable(path, command)


def check_place(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse a file or folder that is one of `inputs`, or that a corpus keeps or reads."""
    target = path.resolve()
    read = [Path(given) for given in inputs if isinstance(given, str | Path)]
    if target.is_file() and any(given.is_file() and given.samefile(target) for given in read):
        raise UsageError(f"{path} is among the files being read. Choose another name.")
    near = {above for each in (target, path.absolute(), *read) for above in (each, *each.parents)}
    for folder in sorted(above for above in near if _is_corpus(above)):
        if any(target.is_relative_to(own.resolve()) for own in own_paths(folder)):
            raise UsageError(f"{path} is among a corpus's own files. Choose another name.")
        if setting := _setting_that_reads(target, folder):
            raise UsageError(
                f"{path} is read by the corpus {folder}, as {setting}. Choose another name."
            )


@contextmanager
def replacing_output(path: Path, command: str) -> Iterator[Path]:
    """Give a path to write, which becomes `path`, marked as the output of `command`."""
    _check_replaceable(path, command)
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(target) as draft:
        yield draft
        _check_replaceable(path, command)  # it may have been edited meanwhile
        set_mark(draft, target, mark_of(draft, command))


def remove_output(path: Path, command: str) -> bool:
    """Delete `path` if it is an untouched output of `command`, and tell whether it was."""
    if is_ours := is_untouched_output(path.resolve(), command):
        path.resolve().unlink()
    return is_ours


def _check_replaceable(path: Path, command: str) -> None:
    target = path.resolve()
    if target.is_dir():
        raise UsageError(f"{path} is a folder, and `kpcorpus {command}` writes a file there.")
    if not target.exists() or is_untouched_output(target, command):
        return
    if target.is_file() and not target.stat().st_size:  # as `mktemp` leaves it
        return
    is_edited = (read_mark(target) or "").startswith(f"{command} ")
    why = "was changed after" if is_edited else "exists, and nothing shows that"
    raise UsageError(
        f"{path} {why} `kpcorpus {command}` wrote it, so it is not replaced. "
        "Choose another name, or delete the file."
    )


def _is_corpus(folder: Path) -> bool:
    with suppress(OSError):  # such as a folder above that may not be read
        return (folder / SETTINGS_FILE).is_file()
    return False


def _setting_that_reads(target: Path, folder: Path) -> str | None:
    try:
        corpus = Corpus.open(folder)
    except KpcorpusError:
        return None
    for path, setting in corpus.inputs().items():
        if path == target and path.is_file():
            return setting
        # A corpus may lie within its own source, and its outputs beside it.
        is_apart = path.is_dir() and not folder.resolve().is_relative_to(path)
        if is_apart and target.is_relative_to(path):
            return setting
    return None
