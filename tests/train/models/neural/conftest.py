import gc

import pytest

from harness import tiny_models


@pytest.fixture(scope="package", autouse=True)
def _one_thread():
    """Tiny models gain nothing from threads, which only fight the other test processes."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="package", autouse=True)
def _quick_collections():
    """Every training collects garbage, which would walk all of torch and transformers each time."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="session")
def bart(tmp_path_factory):
    return tiny_models.tiny_bart(tmp_path_factory.mktemp("bart"))


@pytest.fixture(scope="session")
def bart_with_dropout(tmp_path_factory):
    return tiny_models.tiny_bart(tmp_path_factory.mktemp("bart-with-dropout"), dropout=0.1)


@pytest.fixture(scope="session")
def mbart(tmp_path_factory):
    return tiny_models.tiny_mbart(tmp_path_factory.mktemp("mbart"))


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    return tiny_models.tiny_llama(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="session")
def rows_file(tmp_path_factory):
    return tiny_models.write_rows(tmp_path_factory.mktemp("rows") / "rows.jsonl", tiny_models.ROWS)


@pytest.fixture(scope="session")
def splits(tmp_path_factory):
    """A dataset whose three splits have the same rows."""
    folder = tmp_path_factory.mktemp("splits")
    for split in ("train", "validation", "test"):
        tiny_models.write_rows(folder / f"{split}.jsonl", tiny_models.ROWS)
    return folder
