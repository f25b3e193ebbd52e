"""The likeliest languages of a sequence, where keeping and changing language have a price."""

from collections.abc import Sequence


def best_path(
    scores: Sequence[Sequence[float]], stay: float, switches: Sequence[float]
) -> tuple[float, list[int]]:
    """The total and the states, by Viterbi's algorithm. `switches[i]` is paid on entering `i`."""
    totals = list(scores[0])
    if len(totals) == 1:
        return sum(row[0] - stay for row in scores) + stay, [0] * len(scores)
    states = range(len(totals))
    origins = []
    for row, switch in zip(scores[1:], switches[1:], strict=True):
        first, second = sorted(states, key=totals.__getitem__, reverse=True)[:2]
        arrivals, origin = [], []
        for state in states:
            other = second if state == first else first
            staying, switching = totals[state] - stay, totals[other] - switch
            stays = staying >= switching
            arrivals.append(row[state] + (staying if stays else switching))
            origin.append(state if stays else other)
        totals = arrivals
        origins.append(origin)
    path = [totals.index(max(totals))]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return max(totals), path[::-1]
