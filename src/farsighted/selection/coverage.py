"""Greedy facility location, and kernel herding, which is no more than that."""

import heapq
import time

import numpy as np
from numba import njit

from farsighted.models.compiled import announce_compiling
from farsighted.pool.pool import chunks
from farsighted.selection.contract import Picks, Request, take_affordable

_TRIAL_ITEMS = 256


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _gain(kernel: np.ndarray, weights: np.ndarray, covered: np.ndarray) -> float:
    gain = np.float32(0)
    for target in range(len(weights)):
        excess = kernel[target] - covered[target]
        gain += weights[target] * (excess if excess > 0 else np.float32(0))
    return float(gain)


@njit(cache=True, nogil=True)
def greedy_cover(
    kernel: np.ndarray,
    weights: np.ndarray,
    covered: np.ndarray,
    factors: np.ndarray,
    own: np.ndarray,
    overlap: np.ndarray,
    costs: np.ndarray,
    budget: float,
    most: int,
) -> list[int]:
    """Repeatedly pick the affordable candidate i with the greatest

    ``factors[i] * sum_j weights[j] * max(0, kernel[i, j] - covered[j]) + own[i] * (1 - o)``,

    where o is its greatest ``overlap`` with a pick; up to ``most`` times, raising ``covered`` in
    place. Gains only shrink, so only the head of the queue is worked out again (Minoux 1978).
    """
    queue = [(-np.inf, i) for i in range(len(costs))]
    overlaps = np.zeros(len(costs), dtype=np.float32)
    picks: list[int] = []
    spent = 0.0
    while queue and len(picks) < most:
        i = heapq.heappop(queue)[1]
        if spent + costs[i] > budget:
            continue
        gain = factors[i] * _gain(kernel[i], weights, covered) + own[i] * (1 - overlaps[i])
        if queue and -gain > queue[0][0]:
            heapq.heappush(queue, (-gain, i))
            continue
        picks.append(i)
        spent += costs[i]
        for target in range(len(covered)):
            covered[target] = max(covered[target], kernel[i, target])
        for other in range(overlap.shape[1]):
            overlaps[other] = max(overlaps[other], overlap[i, other])
    return picks


class Herding:
    """Take the items that best stand for the rest, ignoring labels and costs.

    This is MaxHerding (Bae, Noh and Sutherland 2024).

    Parameters
    ----------
    sample_size : int
        In a larger pool, each round works on a random sample of this many items. Under
        ``search_seconds`` the sample is as large as the time allows.
    """

    def __init__(self, sample_size: int = 6000) -> None:
        self.sample_size = sample_size

    def select(self, request: Request) -> Picks:
        announce_compiling()
        pool, rows = request.pool, request.sample(self._size_in_time(request))
        items = pool.take(rows)
        known = np.concatenate([request.labels.rows, request.pending])
        covered = np.zeros(len(rows), dtype=np.float32)
        for run in chunks(len(known)):
            np.maximum(covered, pool.kernel(pool.take(known[run]), items).max(axis=0), out=covered)
        gram = np.ascontiguousarray(pool.kernel(items, items), dtype=np.float32)
        ones, no_overlap = np.ones(len(rows)), np.empty((len(rows), 0), dtype=np.float32)
        picks = greedy_cover(
            gram, np.ones_like(covered), covered, ones, 0 * ones, no_overlap,
            request.costs[rows], request.budget, len(rows),
        )  # fmt: skip
        # A budget can outlast the sample.
        others = request.rng.permutation(np.setdiff1d(request.candidates, rows, assume_unique=True))
        return Picks(take_affordable(np.append(rows[picks], others), request.costs, request.budget))

    def _size_in_time(self, request: Request) -> int:
        if request.search_seconds is None:
            return self.sample_size
        kernel, trial = request.pool.kernel, request.pool.take(request.sample(_TRIAL_ITEMS))
        began = time.perf_counter()
        kernel(trial, trial)
        # Time grows as the square, and the greedy loop takes as long again as the kernel.
        growth = (request.search_seconds / (2 * (time.perf_counter() - began) + 1e-6)) ** 0.5
        return int(min(self.sample_size, len(trial) * max(1, growth)))
