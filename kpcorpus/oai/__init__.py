"""Reading OAI-PMH replies, which the harvester and the build must do in the same way."""
