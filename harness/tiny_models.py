"""Tiny random models with the real tokenizer classes, and made-up rows to train them on."""

import io
import re
from contextlib import chdir, redirect_stderr, redirect_stdout
from types import SimpleNamespace

from harness import data_files

ENGLISH = [
    (
        "Tides",
        "Barnacles cling to rocks in the cold surf.",
        ["barnacles", "cold surf", "marine life"],
    ),
    ("Votes", "The senator lost a close election.", ["Romney, Mitt", "election"]),
    (
        "Bread",
        "Wild yeast makes the dough rise slowly in a warm kitchen.",
        ["wild yeast", "baking"],
    ),
    ("Stars", "A pulsar spins.", ["pulsar", "astronomy"]),
]
FRENCH = [
    ("Forêts", "Les érables rougissent en automne.", ["érables", "botanique"]),
    ("Fleuves", "La glace couvre le fleuve en hiver.", ["glace", "Québec, Canada"]),
]


def example(title, abstract, keyphrases, language="en"):
    return data_files.example(abstract, keyphrases, id=title or "0", title=title, language=language)


ROWS = [example(*row) for row in ENGLISH] + [example(*row, "fr") for row in FRENCH]


def write_rows(path, rows):
    columns = ("id", "title", "abstract", "keyphrases", "language")
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = ({name: getattr(row, name) for name in columns} for row in rows)
    return data_files.write_lines(path, lines)


class Watcher:
    """A `progress` that keeps the notes, and calls `act` after the training step `step`."""

    def __init__(self, step=None, act=None):
        self.notes, self.steps = [], []
        self._step, self._act = step, act

    def update(self, task, done, total):
        if task == "Training steps":
            self.steps.append(done)
            if done == self._step:
                self._act()

    def note(self, message):
        self.notes.append(message)


def in_process(name, *arguments):
    """Run a command in this process, which has imported torch already. It raises its errors."""
    import typer.main

    from kpcorpus.cli.app import app

    command = typer.main.get_command(app).commands[name]
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        command.main(list(map(str, arguments)), name, standalone_mode=False)
    return SimpleNamespace(stdout=stdout.getvalue(), stderr=stderr.getvalue())


def weights_of(run):
    from safetensors.torch import load_file

    return load_file(next(run.glob("*model.safetensors")))


def generator_of(checkpoint, **choices):
    from kpcorpus.train.models.neural.loader import kind_of
    from kpcorpus.train.models.registry import MODELS
    from kpcorpus.train.presets import preset_named

    settings = preset_named("bart-e").overridden(**choices)
    return MODELS[kind_of(str(checkpoint))].open(checkpoint, settings)


def tiny_bart(folder, dropout=0.0):
    from transformers import BartConfig, BartForConditionalGeneration, BartTokenizer

    tokenizer = BartTokenizer(vocab=_SPECIAL_IDS, merges=[]).train_new_from_iterator(
        _texts(), 500, show_progress=False
    )
    return _save(BartForConditionalGeneration, BartConfig, tokenizer, folder, dropout)


def tiny_mbart(folder):
    from transformers import MBart50Tokenizer, MBartConfig, MBartForConditionalGeneration

    text = " ".join(_texts())
    pieces = ["▁", *sorted(set(text) - {" "}), *(f"▁{word}" for word in sorted(set(text.split())))]
    pieces = [piece for piece in pieces if len(piece) == 1 or piece[-1].isalpha()]
    pieces += sorted(set("</>_X") - set(text))
    vocabulary = [("<unk>", 0), ("<s>", 0), ("</s>", 0), *((piece, -1) for piece in pieces)]
    tokenizer = MBart50Tokenizer(vocab=vocabulary)
    return _save(MBartForConditionalGeneration, MBartConfig, tokenizer, folder, 0.0)


def tiny_llama(folder):
    """With a chat template, and no token for padding."""
    import torch
    from transformers import GPT2Tokenizer, LlamaConfig, LlamaForCausalLM

    tokenizer = GPT2Tokenizer(vocab={"<|endoftext|>": 0}, merges=[]).train_new_from_iterator(
        [*_texts(), "\nKeyphrases:"], 500, show_progress=False
    )
    tokenizer.chat_template = (
        "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}<|endoftext|>{% endfor %}"
    )
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=256,
        initializer_range=0.2,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    for part in (LlamaForCausalLM(config), tokenizer):
        part.save_pretrained(folder)
    return folder


def tiny_bert(folder):
    """It has no head, and lower-cases its input."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted(set(re.findall(r"\w+|\S", " ".join(_texts()).lower())) - {"barnacles"})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "barna", "##cles", *words]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = BertConfig(vocab_size=len(pieces), hidden_size=32, max_position_embeddings=32, **sizes)
    torch.manual_seed(0)
    for part in (BertModel(config), BertTokenizer(vocab=vocabulary, strip_accents=False)):
        part.save_pretrained(folder)
    return folder


def card_function(run):
    """The function `keyphrases` that the run's card defines, without kpcorpus."""
    [code] = re.findall(r"(?s)```python\n(.*?)```", (run / "README.md").read_text("utf-8"))
    assert "kpcorpus" not in code
    with chdir(run):
        exec(code, names := {})
    return names["keyphrases"]


_SPECIAL_IDS = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3, "<mask>": 4}


def _texts():
    return [f"{row.title} {row.abstract} {' , '.join(row.keyphrases)}" for row in ROWS]


def _save(model_class, config_class, tokenizer, folder, dropout):
    import torch

    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
    config = config_class(
        vocab_size=len(tokenizer),
        d_model=48,
        max_position_embeddings=64,
        dropout=dropout,
        init_std=0.1,
        decoder_start_token_id=tokenizer.eos_token_id,
        **{f"{side}_{name}": sizes[name] for side in ("encoder", "decoder") for name in sizes},
    )
    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
