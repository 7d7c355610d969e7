"""Maps from a view's rows to unit vectors, whose dot products say how similar the items are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from farsighted.pool.exponentials import squash
from farsighted.similarity.kernel_map import KernelMap
from farsighted.vectors import is_sparse, unit_rows

Gram = Callable[[Any, Any], np.ndarray]
Scaling = Callable[[Any], Any]

_BLOCK = 512
_COMMON = 20
# So few columns are a table, unless the rows were scaled to unit length.
_WIDEST_PLAIN_TABLE = 40
# More columns are a table if fewer than four hold the variance, or their ranges differ tenfold.
_FEWEST_BUSY_COLUMNS, _MIXED_UNITS = 4, 10
# A value this many interquartile ranges beyond a quartile has no say in its column's scale.
_FENCE = 6
_MOST_DEVIATIONS = 8


@dataclass(frozen=True)
class EmbeddingScaling:
    """Only direction counts: rows are scaled to unit length, centred and scaled again."""

    centre: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return unit_rows(unit_rows(rows) - self.centre)

    def times(self, rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """``self(rows) @ matrix``, without the copies."""
        with np.errstate(all="ignore"):
            single = rows.astype(np.float32, copy=False)
            lengths = np.sqrt(np.einsum("ij,ij->i", single, single))[:, None]
            squares = 1 - 2 * (single @ self.centre)[:, None] / lengths + self.centre @ self.centre
        if not ((lengths > 1e-15) & (lengths < 1e15) & (squares > 1e-2)).all():
            return self(rows) @ matrix
        return (single @ matrix / lengths - self.centre @ matrix) / np.sqrt(squares)


@dataclass(frozen=True)
class TableScaling:
    """Columns are standardised and outliers squashed; a constant column keeps length visible."""

    centre: np.ndarray
    scale: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        constant = max(1, int(np.count_nonzero(self.scale))) ** 0.5
        return squash(rows, self.centre, self.scale / _MOST_DEVIATIONS, constant / _MOST_DEVIATIONS)


@dataclass(frozen=True)
class SparseScaling:
    """Rows are scaled to unit length, and stay sparse."""

    def __call__(self, rows: Any) -> Any:
        if not rows.has_canonical_format:
            rows = rows.astype(np.float64)
            rows.sum_duplicates()
        owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        lengths = np.sqrt(np.bincount(owners, np.square(rows.data, dtype=np.float64)))
        values = (rows.data / np.where(lengths > 0, lengths, 1)[owners]).astype(np.float32)
        return type(rows)((values, rows.indices, rows.indptr), shape=rows.shape)


@dataclass(frozen=True)
class KernelScaling:
    """Kernel PCA on a few landmarks, with a constant column for the same reason as a table's."""

    coordinates: KernelMap
    lift: float

    @classmethod
    def fit(cls, kernel: Gram, landmarks: Any) -> Self:
        coordinates = KernelMap(kernel, landmarks)
        return cls(coordinates, 0.3 * np.linalg.norm(coordinates(landmarks), axis=1).mean())

    def __call__(self, items: Any) -> np.ndarray:
        return unit_rows(np.column_stack([self.coordinates(items), np.full(len(items), self.lift)]))


def fit_scaling(sample: Any) -> Scaling:
    """The scaling that suits these rows."""
    if is_sparse(sample):
        return SparseScaling()
    if _is_table(sample[:: len(sample) // 512 + 1].astype(np.float64)):
        centre, spread, _ = _robust_moments(sample.astype(np.float64))
        return TableScaling(centre, 1 / np.where(spread > 0, spread, np.inf))
    return EmbeddingScaling(unit_rows(sample).mean(axis=0))


def _is_table(sample: np.ndarray) -> bool:
    width = sample.shape[1]
    sample = sample / (np.abs(sample).max() or 1)
    lengths = np.linalg.norm(sample, axis=1)
    if width <= _WIDEST_PLAIN_TABLE:
        return True
    if np.ptp(np.quantile(lengths, [0.05, 0.95])) < 1e-2 * np.median(lengths):
        centre = np.abs(np.median(sample, axis=0))
        if centre.max() < 0.9 * np.median(lengths):  # Not merely one large, steady column.
            return False
    _, spread, ranges = _robust_moments(sample)
    if not spread.any():
        return False
    variances = (spread / spread.max()) ** 2
    if variances.sum() ** 2 < _FEWEST_BUSY_COLUMNS * (variances**2).sum():
        return True
    # Counts and pixels differ in range too, but share one unit, and are often zero.
    measured = np.where((sample != 0).mean(axis=0) > 0.8, ranges, 0)
    return np.quantile(measured, 0.95) > _MIXED_UNITS * np.quantile(ranges[ranges > 0], 0.15)


def _robust_moments(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's mean, deviation and range, without the values beyond Tukey's far fences."""
    low, high = np.full(sample.shape[1], -np.inf), np.full(sample.shape[1], np.inf)
    tails = [0.02, 0.1, 0.25]  # The outer ones serve columns that are mostly one value.
    cuts = np.quantile(sample, [*tails, *(1 - tail for tail in tails)], axis=0, method="nearest")
    for below, above in zip(cuts[:3], cuts[3:], strict=True):
        reach = _FENCE * (above - below)
        low, high = np.where(reach > 0, [below - reach, above + reach], [low, high])
    usual = np.where((low <= sample) & (sample <= high), sample, np.nan)
    centre, ranges = np.nanmean(usual, axis=0), np.nanmax(usual, axis=0) - np.nanmin(usual, axis=0)
    spread = ranges * np.nanstd((usual - centre) / np.where(ranges > 0, ranges, 1), axis=0)
    return centre, spread, ranges


def sparse_products(A: Any, B: Any) -> np.ndarray:
    """The dense matrix of dot products between two sets of sparse rows."""
    columns, counts = np.unique(B.indices, return_counts=True)
    common = counts > max(8, B.shape[0] / _COMMON)  # A dense product is quicker for these.
    a, b = (keep_columns(rows, columns[common]).toarray() for rows in (A, B))
    rare_a, rare_b = (keep_columns(rows, columns[~common]) for rows in (A, B))
    return a @ b.T + (rare_a @ rare_b.T).toarray()


def keep_columns(rows: Any, columns: np.ndarray) -> Any:
    """``rows[:, columns]`` for ascending columns, in a time that does not grow with the width."""
    places = np.searchsorted(columns, rows.indices)
    kept = np.take(columns, places, mode="clip") == rows.indices if len(columns) else places < 0
    starts = np.append(0, np.cumsum(kept))[rows.indptr]
    return type(rows)((rows.data[kept], places[kept], starts), shape=(rows.shape[0], len(columns)))


def closest(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each unit vector's greatest dot product with any of the others; -1 if there are none."""
    best = np.full(len(vectors), -1, dtype=np.float32)
    for start in range(0, len(others), _BLOCK):
        np.maximum(best, (others[start : start + _BLOCK] @ vectors.T).max(axis=0), out=best)
    return best.clip(max=1)
