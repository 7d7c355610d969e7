"""Greedy kernel coverage, as in MaxHerding (Bae, Noh and Sutherland 2024)."""

import time

import numpy as np

from farsighted.models.compiling import announce_compiling
from farsighted.pool.pool import chunks
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.selection.greedy_cover import greedy_cover

_TRIAL_ITEMS = 256


class Herding:
    """Take the items that best stand for the rest, ignoring labels and costs.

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
        likeness = np.ascontiguousarray(pool.kernel(items, items), dtype=np.float32)
        weights, appeal = np.ones_like(covered), np.ones(len(rows))
        picks = greedy_cover(
            likeness, weights, covered, appeal, request.costs[rows], request.budget, len(rows)
        )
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
