"""`kpcorpus --help` beside a bare interpreter: python -m benchmarks.start_up"""

import statistics
import subprocess
import sys
import time

ROUNDS = 15


def median_seconds(*arguments: str) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    bare, ours = median_seconds("-c", "pass"), median_seconds("-m", "kpcorpus", "--help")
    print(f"python -c pass: {bare:.3f} s; kpcorpus --help: {ours:.3f} s; {ours - bare:.3f} s more")


if __name__ == "__main__":
    main()
