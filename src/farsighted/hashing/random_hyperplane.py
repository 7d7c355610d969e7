"""Random-hyperplane hashing for the cosine (Charikar 2002)."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import ndtri

from farsighted.hashing.base import BitHash
from farsighted.similarity.sparse import used_columns

_COLUMNS_AT_ONCE = 4096


class RandomHyperplaneHash(BitHash):
    """``sign(r'x)`` for Gaussian ``r``. At angle t, bits agree with probability ``1 - t/pi``.

    Sparse rows may be of any width: the entries of ``r`` are made when they are needed.

    Parameters
    ----------
    n_bits : int, default=256
    centre : bool, default=False
        Measure angles about the mean of the dense rows fitted, which suits Euclidean distance.
    random_state : int, RandomState or None, default=0

    Examples
    --------
    >>> RandomHyperplaneHash(n_bits=8).fit_transform([[1.0, 2.0], [2.0, 4.0]]).shape
    (2, 8)
    """

    _takes_sparse = True

    def __init__(self, n_bits: int = 256, *, centre: bool = False, random_state: Any = 0) -> None:
        self.n_bits = n_bits
        self.centre = centre
        self.random_state = random_state

    def _draw(self, X: Any, random: np.random.RandomState) -> None:
        self.seed_ = int(random.randint(2**63, dtype=np.int64))
        self.normals_ = self.mean_ = None
        if not issparse(X):
            self.normals_ = self._entries(np.arange(X.shape[1]))
            self.mean_ = X.mean(axis=0, dtype=np.float64) if self.centre else None

    def _project(self, X: Any) -> np.ndarray:
        if self.normals_ is not None:
            return (X if self.mean_ is None else X - self.mean_) @ self.normals_
        columns, narrow = used_columns(X)
        narrow, projections = narrow.tocsc(), np.zeros((X.shape[0], self.n_bits))
        for start in range(0, len(columns), _COLUMNS_AT_ONCE):
            some = slice(start, start + _COLUMNS_AT_ONCE)
            projections += narrow[:, some] @ self._entries(columns[some])
        return projections

    def _entries(self, columns: np.ndarray) -> np.ndarray:
        """Each normal's entries in these columns, by SplitMix64 on the seed, column and bit."""
        counters = columns.astype(np.uint64)[:, None] * np.uint64(self.n_bits)
        counters = counters + np.arange(self.n_bits, dtype=np.uint64)
        state = counters * np.uint64(0x9E3779B97F4A7C15) + np.uint64(self.seed_)
        state = (state ^ state >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ state >> 27) * np.uint64(0x94D049BB133111EB)
        return ndtri((((state ^ state >> 31) >> 12) + 0.5) / 2**52).astype(np.float32)
