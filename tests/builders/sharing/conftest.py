import pytest

from kpcorpus.builders.sharing import uploads


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(uploads, "RETRY_SECONDS", (0,) * len(uploads.RETRY_SECONDS))
