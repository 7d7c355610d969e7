"""What every hash family offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from farsighted.similarity.validation import validated
from farsighted.vectors import check_count

_CHUNK_ROWS = 4096


class BitHash(TransformerMixin, BaseEstimator, ABC):
    """Turns items into bits. Each bit is the sign of a random function: 1 for zero or more."""

    n_bits: int
    random_state: Any
    bits_per_function = 1
    _takes_sparse = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the hash functions. ``y`` is ignored."""
        check_count(self.n_bits, "n_bits")
        self._draw(self._checked(X, reset=True), check_random_state(self.random_state))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The items' bits, as zeros and ones of shape (items, n_bits)."""
        return self._bits(X, self._project)

    def transform_queries(self, Q: Any) -> np.ndarray:
        """The bits to look up for each query."""
        return self.transform(Q)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        tags.input_tags.sparse = self._takes_sparse
        return tags

    def _bits(self, X: Any, project: Callable[[Any], np.ndarray]) -> np.ndarray:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        bits = np.empty((len(X), self.n_bits), dtype=np.uint8)
        for start in range(0, len(X), _CHUNK_ROWS):
            bits[start : start + _CHUNK_ROWS] = project(X[start : start + _CHUNK_ROWS]) >= 0
        return bits

    def _checked(self, X: Any, reset: bool) -> Any:
        return validated(self, X, reset=reset, sparse=self._takes_sparse)

    @abstractmethod
    def _draw(self, X: Any, random: np.random.RandomState) -> None: ...

    @abstractmethod
    def _project(self, X: Any) -> np.ndarray:
        """The numbers whose signs are the bits."""


def gaussians(random: np.random.RandomState, *shape: int) -> np.ndarray:
    return random.standard_normal(shape).astype(np.float32)
