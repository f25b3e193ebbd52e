import pytest

from kpcorpus.builders.publishing import commits


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(commits, "RETRY_SECONDS", (0,) * len(commits.RETRY_SECONDS))
