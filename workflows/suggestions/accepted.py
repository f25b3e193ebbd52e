"""The keyphrases that a sheet accepts, each with its record."""

from pathlib import Path

from kpcorpus.errors import UsageError
from kpcorpus.outputs import replacing_output
from kpcorpus.progress import Progress
from kpcorpus.store.suggested import Suggested, remember_suggestions
from kpcorpus.tables.writing import write_sheet
from kpcorpus.wording import counted, listed
from kpcorpus.workflows.suggestions import SuggestResult
from kpcorpus.workflows.suggestions.records import Item, corpus_of, items_named
from kpcorpus.workflows.suggestions.sheet import Accepted, read_accepted

Acceptances = list[tuple[Accepted, Item]]

# No source takes a column of these names for a text or for keywords.
_COLUMNS = ("document", "url", "doi", "title", "language", "accepted")
_SHOWN = 3


def accept(data: Path, sheet: Path, progress: Progress) -> Acceptances:
    """Read what `sheet` accepts, and record it in the corpus, whose dataset then leaves it out."""
    lines = read_accepted(sheet)
    with corpus_of(data, progress) as corpus:
        items = items_named(corpus, {line.document for line in lines}, progress)
        if unknown := next((line for line in lines if line.document not in items), None):
            raise UsageError(
                f"{sheet}, {unknown.place}: {data} has no record {unknown.document}. Give the "
                "DATA that the sheet was made from, or clear `accept` if the record is deleted."
            )
        if barred := sorted(name for name, item in items.items() if not item):
            progress.note(
                f"{counted(len(barred), 'accepted record is', 'accepted records are')} left out as "
                f"withdrawn, excluded, opted out or without a text: {listed(barred, _SHOWN)}."
            )
        accepted = [(line, item) for line in lines if (item := items[line.document])]
        suggested = (Suggested(item.keys, line.keyphrase) for line, item in accepted)
        remember_suggestions(corpus, suggested, accepted=True)
    return accepted


def write_table(accepted: Acceptances, out: Path) -> SuggestResult:
    """Write a line for each text, with its accepted keyphrases."""
    by_text: dict[tuple[str | None, ...], dict[str, str]] = {}
    for line, item in accepted:
        row = next((row for row in item.rows if row.language == line.language), item.rows[0])
        own = by_text.setdefault((item.document, item.url, item.doi, row.title, line.language), {})
        own.setdefault(line.keyphrase.casefold(), line.keyphrase)
    with replacing_output(out, "suggest") as draft:
        write_sheet(draft, _COLUMNS, ([*text, [*own.values()]] for text, own in by_text.items()))
    records = len({item.document for _, item in accepted})
    return SuggestResult((out,), records, records, sum(map(len, by_text.values())))
