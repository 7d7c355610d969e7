"""Maps from users' items to unit vectors, whose dot products say how alike the items are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from farsighted.vectors import unit_rows

Kernel = Callable[[Any, Any], np.ndarray]


class Sphere:
    """Embeddings scaled to unit length, centred and scaled again."""

    def __init__(self, sample: np.ndarray) -> None:
        self.centre = unit_rows(sample).mean(axis=0)

    def __call__(self, items: np.ndarray) -> np.ndarray:
        return unit_rows(unit_rows(items) - self.centre)

    def kernel(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """The Gram matrix ``exp(a'b - 1)``."""
        return np.exp(self(A) @ self(B).T - 1)
