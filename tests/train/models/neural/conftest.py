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


@pytest.fixture(autouse=True)
def _no_plot(monkeypatch):
    """Drawing it takes as long as a tiny training. The runs that a module shares still have it."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_: None)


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
def bert(tmp_path_factory):
    return tiny_models.tiny_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def t5(tmp_path_factory):
    """It knows two words."""
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer, set_seed

    pieces = ["<pad>", "</s>", "<unk>", "▁", ",", "▁ice", "▁surf"]
    tokenizer = T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, dropout_rate=0, **sizes)
    folder = tmp_path_factory.mktemp("t5")
    set_seed(0)
    for part in (T5ForConditionalGeneration(config), tokenizer):
        part.save_pretrained(folder)
    return folder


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
