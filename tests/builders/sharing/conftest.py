import pytest

from kpcorpus.builders.sharing import hub


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(hub, "RETRY_SECONDS", (0,) * len(hub.RETRY_SECONDS))
