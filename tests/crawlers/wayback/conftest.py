import pytest

from kpcorpus.crawlers.wayback import archive


@pytest.fixture(autouse=True)
def quick_archive(monkeypatch):
    monkeypatch.setattr(archive, "CDX_SECONDS", 0)
    monkeypatch.setattr(archive, "REST_SECONDS", 0.01)
