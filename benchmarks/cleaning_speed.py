"""How the `theses` cleaner's time grows with awkward input: python -m benchmarks.cleaning_speed"""

import sys
import time

from harness.awkward_text import PIECES, clean_repeated

SHORT, LONG = 20_000, 160_000  # characters in each field
MAX_GROWTH = 2 * LONG / SHORT  # quadratic time would grow four times as much
_MIN_SECONDS = 0.005  # less than this is noise


def seconds(piece: str, characters: int) -> float:
    start = time.process_time()
    clean_repeated(piece, characters)
    return max(time.process_time() - start, _MIN_SECONDS)


def main() -> None:
    for piece in PIECES:
        clean_repeated(piece, 1_000)  # load the models first
    times = {piece: (seconds(piece, SHORT), seconds(piece, LONG)) for piece in PIECES}
    growths = {piece: long / short for piece, (short, long) in times.items()}
    print(f"{len(PIECES)} kinds of field, {LONG // SHORT} times as long. The steepest:")
    for piece in sorted(growths, key=growths.__getitem__, reverse=True)[:5]:
        print(f"  {piece[:20]!a:<26} {growths[piece]:.1f} times the time, {times[piece][1]:.2f} s")
    sys.exit(max(growths.values()) > MAX_GROWTH)


if __name__ == "__main__":
    main()
