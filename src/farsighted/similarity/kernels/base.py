"""What every kernel offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

Items = np.ndarray | Sequence[Any]

_DIAGONAL_BLOCK = 64


def take(items: Items, rows: Any) -> Items:
    """The items at ``rows``, from an array, a sparse matrix, views or any other sequence."""
    if isinstance(items, np.ndarray) or hasattr(items, "tocsr") or hasattr(items, "views"):
        return items[rows]
    return [items[row] for row in rows]


def sample_of(items: Items, size: int) -> Items:
    """At most ``size`` items, the same ones every time."""
    rows = np.random.default_rng(0).choice(len(items), min(size, len(items)), replace=False)
    return take(items, np.sort(rows))


class Kernel(ABC):
    """A positive semidefinite similarity between items."""

    def fit(self, items: Items) -> Self:
        """Learn any scales from a bounded sample of ``items``, and freeze them."""
        return self

    @abstractmethod
    def __call__(self, A: Items, B: Items) -> np.ndarray:
        """The Gram matrix, in float64, of shape (len(A), len(B))."""

    def diagonal(self, A: Items) -> np.ndarray:
        """Each item's similarity to itself."""
        values = np.empty(len(A))
        for start in range(0, len(A), _DIAGONAL_BLOCK):
            block = A[start : start + _DIAGONAL_BLOCK]
            values[start : start + len(block)] = self(block, block).diagonal()
        return values
