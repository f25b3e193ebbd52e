"""The likeliest languages of a sequence, where changing language has a price."""

from collections.abc import Sequence


def best_path(
    scores: Sequence[Sequence[float]], moves: Sequence[Sequence[float]]
) -> tuple[float, list[int]]:
    """Viterbi's algorithm. `moves[b][a]` is added wherever state `b` follows state `a`."""
    totals = list(scores[0])
    origins = []
    for row in scores[1:]:
        arrivals = [
            [total + move for total, move in zip(totals, into, strict=True)] for into in moves
        ]
        best = list(map(max, arrivals))
        origins.append(list(map(list.index, arrivals, best)))
        totals = [arrival + score for arrival, score in zip(best, row, strict=True)]
    path = [totals.index(max(totals))]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return max(totals), path[::-1]


def uniform_moves(states: int, stay: float, switch: float) -> list[list[float]]:
    return [[stay if a == b else switch for a in range(states)] for b in range(states)]
