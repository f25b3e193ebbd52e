"""Fine-tuning on a GPU: the fit in 24 GB, fp16, and speed beside the paper's: make gpu-check

The models have their full size and random weights, so nothing is downloaded. It runs from a
checkout that is not installed, with only torch, transformers and accelerate. `--small` runs the
same code on toy models, for a machine without a GPU. It exits with 1 if a check fails.
"""

import argparse
import sys
from types import SimpleNamespace

import torch
import transformers

from harness.fine_tuning import GPU_BYTES, MODELS, Card, check


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="toy models and batches of 2")
    parser.add_argument("--steps", type=int, default=6, help="optimiser steps to time")
    options = parser.parse_args()
    if torch.cuda.device_count() > 1:
        parser.error("choose one GPU with CUDA_VISIBLE_DEVICES")
    if torch.cuda.is_available():
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(min(1.0, GPU_BYTES / total))
    elif not options.small:
        parser.error("the full-size models need an NVIDIA GPU; --small runs without one")
    transformers.logging.set_verbosity_error()
    print(Card.find(SimpleNamespace(precision="fp16")).name, "toy size" * options.small)
    failed = [name for name in MODELS if not check(name, options.steps, options.small, print)]
    sys.exit(f"Below the aims: {', '.join(failed)}" if failed else None)


if __name__ == "__main__":
    main()
