"""Sources that are folders of files."""

import re

from harness.oai_records import envelope, record
from harness.world.sources import Source


class SavedPages(Source):
    """In a folder that is sometimes not mounted. A move renames a file."""

    faults = ("not mounted",)

    def settings(self):
        return {"kind": "files", "path": self.name}

    def files(self):
        return {f"{each.number}-{each.moves}.html": each.page() for each in self.live}

    def publish(self):
        files = {} if self.fault else self.files()
        for path in (self.world.corpus / self.name).glob("*"):
            if path.name not in files:
                path.unlink()
        for name, text in files.items():
            self.write(f"{self.name}/{name}", text)


class SavedReplies(SavedPages):
    """Each change is one more reply, whose name does not tell its date."""

    events = ("addition", "twin", "edit", "deletion")

    def __init__(self, world, name):
        super().__init__(world, name)
        self._replies = {}

    def files(self):
        for each in self.documents:
            stamp = f"{each.changed_at:%Y-%m-%dT%H:%M:%SZ}"
            metadata = each.metadata() if each.is_live else None
            content = f"<GetRecord>{record(f'oai:x:{each.number}', metadata, stamp)}</GetRecord>"
            name = re.sub(r"\D", "", stamp)[::-1]
            self._replies[f"{name}-{each.number}.xml"] = envelope(content, stamp).decode()
        return self._replies


class ExportedTable(SavedPages):
    """One export, made anew whenever something changes. A move renames it."""

    def files(self):
        lines = (
            f'{each.number},"{each.title}",{each.abstract},{"; ".join(each.keyphrases)}\n'
            for each in self.live
        )
        name = f"export-{sum(each.moves for each in self.documents)}.csv"
        return {name: f"ID,Title,Abstract,Author Keywords\n{''.join(lines)}"}
