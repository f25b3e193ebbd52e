import os
from pathlib import Path

import pytest
from hypothesis import settings

from harness.hub import hub  # noqa: F401
from harness.small_corpus import built_corpus, small_corpus  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """Other people's pages and benchmarks, which are not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("KPCORPUS_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no real data in {folder}; set KPCORPUS_TEST_DATA")
    return folder
