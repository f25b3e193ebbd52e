"""transformers' trainer, with each batch accumulated over micro-batches that fit the memory.

The trainer's own accumulation has a fixed number of rows in a micro-batch, and its
`auto_find_batch_size` shrinks the effective batch. Here a step is always one whole batch,
so neither the gradient nor the place of a checkpoint depends on the machine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from transformers import PrinterCallback, Trainer, TrainerState, TrainingArguments

from kpcorpus.train.models.neural.batches import Encoded, TokenBudget, longest_first
from kpcorpus.train.models.neural.hardware import Hardware

if TYPE_CHECKING:
    from kpcorpus.train.models.neural.model import NeuralModel
    from kpcorpus.train.presets import Settings

Batch = dict[str, list[Encoded]]


class Batches:
    """An epoch's batches, in an order that depends only on the seed and the epoch."""

    def __init__(self, examples: Sequence[Encoded], size: int, seed: int, skip: int = 0) -> None:
        self._examples = examples
        self._size = size
        self._seed = seed
        self._starts = range(0, len(examples), size)[skip:]
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Batch]:
        order = np.random.default_rng([self._seed, self._epoch]).permutation(len(self._examples))
        for start in self._starts:
            yield {"examples": [self._examples[i] for i in order[start : start + self._size]]}


class KeyphraseTrainer(Trainer):
    """Trains a `NeuralModel` on encoded examples, with one whole batch in each step."""

    def __init__(
        self,
        model: NeuralModel,
        examples: Sequence[Encoded],
        settings: Settings,
        hardware: Hardware,
        folder: Path,
        validate: Callable[[TrainerState], dict[str, float]] = lambda state: {},
    ) -> None:
        super().__init__(model.network, _arguments(settings, hardware, folder))
        self.remove_callback(PrinterCallback)
        if hardware.precision == "fp16" and hardware.device.type == "cpu":
            self.accelerator.native_amp = True  # accelerate would silently train in fp32
            self.accelerator.scaler = torch.GradScaler("cpu")
        self.budget = TokenBudget.for_training(model, hardware)
        self._neural = model
        self._examples = examples
        self._batch_size = settings.batch_size
        self._validate = validate

    def fit_budget(self) -> None:
        """Lower the tokens per micro-batch until the heaviest fit in memory beside Adam's state."""
        by_source = longest_first(self._examples)[: self._batch_size]
        by_target = sorted(self._examples, key=lambda example: -len(example.target))

        def rehearse() -> None:
            weights = [each for each in self._neural.network.parameters() if each.requires_grad]
            moments = [torch.empty_like(weight) for weight in weights for _ in range(2)]
            for heaviest in (by_source, by_target[: self._batch_size]):
                self._backward(next(self.budget.split(heaviest)), 1)
            moments.clear()

        self.budget.fit(rehearse)
        self._neural.network.zero_grad()

    def get_train_dataloader(self) -> Any:
        return Batches(self._examples, self._batch_size, self.args.seed)

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        return Batches(self._examples, self._batch_size, self.args.seed, skip=num_batches)

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        """Leave the gradient of the batch's mean loss per target token, and return that loss."""
        batch = longest_first(inputs["examples"])
        tokens = sum(len(example.target) for example in batch)
        share = batch[self.args.process_index :: self.args.world_size]

        def accumulate() -> torch.Tensor:
            self._neural.network.zero_grad()  # a failed attempt leaves part of a gradient
            losses = (self._backward(part, tokens) for part in self.budget.split(share))
            return sum(losses, torch.zeros((), device=self.args.device))

        loss = self.budget.fit(accumulate)
        if self.args.world_size > 1:
            self._sum_over_processes(loss)
        return loss

    def evaluate(self, *_: Any, **__: Any) -> dict[str, float]:
        metrics = self._validate(self.state)
        self.control.should_evaluate = False
        self.log(dict(metrics))
        return metrics

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        if self.args.should_save:
            self._neural.save(Path(output_dir or str(self.args.output_dir)))

    def _backward(self, micro_batch: list[Encoded], tokens: int) -> torch.Tensor:
        self._neural.network.train()
        with self.accelerator.autocast():
            loss = self._neural.loss(micro_batch) / tokens
        self.accelerator.backward(loss)
        return loss.detach()

    def _sum_over_processes(self, loss: torch.Tensor) -> None:
        # Summing during the backward pass, as DDP does, would hang when one process backs off.
        torch.distributed.all_reduce(loss)
        for weight in self._neural.network.parameters():
            if weight.requires_grad:
                if weight.grad is None:
                    weight.grad = torch.zeros_like(weight)
                torch.distributed.all_reduce(weight.grad)


def _arguments(settings: Settings, hardware: Hardware, folder: Path) -> TrainingArguments:
    arguments = TrainingArguments(
        output_dir=str(folder),
        num_train_epochs=settings.epochs,
        learning_rate=settings.learning_rate,
        warmup_steps=settings.warmup,
        max_grad_norm=settings.max_gradient_norm,
        optim="adamw_torch_fused",
        seed=settings.seed,
        use_cpu=hardware.device.type == "cpu",
        fp16=hardware.precision == "fp16",
        bf16=hardware.precision == "bf16",
        use_cache=True,  # the trainer copies this into the saved model, which needs it to decode
        save_strategy="no",  # `Checkpoints` says when to validate and save
        logging_steps=1,
        logging_nan_inf_filter=False,
        log_level="error",
        log_level_replica="error",
        disable_tqdm=True,
        report_to="none",
    )
    if hardware.precision == "fp32":  # else accelerate's own configuration would choose
        arguments.mixed_precision = "no"
    return arguments
