"""A script stands in for the driver's own tool, since the tests run without a GPU."""

import pytest
import torch

from harness.data_files import Notes
from kpcorpus.train.models.torch_setup import note_slowness


@pytest.mark.parametrize(
    ("cuda", "tool", "visible", "expected"),
    [
        ("13.0", "echo RTX 3090, 550.54", None, "driver 580 or later, and yours is 550. Upgrade"),
        (None, "echo RTX 3090, 550.54", "0", "built without CUDA. Install"),
        ("12.8", "echo RTX 3090, 550.54", None, "CUDA does not start"),
        ("13.0", "echo RTX 3090, 550.54", "", None),
        ("13.0", "echo No devices were found; exit 6", None, None),
        ("13.0", None, None, None),
    ],
)
def test_the_cause_and_remedy_are_named(tmp_path, monkeypatch, cuda, tool, visible, expected):
    if tool:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{tool}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    notes = Notes()
    note_slowness(notes)
    assert [expected in note and "(RTX 3090)" in note for note in notes] == [True] * bool(expected)


@pytest.mark.parametrize(
    ("precision", "features", "is_emulated"),
    [
        ("bf16", {"avx2": True, "avx512_bf16": False, "amx_bf16": False}, True),
        ("bf16", {"avx512_bf16": False, "amx_bf16": True}, False),
        ("fp16", {"avx512_bf16": True, "f16c": True, "avx512_fp16": False}, True),
        ("fp16", {"neon": True, "fp16_arith": True}, False),
        ("fp32", {"avx2": True}, False),
    ],
)
def test_a_precision_that_the_cpu_lacks_is_named(monkeypatch, precision, features, is_emulated):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    notes = Notes()
    note_slowness(notes, precision)
    assert [f"only emulates {precision}" in note for note in notes] == [True] * is_emulated
