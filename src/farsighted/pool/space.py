"""Maps from users' items to unit vectors, whose dot products say how alike the items are."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from farsighted.similarity.kernel_map import KernelMap
from farsighted.vectors import unit_rows

Kernel = Callable[[Any, Any], np.ndarray]

_BLOCK = 512
_FAINTEST = 40
_NARROWEST_EMBEDDING = 41
# A wider matrix is a table too if its variance lies in fewer columns than this.
_FEWEST_BUSY_COLUMNS = 4


class Space(ABC):
    @abstractmethod
    def __call__(self, items: Any) -> np.ndarray:
        """One float32 unit vector an item."""

    def kernel(self, A: Any, B: Any) -> np.ndarray:
        """The Gram matrix ``exp(a'b - 1)``."""
        return likeness(self(A), self(B), 1)


class EmbeddingSpace(Space):
    """Only direction counts: rows are scaled to unit length, centred and scaled again."""

    def __init__(self, sample: np.ndarray) -> None:
        self.centre = unit_rows(sample).mean(axis=0)

    def __call__(self, items: np.ndarray) -> np.ndarray:
        return unit_rows(unit_rows(items) - self.centre)


class TableSpace(Space):
    """Columns are standardised, and a constant one keeps distance from the centre visible."""

    def __init__(self, sample: np.ndarray) -> None:
        self.centre = sample.mean(axis=0, dtype=np.float64)
        varies = (sample != sample[0]).any(axis=0)
        spread = np.where(varies, sample.std(axis=0, dtype=np.float64), np.inf)
        self.scale = 1 / (spread * max(1, varies.sum()) ** 0.5)

    def __call__(self, items: np.ndarray) -> np.ndarray:
        return unit_rows(np.column_stack([(items - self.centre) * self.scale, np.ones(len(items))]))


class KernelSpace(Space):
    """Kernel PCA on a few landmarks, with a constant column for the same reason as a table's."""

    def __init__(self, kernel: Kernel, landmarks: Any) -> None:
        self.coordinates = KernelMap(kernel, landmarks)
        self.lift = 0.3 * np.linalg.norm(self.coordinates(landmarks), axis=1).mean()

    def __call__(self, items: Any) -> np.ndarray:
        return unit_rows(np.column_stack([self.coordinates(items), np.full(len(items), self.lift)]))


def vector_space(sample: np.ndarray) -> Space:
    """The space that suits these rows."""
    variances = sample[::8].var(axis=0, dtype=np.float64)
    lopsided = variances.sum() ** 2 < _FEWEST_BUSY_COLUMNS * (variances**2).sum()
    is_table = sample.shape[1] < _NARROWEST_EMBEDDING or lopsided
    return TableSpace(sample) if is_table else EmbeddingSpace(sample)


def likeness(A: np.ndarray, B: np.ndarray, sharpness: float, height: float = 1) -> np.ndarray:
    """``height * exp(sharpness * (a'b - 1))`` for each pair of unit vectors."""
    values = A @ (B * np.float32(sharpness)).T
    values += np.float32(np.log(height) - sharpness)
    if 2 * sharpness > _FAINTEST:  # Denormal results would slow every later product.
        np.maximum(values, -_FAINTEST, out=values)
    return np.exp(values, out=values)


def closest(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each unit vector's greatest dot product with any of the others; -1 if there are none."""
    best = np.full(len(vectors), -1, dtype=np.float32)
    for start in range(0, len(others), _BLOCK):
        np.maximum(best, (others[start : start + _BLOCK] @ vectors.T).max(axis=0), out=best)
    return best.clip(max=1)
