"""Distances between histograms."""

from abc import abstractmethod

import numpy as np

from farsighted.errors import InputError
from farsighted.search.spaces.base import Rows, Space, Term

# Below this many bins in all, NumPy has finished before Numba has loaded.
_WORTH_COMPILING = 1 << 26


def check_histograms(X: np.ndarray, name: str) -> None:
    if X.size and (least := X.min()) < 0:
        raise InputError(
            f"this metric compares histograms, but {name} holds {least:.3g}: "
            "for vectors with negative values, use cosine or euclidean"
        )


class HistogramSpace(Space):
    """Half the sum, over bins, of some measure of difference."""

    _term: Term

    def all_distances(self, queries: np.ndarray, rows: Rows, dtype: type) -> np.ndarray:
        if dtype is np.float32 and len(queries) * self.items.size > _WORTH_COMPILING:
            from farsighted.search.spaces.compiled import sums_over_block

            return sums_over_block(self._term, self.items[rows], queries) / 2
        block: np.ndarray = self.items[rows].astype(dtype, copy=False)
        return np.stack([self._by_bin(block, query.astype(dtype)).sum(1) for query in queries]) / 2

    def embed(self, items: np.ndarray) -> np.ndarray:
        """Hellinger's map, whose squared distances are within a factor of two of chi-squared."""
        return np.sqrt(items, dtype=np.float32)

    def scan_cost(self, n_queries: int) -> float:
        return 3 + self.width * (0.1 + 0.1 / n_queries)

    def _distances(self, queries: np.ndarray, candidates: np.ndarray, compiled: bool) -> np.ndarray:
        if not compiled:
            return super()._distances(queries, candidates, compiled)
        from farsighted.search.spaces.compiled import sums_over_candidates

        return sums_over_candidates(self._term, self.items, queries, candidates) / 2

    @staticmethod
    @abstractmethod
    def _by_bin(block: np.ndarray, query: np.ndarray) -> np.ndarray: ...


class ChiSquaredSpace(HistogramSpace):
    """``sum((x - y)^2 / (x + y)) / 2``."""

    _term = Term.CHI_SQUARED

    @staticmethod
    def _by_bin(block: np.ndarray, query: np.ndarray) -> np.ndarray:
        return np.square(block - query) / (block + query + np.finfo(np.float32).tiny)


class IntersectionSpace(HistogramSpace):
    """``sum(|x - y|) / 2``, which is one minus the intersection when each sums to one."""

    _term = Term.ABSOLUTE

    @staticmethod
    def _by_bin(block: np.ndarray, query: np.ndarray) -> np.ndarray:
        return abs(block - query)
