"""Greedy kernel coverage, as in MaxHerding (Bae, Noh and Sutherland 2024)."""

import numpy as np

from farsighted.models.pool import chunks
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.selection.greedy_cover import greedy_cover


class Herding:
    """Take the items that best stand for the rest, ignoring labels and costs.

    Parameters
    ----------
    sample_size : int
        In a larger pool, each round works on a random sample of this many items.
    """

    def __init__(self, sample_size: int = 6000) -> None:
        self.sample_size = sample_size

    def select(self, request: Request) -> Picks:
        pool, rows = request.pool, request.sample(self.sample_size)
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
