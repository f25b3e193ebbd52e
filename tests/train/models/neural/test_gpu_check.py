"""The two benchmarks of fine-tuning, as far as they run without a GPU."""

import runpy
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from torch._subclasses import FakeTensorMode
from transformers import MBartConfig

from harness import fine_tuning, peak_memory
from kpcorpus.train.models.neural.batches import Footprint, TokenBudget
from kpcorpus.train.models.neural.hardware import Hardware

WEIGHTS = torch.empty(611_000_000, device="meta", requires_grad=True)


def test_gpu_check_runs_without_kpcorpus_or_its_other_dependencies(monkeypatch):
    lines = []
    for name in [name for name in sys.modules if name.partition(".")[0] == "kpcorpus"]:
        monkeypatch.delitem(sys.modules, name)
    for name in (
        "pydantic",
        "msgspec",
        "pyarrow",
        "snowballstemmer",
        "matplotlib",
        "yarl",
        "jinja2",
    ):
        monkeypatch.setitem(sys.modules, name, None)
    try:
        module = runpy.run_path(fine_tuning.__file__)
        assert module["check"]("mbart-50", steps=1, small=True, say=lines.append)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "kpcorpus"]:
            del sys.modules[name]
    assert "peak memory unmeasured" in lines[0]


@pytest.mark.parametrize("shape", [(1024, 8), (24, 256)])
def test_the_budget_plans_for_what_fake_tensors_count(monkeypatch, shape):
    monkeypatch.setitem(fine_tuning.FULL_SIZE, "layers", 2)  # all twelve take half a minute
    with FakeTensorMode(allow_non_fake_inputs=True):
        model = replace(fine_tuning.MODELS["bart-large"], million_weights=112)
        network = fine_tuning.random_network(model)
        [((rows, source, target), peak)] = peak_memory.peaks(network, [shape]).items()
    footprint = Footprint.of(network.config)
    activations = rows * (source * footprint.source + target * footprint.target)
    planned = 18 * network.num_parameters() + activations
    assert 0.8 * planned < peak < planned / 0.85  # the share of a card that is planned for


@pytest.mark.parametrize(("gigabytes", "rows"), [(23, (7, 3)), (15, (3, 1))])
def test_long_targets_and_a_smaller_card_get_smaller_micro_batches(monkeypatch, gigabytes, rows):
    monkeypatch.setattr(Hardware, "memory", lambda self: gigabytes * 2**30)
    generator = fine_tuning.RandomSeq2Seq(
        SimpleNamespace(config=MBartConfig(vocab_size=250_054), parameters=lambda: [WEIGHTS])
    )
    budget = TokenBudget.for_training(generator, Hardware(torch.device("cuda"), "fp16"))
    batches = (fine_tuning.random_examples([(1024, target)] * 9) for target in (8, 256))
    assert tuple(len(next(budget.split(batch))) for batch in batches) == rows
