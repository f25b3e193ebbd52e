"""Writing DATA in the formats of the field's other tools."""

from kpcorpus.builders.exporting.job import ExportedFile, ExportResult, export

__all__ = ["ExportResult", "ExportedFile", "export"]
