"""Margin sampling with diverse angles (Brinker 2003)."""

import numpy as np

from farsighted.errors import InputError
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.selection.near_boundary import SHORTLIST, NearBoundary


class AngleDiversity:
    """Repeatedly take the item that fits with the least ``lam |f| + (1 - lam) max |cosine|``.

    The cosines are to the items already taken, in the kernel's space.

    Parameters
    ----------
    lam : float, default=0.5
        From 0, diversity alone, to 1, the myopic order.
    shortlist : int, default=2000
        How many items nearest a boundary are weighed.
    """

    model = "svm"

    def __init__(self, lam: float = 0.5, shortlist: int = SHORTLIST) -> None:
        if not 0 <= lam <= 1:
            raise InputError(f"lam must be from 0 to 1, not {lam}")
        self.lam = lam
        self.shortlist = shortlist

    def select(self, request: Request) -> Picks:
        near = NearBoundary.of(request, request.pool.kernel, self.shortlist)
        size, costs = len(near.rows), request.costs[near.rows]
        lengths = np.sqrt(near.gram.diagonal().clip(min=1e-150))
        cosines = np.abs(near.gram[:, :size]) / np.outer(lengths, lengths[:size])
        likeness = cosines[size:].max(axis=0, initial=0)
        picks, spent, free = [], 0.0, np.ones(size, dtype=bool)
        while (fits := free & (spent + costs <= request.budget)).any():
            scores = self.lam * near.distances + (1 - self.lam) * likeness
            pick = int(np.argmin(np.where(fits, scores, np.inf)))
            picks.append(pick)
            free[pick] = False
            spent += costs[pick]
            likeness = np.maximum(likeness, cosines[pick])
        ranked = np.append(near.rows[picks], near.others)
        return Picks(take_affordable(ranked, request.costs, request.budget))
