"""Distances between histograms."""

import numpy as np

from farsighted.errors import InputError
from farsighted.search.spaces.base import Rows, Space, sums_over_candidates
from farsighted.search.spaces.sums import Summand, sums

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

    _term: Summand

    def all_distances(self, queries: np.ndarray, rows: Rows, dtype: type) -> np.ndarray:
        block = self.items[rows]
        if dtype is np.float32 and len(queries) * self.items.size > _WORTH_COMPILING:
            from farsighted.search.spaces.compiled import over_block

            return over_block(self._term, block, queries) / 2
        return np.array([sums(self._term, block, query) for query in queries.astype(dtype)]) / 2

    def embed(self, items: np.ndarray) -> np.ndarray:
        """Hellinger's map, whose squared distances are within a factor of two of chi-squared."""
        return np.sqrt(items, dtype=np.float32)

    def scan_cost(self, n_queries: int) -> float:
        return 3 + self.width * (0.1 + 0.1 / n_queries)

    def _distances(self, queries: np.ndarray, candidates: np.ndarray, compiled: bool) -> np.ndarray:
        return sums_over_candidates(self._term, self.items, queries, candidates, compiled) / 2


class ChiSquaredSpace(HistogramSpace):
    """``sum((x - y)^2 / (x + y)) / 2``."""

    _term = Summand.CHI_SQUARED


class IntersectionSpace(HistogramSpace):
    """``sum(|x - y|) / 2``, which is one minus the intersection when each sums to one."""

    _term = Summand.ABSOLUTE
