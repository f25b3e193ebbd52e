"""The device that a model runs on, its precision and its memory."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import psutil
import torch
from accelerate import PartialState
from accelerate.utils.memory import should_reduce_batch_size

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger

if TYPE_CHECKING:
    from kpcorpus.config.model_options import Precision
    from kpcorpus.train.presets import Settings

# Weights, gradients and Adam's two moments, all in fp32 also under mixed precision.
_TRAINING_BYTES_PER_WEIGHT = 16
_HALF_COPY_BYTES = 2  # that autocast makes of a weight
_USABLE_MEMORY = 0.85  # the rest is for the allocator's gaps and the kernels' own buffers
# CUDA and cuBLAS raise errors of no type of their own where they, not torch, lack memory.
_OUT_OF_MEMORY = ("CUDA error: out of memory", "CUBLAS_STATUS_ALLOC_FAILED")
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_SHARDING_SWITCHES = ("ACCELERATE_USE_FSDP", "ACCELERATE_USE_DEEPSPEED")

_log = get_logger(__name__)


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision
    rank: int = 0  # of this process, among those of `accelerate launch`
    processes: int = 1

    @classmethod
    def find(cls, settings: Settings) -> Self:
        """Find the best device, and this process's place among the others."""
        if any(os.environ.get(name, "").lower() == "true" for name in _SHARDING_SWITCHES):
            raise UsageError("FSDP and DeepSpeed are not supported. Launch with --multi_gpu.")
        gpu = torch.accelerator.current_accelerator(check_available=True)
        state = PartialState(cpu=gpu is None or os.environ.get("ACCELERATE_USE_CPU") == "true")
        precision = choose_precision(settings, state.device)
        _log.info("Using %s in %s (accelerator found: %s)", state.device, precision, gpu)
        return cls(state.device, precision, state.process_index, state.num_processes)

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    @property
    def name(self) -> str:
        is_cuda = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if is_cuda else self.device.type.upper()
        return name if self.processes == 1 else f"{self.processes} × {name}"

    @property
    def efficient_tokens(self) -> int:
        """The size past which a transformer's micro-batch gains more padding than speed."""
        return {"cpu": 1024, "mps": 2048}.get(self.device.type, 8192)

    def autocast(self) -> AbstractContextManager[object]:
        half = torch.float16 if self.precision == "fp16" else torch.bfloat16
        return torch.autocast(self.device.type, half, enabled=self.precision != "fp32")

    def wait_for_others(self) -> None:
        if self.processes > 1:
            PartialState().wait_for_everyone()

    def check_room_to_train(self, network: torch.nn.Module) -> None:
        """Refuse too large a network at once: the system would kill the process without a word."""
        weights = sum(weight.numel() for weight in network.parameters())
        needed = _training_bytes(network)
        if needed > (memory := self.memory()):
            raise KpcorpusError(
                f"There is too little memory: training {weights / 1e6:,.0f} million weights takes "
                f"over {needed / 2**30:.1f} GB, and the {self.name} has {memory / 2**30:.1f} GB "
                "to give. Free some, or choose a smaller model."
            )

    def spare_memory(self, network: torch.nn.Module) -> int:
        """Count the bytes that are left for a micro-batch while `network` is trained."""
        copies = _HALF_COPY_BYTES * sum(weight.numel() for weight in network.parameters())
        return int(_USABLE_MEMORY * self.memory()) - _training_bytes(network) - copies

    def memory(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.mem_get_info(self.device)[0] + torch.cuda.memory_reserved(self.device)
        memory: int = psutil.virtual_memory().available + psutil.Process().memory_info().rss
        limit = _CONTAINER_LIMIT.read_text("ascii").strip() if _CONTAINER_LIMIT.exists() else ""
        return min(memory, int(limit)) if limit.isdigit() else memory


def _training_bytes(network: torch.nn.Module) -> int:
    return sum(
        each.numel() * (_TRAINING_BYTES_PER_WEIGHT if each.requires_grad else each.itemsize)
        for each in network.parameters()
    )


def choose_precision(settings: Settings, device: torch.device) -> Precision:
    """Take the user's precision, else the preset's on an NVIDIA GPU that has it, else fp32."""
    is_cuda = device.type == "cuda"
    wanted = settings.precision or (settings.gpu_precision if is_cuda else "fp32")
    lacking = (
        wanted == "bf16" and is_cuda and not torch.cuda.is_bf16_supported(including_emulation=False)
    )
    if lacking and settings.precision:
        raise UsageError(f"This {device.type.upper()} has no {wanted}. Leave out --precision.")
    return "fp32" if lacking else wanted


def is_out_of_memory(error: Exception) -> bool:
    typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
    named = any(sign in str(error) for sign in _OUT_OF_MEMORY)
    return typed or named or should_reduce_batch_size(error)


@contextmanager
def explaining_lack_of_memory(job: str) -> Iterator[None]:
    """Turn a lack of memory into a clear error, where no smaller micro-batch would help."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise KpcorpusError(
            f"There is too little memory to {job}. Free some, or choose a smaller model."
        ) from None
