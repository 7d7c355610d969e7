"""What finds the items whose codes are like a query's, and the plainest way to do it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from farsighted.hashing.base import BitHash
from farsighted.hashing.random_hyperplane import RandomHyperplaneHash
from farsighted.similarity.sparse import check_sparse
from farsighted.vectors import check_count

_CHUNK_BITS = 1 << 22


def pack(bits: np.ndarray) -> np.ndarray:
    """Bits as bytes, padded to whole 64-bit words."""
    packed = np.packbits(bits, axis=1)
    return np.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)])


class Lookup(BaseEstimator, ABC):
    """A hash, and a structure over the codes of the items fitted."""

    hash: BitHash | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Hash the items and arrange their codes. ``y`` goes to the hash."""
        X = check_sparse(X, "X") if issparse(X) else X
        self.draw(X, len(X), y)
        return self.arrange(X[rows] for rows in self.chunks())

    def query(self, Q: Any, count: int | None = None) -> np.ndarray:
        """Candidate rows, likeliest first, of shape (queries, at most ``count``), padded with -1.

        Without ``count``, these are the candidates of the published method.
        """
        check_is_fitted(self, "arrays_")
        count = None if count is None else min(check_count(count, "count"), self.n_items_)
        lines = self._look_up(self.hash_.transform_queries(Q), count)
        rows = np.full((len(lines), max(map(len, lines)) if count is None else count), -1)
        for padded, line in zip(rows, lines, strict=True):
            padded[: len(line)] = line[:count]
        return rows

    def draw(self, sample: Any, n_items: int, y: Any = None) -> Self:
        """The first half of `fit`: size the structure for ``n_items``, and fit the hash."""
        self.n_items_ = n_items
        given = RandomHyperplaneHash() if self.hash is None else self.hash
        # Unlike scikit-learn's clone, this keeps a learned metric inside the hash fitted.
        self.hash_ = type(given)(**given.get_params(deep=False) | self._plan(given)).fit(sample, y)
        return self

    def arrange(self, chunks: Iterable[Any]) -> Self:
        """The second half of `fit`: hash the items, which come a few at a time."""
        return self.restore(self._arrange(self.hash_.transform(chunk) for chunk in chunks))

    def restore(self, arrays: Mapping[str, np.ndarray]) -> Self:
        """In place of `arrange`, take the ``arrays_`` that it made before."""
        self.arrays_ = dict(arrays)
        return self

    def chunks(self) -> list[slice]:
        """Runs of items whose bits fit in a little memory."""
        step = max(1, min(_CHUNK_BITS // self.hash_.n_bits, 8192))
        return [slice(start, start + step) for start in range(0, self.n_items_, step)]

    def _plan(self, hash: BitHash) -> dict[str, Any]:
        """Settle the structure's size, and return any settings that it needs of the hash."""
        return {}

    @abstractmethod
    def _arrange(self, bits: Iterable[np.ndarray]) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def _look_up(self, bits: np.ndarray, count: int | None) -> list[np.ndarray]: ...


class HammingRanking(Lookup):
    """Compares the query's code with every item's, and offers the nearest (100 by default).

    Parameters
    ----------
    hash : hash object, optional
        `RandomHyperplaneHash` by default.
    """

    def __init__(self, hash: BitHash | None = None) -> None:
        self.hash = hash

    def _arrange(self, bits: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
        return {"codes": np.ascontiguousarray(np.concatenate(list(map(self._codes, bits))))}

    def _codes(self, bits: np.ndarray) -> np.ndarray:
        """Codes whose Hamming distance counts the functions that do not collide.

        H-Hash's bits agree equally often at every angle, and only pairs tell; so each pair becomes
        four bits, of which one is set.
        """
        if self.hash_.bits_per_function == 2:
            values = 2 * bits[:, ::2] + bits[:, 1::2]
            bits = np.hstack([values == value for value in range(4)])
        return pack(bits)

    def _look_up(self, bits: np.ndarray, count: int | None) -> list[np.ndarray]:
        from farsighted.hashing.hamming import nearest_codes

        codes = self.arrays_["codes"].view(np.uint64)
        queries = np.ascontiguousarray(self._codes(bits)).view(np.uint64)
        return list(nearest_codes(codes, queries, count or min(100, self.n_items_)))
