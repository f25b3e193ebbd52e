"""`kpcorpus compact`."""

from kpcorpus.cli import terminal
from kpcorpus.cli.options import CorpusFolder, Json


def compact(folder: CorpusFolder, json: Json = False) -> None:
    """Drop superseded captures from the raw store, and merge its small segments."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.compact(folder, progress=progress)
    if json:
        terminal.print_json(result)
        return
    terminal.say(f"Superseded captures dropped: {result.captures_dropped:,}")
    terminal.print_table(
        ("", "segments", "MB"),
        [
            ("before", result.segments_before, result.bytes_before / 1e6),
            ("after", result.segments_after, result.bytes_after / 1e6),
        ],
    )
