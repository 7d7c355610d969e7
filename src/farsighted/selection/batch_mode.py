"""Batch-mode baselines, which trade nearness to a boundary against redundancy in the batch."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from farsighted.errors import InputError
from farsighted.models.svm import deformed_kernel
from farsighted.pool.scaling import Gram
from farsighted.selection.contract import Picks, Request, take_affordable

_SHORTLIST = 2000  # Memory is quadratic in it.
_TOLERANCE = 1e-7
_MAX_STEPS_AN_ITEM = 50


class _NearBoundary(NamedTuple):
    """Shortlisted ``rows`` by ascending ``distances``, and the ``others`` in the same order."""

    rows: np.ndarray
    distances: np.ndarray  # |f| for two classes; for more, half the gap between the best two.
    others: np.ndarray
    gram: np.ndarray  # Of the shortlisted rows, followed by pending ones.

    @classmethod
    def of(cls, request: Request, kernel: Gram, size: int) -> Self:
        if size < 1:
            raise InputError(f"shortlist must be at least 1, not {size}")
        rows, margins = request.margins()
        order = np.argsort(margins, kind="stable")
        listed = order[:size]
        distances = margins[listed].astype(np.float64) / (1 if request.labels.multilabel else 2)
        items = request.pool.take(np.append(rows[listed], request.pending[:size]))
        gram = np.asarray(kernel(items, items), dtype=np.float64)
        return cls(rows[listed], distances, rows[order[size:]], gram)


class AngleDiversity:
    """Repeatedly take the item that fits with the least ``lam |f| + (1 - lam) max |cosine|``.

    The method of Brinker (2003). The cosines are to the items already taken, in the kernel's space.

    Parameters
    ----------
    lam : float, default=0.5
        From 0, diversity alone, to 1, the myopic order.
    shortlist : int, default=2000
        How many items nearest a boundary are weighed.
    """

    model = "svm"

    def __init__(self, lam: float = 0.5, shortlist: int = _SHORTLIST) -> None:
        if not 0 <= lam <= 1:
            raise InputError(f"lam must be from 0 to 1, not {lam}")
        self.lam = lam
        self.shortlist = shortlist

    def select(self, request: Request) -> Picks:
        near = _NearBoundary.of(request, request.pool.kernel, self.shortlist)
        size, costs = len(near.rows), request.costs[near.rows]
        lengths = np.sqrt(near.gram.diagonal().clip(min=1e-150))
        cosines = np.abs(near.gram[:, :size]) / np.outer(lengths, lengths[:size])
        cosine = cosines[size:].max(axis=0, initial=0)
        picks, spent, free = [], 0.0, np.ones(size, dtype=bool)
        while (fits := free & (spent + costs <= request.budget)).any():
            scores = self.lam * near.distances + (1 - self.lam) * cosine
            pick = int(np.argmin(np.where(fits, scores, np.inf)))
            picks.append(pick)
            free[pick] = False
            spent += costs[pick]
            cosine = np.maximum(cosine, cosines[pick])
        ranked = np.append(near.rows[picks], near.others)
        return Picks(take_affordable(ranked, request.costs, request.budget))


class _BMAL(ABC):
    """Choose ``budget / mean cost`` items, blind to their costs, and trim them to the budget.

    The batch minimises ``q'|f| + (lam / 2) q'Kq`` over indicators ``q`` (Hoi, Jin, Zhu and
    Lyu 2009).

    Parameters
    ----------
    lam : float, default=1.0
        The weight on redundancy; 0 gives the items nearest a boundary.
    deform : bool, default=True
        Whether K, and the preferred SVM, use the graph-deformed kernel.
    shortlist : int, default=2000
        How many items nearest a boundary are weighed.
    """

    def __init__(self, lam: float = 1.0, deform: bool = True, shortlist: int = _SHORTLIST) -> None:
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
        near = _NearBoundary.of(request, kernel, self.shortlist)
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
    gradient, diagonal = linear + quadratic @ q, quadratic.diagonal().copy()
    for _ in range(_MAX_STEPS_AN_ITEM * len(q) if total < len(q) else 0):
        up = np.argmin(np.where(q < 1, gradient, np.inf))
        gaps = np.where(q > 0, gradient - gradient[up], 0).clip(min=0)
        if gaps.max() < _TOLERANCE:
            break
        curvatures = (diagonal[up] + diagonal - 2 * quadratic[up]).clip(min=1e-12)
        down = np.argmax(gaps**2 / curvatures)
        step = min(gaps[down] / curvatures[down], 1 - q[up], q[down])
        q[up] += step
        q[down] -= step
        gradient += step * (quadratic[up] - quadratic[down])
    return q
