"""A step's gradient is that of its whole batch, however the batch is cut up or shared out."""

import gc
import socket
from dataclasses import replace

import pytest
import torch
from accelerate.commands.launch import _validate_launch_command, launch_command_parser
from accelerate.state import AcceleratorState
from accelerate.utils import prepare_multi_gpu_env
from torch.distributed.launcher import LaunchConfig, elastic_launch
from torch.nn.utils import parameters_to_vector
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, TrainerCallback

from harness.tiny_models import ROWS, Watcher, generator_of, in_process, weights_of
from kpcorpus.errors import KpcorpusError
from kpcorpus.train import train
from kpcorpus.train.models.neural.batches import TokenBudget, longest_first
from kpcorpus.train.models.neural.hardware import Hardware, explaining_lack_of_memory
from kpcorpus.train.models.neural.model import join_keyphrases
from kpcorpus.train.models.neural.trainer import Batches, KeyphraseTrainer
from kpcorpus.train.presets import preset_named

SETTINGS = preset_named("bart-e")
CPU = Hardware(torch.device("cpu"), "fp32")


def gradient_of(network):
    return parameters_to_vector(weight.grad for weight in network.parameters())


@pytest.fixture(scope="module")
def large_batch(bart):
    """The loss and gradient that plain transformers gives for all the rows at once."""
    network = AutoModelForSeq2SeqLM.from_pretrained(bart)
    tokenizer = AutoTokenizer.from_pretrained(bart)
    targets = [join_keyphrases(row.keyphrases) for row in ROWS]
    texts = [row.abstract for row in ROWS]
    batch = tokenizer(texts, text_target=targets, padding=True, return_tensors="pt")
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
    loss = network(**batch).loss
    loss.backward()
    return loss.detach(), gradient_of(network)


def with_room_for(rows, generator):
    """Stand in for a small GPU, where memory runs out late in the backward pass."""

    def run_out(_):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    def watch(module, inputs, output):
        sizes.append(len(output))
        if len(output) > rows:
            output.register_hook(run_out) if output.requires_grad else run_out(None)

    sizes = []
    generator.network.model.encoder.layernorm_embedding.register_forward_hook(watch)
    return sizes


@pytest.mark.parametrize("tokens", [1, 120, 10_000])
def test_accumulation_gives_the_gradient_of_the_large_batch(bart, large_batch, tokens, tmp_path):
    generator = generator_of(bart)
    examples = generator.encode(ROWS)
    trainer = KeyphraseTrainer(generator, examples, SETTINGS, CPU, tmp_path)
    trainer.budget.tokens = tokens
    sizes = with_room_for(len(ROWS), generator)
    loss = trainer.training_step(None, {"examples": examples})
    assert max(sizes) == {1: 1, 120: 2, 10_000: 6}[tokens]
    torch.testing.assert_close((loss, gradient_of(generator.network)), large_batch)


def test_running_out_of_memory_in_a_step_leaves_its_gradient_right(bart, large_batch, tmp_path):
    generator = generator_of(bart)
    examples = generator.encode(ROWS)
    trainer = KeyphraseTrainer(generator, examples, SETTINGS, CPU, tmp_path)
    sizes = with_room_for(2, generator)
    loss = trainer.training_step(None, {"examples": examples})
    assert sizes[0] == 6
    torch.testing.assert_close((loss, gradient_of(generator.network)), large_batch)


def test_the_budget_is_fitted_or_refused_before_training(bart, tmp_path):
    generator = generator_of(bart)
    examples = generator.encode(ROWS)
    trainer = KeyphraseTrainer(generator, examples, SETTINGS, CPU, tmp_path)
    with_room_for(3, generator)
    trainer.fit_budget()
    assert len(next(trainer.budget.split(longest_first(examples)))) in (2, 3)
    with_room_for(0, generator)
    with pytest.raises(KpcorpusError, match="too little memory for even one row"):
        trainer.fit_budget()


def test_decoding_backs_off_and_keeps_the_order(bart):
    generator = generator_of(bart, max_target_tokens=8)
    prompts = generator.prompts(ROWS)
    alone = [generator.decode([prompt], beams=2)[0] for prompt in prompts]
    sizes = with_room_for(2, generator)
    assert generator.decode(prompts, beams=2) == alone
    assert sizes[0] == 6


def test_another_error_is_not_taken_for_lack_of_memory():
    with pytest.raises(RuntimeError, match="size"):
        TokenBudget(10).fit(lambda: torch.ones(2) + torch.ones(3))


def test_each_epoch_has_every_row_once_in_a_new_order():
    batches, orders = Batches(range(50), size=8, seed=1), []
    for epoch in range(2):
        batches.set_epoch(epoch)
        orders.append([row for batch in batches for row in batch["examples"]])
    assert orders[0] != orders[1]
    assert sorted(orders[0]) == sorted(orders[1]) == list(range(50))


