"""The peak memory of a training step, counted with fake tensors: python -m benchmarks.peak_memory

Fake tensors have a shape and a type but no data, so full-size models need no GPU. Each storage is
counted from the operation that makes it until it is freed. The gradients of earlier micro-batches
and Adam's two moments are held throughout. What CUDA itself takes is not counted.
"""

from torch._subclasses import FakeTensorMode

from harness.fine_tuning import GB, MODELS, random_network
from harness.peak_memory import peaks


def main() -> None:
    print(f"{'Model':12}{'Rows':>6}{'Source':>8}{'Target':>8}{'Peak GB':>9}")
    for name, model in MODELS.items():
        with FakeTensorMode(allow_non_fake_inputs=True):
            for (rows, source, target), peak in peaks(random_network(model)).items():
                print(f"{name:12}{rows:6}{source:8}{target:8}{peak / GB:9.1f}")


if __name__ == "__main__":
    main()
