"""The compiled greedy loop behind every coverage strategy."""

import heapq

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _gain(likeness: np.ndarray, weights: np.ndarray, covered: np.ndarray) -> float:
    gain = np.float32(0)
    for target in range(len(weights)):
        excess = likeness[target] - covered[target]
        gain += weights[target] * (excess if excess > 0 else np.float32(0))
    return float(gain)


@njit(cache=True, nogil=True)
def greedy_cover(
    likeness: np.ndarray,
    weights: np.ndarray,
    covered: np.ndarray,
    appeal: np.ndarray,
    costs: np.ndarray,
    budget: float,
    most: int,
) -> list[int]:
    """Repeatedly pick the affordable candidate i with the greatest

    ``appeal[i] * sum_j weights[j] * max(0, likeness[i, j] - covered[j])``,

    up to ``most`` times, raising ``covered`` in place. Gains only shrink, so a stale gain is an
    upper bound, and only the head of the queue needs working out again.
    """
    queue = [(-appeal[i] * _gain(likeness[i], weights, covered), i) for i in range(len(costs))]
    heapq.heapify(queue)
    picks: list[int] = []
    spent = 0.0
    while queue and len(picks) < most:
        i = heapq.heappop(queue)[1]
        if spent + costs[i] > budget:
            continue
        entry = (-appeal[i] * _gain(likeness[i], weights, covered), i)
        if queue and entry[0] > queue[0][0]:
            heapq.heappush(queue, entry)
            continue
        picks.append(i)
        spent += costs[i]
        for target in range(len(covered)):
            covered[target] = max(covered[target], likeness[i, target])
    return picks