@pytest.mark.parametrize("words", ["CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED"])
def test_cudas_own_words_for_lack_of_memory_are_known(words):
    with pytest.raises(KpcorpusError, match="too little memory"), explaining_lack_of_memory("go"):
        raise RuntimeError(f"{words} when calling `cublasCreate(handle)`")


def test_mixed_precision_trains_and_saves_fp32_weights(bart, rows_file, tmp_path):
    for precision in ("fp32", "bf16", "fp16"):
        train(
            rows_file,
            model=bart,
            epochs=3,
            max_target_tokens=8,
            precision=precision,
            out=tmp_path / precision,
        )
    for half in (tmp_path / "bf16", tmp_path / "fp16"):
        assert {weight.dtype for weight in weights_of(half).values()} == {torch.float32}
        assert losses_of(half) != losses_of(tmp_path / "fp32")
        assert losses_of(half) == pytest.approx(losses_of(tmp_path / "fp32"), rel=0.01)


def test_fp16_skips_a_step_with_an_overflow_and_unscales_the_next(bart, large_batch, tmp_path):
    generator, steps, calls = generator_of(bart), [], []
    network, half = generator.network, replace(CPU, precision="fp16")
    settings = SETTINGS.overridden(epochs=2, max_gradient_norm=1e9)
    trainer = KeyphraseTrainer(generator, generator.encode(ROWS), settings, half, tmp_path)
    trainer.budget.tokens = 1  # six micro-batches a step
    start = parameters_to_vector(network.parameters())

    def overflow_in_the_second_micro_batch(module, inputs, output):
        calls.append(output.dtype)
        if len(calls) == 2:
            output.register_hook(lambda gradient: gradient * 2**20)

    class Recorder(TrainerCallback):
        def on_optimizer_step(self, *_, **__):
            moved = not parameters_to_vector(network.parameters()).equal(start)
            steps.append((moved, trainer.accelerator.scaler.get_scale(), gradient_of(network)))

    network.lm_head.register_forward_hook(overflow_in_the_second_micro_batch)
    trainer.add_callback(Recorder())
    trainer.train()
    assert calls == [torch.float16] * 12
    assert [step[:2] for step in steps] == [(False, 2**15), (True, 2**15)]
    assert (steps[1][2] - large_batch[1]).norm() < 0.01 * large_batch[1].norm()


def test_training_lets_go_of_its_memory_before_the_test(bart, splits, tmp_path):
    class Counter(Watcher):
        def note(self, message):
            optimizers = sum(type(held) is torch.optim.AdamW for held in gc.get_objects())
            super().note((message.split()[0], optimizers))

    counter = Counter()
    train(
        splits, model=bart, epochs=1, beams=1, max_target_tokens=8, out=tmp_path, progress=counter
    )
    assert dict(counter.notes)["Epoch"] > dict(counter.notes)["Testing"]


def launched(*arguments):
    AcceleratorState._reset_state(reset_partial_state=True)
    return vars(in_process(*arguments))


def test_two_processes_give_the_run_of_one(bart, splits, tmp_path, monkeypatch):
    """They get the environment of `accelerate launch`, but are forked, to import nothing again."""
    # Batches of 5 and 1 rows: the shares are unequal, and then one process has none.
    options = {"model": bart, "epochs": 4, "batch_size": 5, "learning_rate": 0.005, "beams": 2}
    options["max_target_tokens"] = 8
    train(splits, out=tmp_path / "one", **options)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"--multi_gpu --num_processes 2 --main_process_port {port} --main_process_ip 127.0.0.1"
    parsed = launch_command_parser().parse_args([*launch.split(), "-m", "kpcorpus"])
    _validate_launch_command(parsed)
    for name, value in prepare_multi_gpu_env(parsed).items():
        monkeypatch.setenv(name, value)
    two = LaunchConfig(
        1,
        1,
        2,
        run_id="two",
        start_method="fork",
        max_restarts=0,
        local_addr="127.0.0.1",
        rdzv_backend="static",
        rdzv_endpoint=f"127.0.0.1:{port}",
        rdzv_configs={"rank": 0},
    )
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    outputs = elastic_launch(two, launched)("train", splits, "--out", tmp_path / "two", *flags)
    assert "2 × CPU" in outputs[0]["stderr"]
    assert [outputs[rank]["stdout"].count("Signature") for rank in (0, 1)] == [1, 0]
    assert losses_of(tmp_path / "two") == pytest.approx(losses_of(tmp_path / "one"), rel=1e-3)
    one, two = ((tmp_path / run / "predictions-1.jsonl").read_text() for run in ("one", "two"))
    assert one == two


def losses_of(run):
    return [float(line.split(",")[1]) for line in (run / "loss.csv").read_text().split()[1:]]
