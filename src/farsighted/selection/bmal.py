"""Batch-mode active learning with batches of a fixed size (Hoi, Jin, Zhu and Lyu 2009)."""

from abc import ABC, abstractmethod

import numpy as np

from farsighted.errors import InputError
from farsighted.models.svm import deformed_kernel
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.selection.near_boundary import SHORTLIST, NearBoundary

_TOLERANCE = 1e-7
_MAX_STEPS_AN_ITEM = 50


class _BMAL(ABC):
    """Choose ``budget / mean cost`` items, blind to their costs, and trim them to the budget.

    The batch minimises ``q'|f| + (lam / 2) q'Kq`` over indicators ``q``.

    Parameters
    ----------
    lam : float, default=1.0
        The weight on redundancy; 0 gives the items nearest a boundary.
    deform : bool, default=True
        Whether K, and the preferred SVM, use the graph-deformed kernel.
    shortlist : int, default=2000
        How many items nearest a boundary are weighed.
    """

    def __init__(self, lam: float = 1.0, deform: bool = True, shortlist: int = SHORTLIST) -> None:
        if not 0 <= lam < np.inf:
            raise InputError(f"lam must be a finite number from 0, not {lam}")
        self.lam = lam
        self.deform = deform
        self.shortlist = shortlist

    @property
    def model(self) -> str:
        return "deformed-svm" if self.deform else "svm"

    def select(self, request: Request) -> Picks:
        kernel = request.pool.keep(deformed_kernel) if self.deform else request.pool.kernel
        near = NearBoundary.of(request, kernel, self.shortlist)
        size = len(near.rows)
        wanted = max(1, round(request.budget / request.costs.mean()))
        redundancy = self.lam * near.gram[:, :size]
        # Pending rows are indicators already fixed at one.
        linear = near.distances + redundancy[size:].sum(axis=0)
        picks = self._choose(linear, redundancy[:size], min(wanted, size))
        ranked = np.append(near.rows[picks], near.others)[:wanted]
        return Picks(take_affordable(ranked, request.costs, request.budget))

    @abstractmethod
    def _choose(self, linear: np.ndarray, quadratic: np.ndarray, count: int) -> np.ndarray:
        """``count`` places, best first."""


class BMALQP(_BMAL):
    """BMAL by relaxing the indicators to [0, 1] and keeping the largest."""

    def _choose(self, linear: np.ndarray, quadratic: np.ndarray, count: int) -> np.ndarray:
        return np.argsort(-solve_relaxation(linear, quadratic, count), kind="stable")[:count]


class BMALGreedy(_BMAL):
    """BMAL by adding, one at a time, the item that raises the objective least."""

    def _choose(self, linear: np.ndarray, quadratic: np.ndarray, count: int) -> np.ndarray:
        rises = linear + quadratic.diagonal() / 2
        picks = np.empty(count, dtype=np.int64)
        for place in range(count):
            picks[place] = pick = np.argmin(rises)
            rises += quadratic[pick]
            rises[pick] = np.inf
        return picks


def solve_relaxation(linear: np.ndarray, quadratic: np.ndarray, total: int) -> np.ndarray:
    """Minimise ``linear @ q + q @ quadratic @ q / 2`` over q in [0, 1] that sums to ``total``.

    Sequential minimal optimisation: each step moves weight between the two entries that gain
    most from it.
    """
    q = np.zeros(len(linear))
    q[np.argsort(linear, kind="stable")[:total]] = 1
    slopes, diagonal = linear + quadratic @ q, quadratic.diagonal().copy()
    for _ in range(_MAX_STEPS_AN_ITEM * len(q) if total < len(q) else 0):
        up = np.argmin(np.where(q < 1, slopes, np.inf))
        gaps = np.where(q > 0, slopes - slopes[up], 0).clip(min=0)
        if gaps.max() < _TOLERANCE:
            break
        curvatures = (diagonal[up] + diagonal - 2 * quadratic[up]).clip(min=1e-12)
        down = np.argmax(gaps**2 / curvatures)
        step = min(gaps[down] / curvatures[down], 1 - q[up], q[down])
        q[up] += step
        q[down] -= step
        slopes += step * (quadratic[up] - quadratic[down])
    return q
