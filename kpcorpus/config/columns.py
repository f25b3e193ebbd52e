"""The setting `columns`: what an export calls its fields, where kpcorpus cannot tell."""

from kpcorpus.config.validation import Table


class Columns(Table):
    id: str | None = None
    title: str | None = None
    abstract: str | None = None
    keyphrases: str | None = None
    doi: str | None = None
    url: str | None = None
    date: str | None = None
    language: str | None = None
    authors: str | None = None
    categories: str | None = None

    @property
    def named(self) -> dict[str, str]:
        """The fields that are given, by their roles."""
        return {
            role: name for role in sorted(self.model_fields_set) if (name := getattr(self, role))
        }


NO_COLUMNS = Columns()
