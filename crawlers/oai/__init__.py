"""The source `oai`: harvesting a repository by OAI-PMH, and asking one what it offers."""
