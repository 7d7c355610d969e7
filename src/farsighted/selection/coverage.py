"""The default strategy: cover what is in doubt, per unit of cost."""

import numpy as np

from farsighted.models.interface import doubts, margins
from farsighted.selection.contract import Picks, Request
from farsighted.selection.greedy_cover import greedy_cover


class Farsighted:
    def select(self, request: Request) -> Picks:
        pool, rows = request.pool, request.sample(3000)
        items, costs = pool.take(rows), request.costs[rows]
        known = np.concatenate([request.labels.rows, request.pending])
        doubt = np.ones(len(rows), dtype=np.float32)
        covered = np.zeros_like(doubt)
        if request.classifier is not None:
            doubt[:] = doubts(margins(request.classifier.scores(items), request.labels.multilabel))
        if known.size:
            covered[:] = pool.kernel(pool.take(known), items).max(axis=0) ** 2
        likeness = (pool.kernel(items, items) ** 2).astype(np.float32)
        picks = greedy_cover(likeness, doubt, covered, doubt / costs, costs, request.budget)
        return Picks(rows[picks])
