"""The command that checks a test set for documents that are also elsewhere: `overlap`."""

from typing import Annotated

from kpcorpus.cli import terminal
from kpcorpus.cli.options import DATA_HELP, Config, Json, argument, option


def overlap(
    a: Annotated[str, argument("A", DATA_HELP)],
    b: Annotated[str, argument("B", "The DATA to look for in A.")],
    config: Config = None,
    split_a: Annotated[str | None, option("NAME", "One split of A. [default: all]")] = None,
    split_b: Annotated[str | None, option("NAME", "One split of B. [default: all]")] = None,
    json: Json = False,
) -> None:
    """List the documents of B that are also in A, however either was preprocessed."""
    from kpcorpus import train

    with terminal.progress() as progress:
        result = train.overlap(
            a, b, config=config, split_a=split_a, split_b=split_b, progress=progress
        )
    if json:
        terminal.print_json(result)
        return
    if result.pairs:
        terminal.print_table(
            ["In B", "Split", "In A", "Split", "Text in common"],
            (
                [pair.b, pair.split_b, pair.a, pair.split_a, f"{pair.similarity:.0%}"]
                for pair in result.pairs
            ),
        )
    terminal.say(f"{result.shared:,} of the {result.documents:,} documents of {b} are also in {a}.")
