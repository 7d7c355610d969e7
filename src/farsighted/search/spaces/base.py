"""What searches may ask of a space."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from farsighted.search.results import NO_ROW
from farsighted.search.spaces.sums import Summand, sums

Rows = slice | np.ndarray

_CHUNK_VALUES = 1 << 21


class Space(ABC):
    """Items, and the distances from queries to them.

    ``terms`` holds a number for each item that every search needs, such as its length.
    """

    # Whether `all_distances` is less accurate than `distances`.
    rounds_off = True
    # Histograms, and some kernels, cannot take negative numbers.
    takes_any_vector = False
    # A user's kernel may not be safe on two threads.
    suits_threads = True

    def __init__(self, items: Any, terms: np.ndarray | None = None) -> None:
        self.items = items
        self.is_matrix = isinstance(items, np.ndarray) and items.ndim == 2
        self.width = items.shape[1] if self.is_matrix else 256
        if terms is None:
            terms = np.concatenate([self._terms(items[rows]) for rows in self.chunks()])
        self.terms = terms

    def __len__(self) -> int:
        return len(self.items)

    def chunks(self) -> Iterator[slice]:
        """Runs of rows small enough to copy or embed."""
        step = max(1, _CHUNK_VALUES // max(self.width, 256))
        return (slice(row, min(row + step, len(self))) for row in range(0, len(self), step))

    def sample(self, size: int, random: np.random.Generator) -> np.ndarray:
        """Up to ``size`` different row numbers, in order."""
        return np.sort(random.choice(len(self), min(size, len(self)), replace=False))

    @abstractmethod
    def all_distances(self, queries: Any, rows: Rows, dtype: type) -> np.ndarray:
        """From every query to each of ``rows``, with at least the precision of ``dtype``."""

    def distances(self, queries: Any, candidates: np.ndarray, compiled: bool = False) -> np.ndarray:
        """From each query to its own line of candidates, in double precision."""
        distances = self._distances(queries, np.maximum(candidates, 0), compiled)
        distances[candidates == NO_ROW] = np.inf
        return distances

    def reported(self, distances: np.ndarray) -> np.ndarray:
        """Distances as the user expects them, from any cheaper form that ranks alike."""
        return distances

    def embed(self, items: Any) -> np.ndarray:
        """Vectors of float32 whose Euclidean distances rank much as this space does."""
        raise NotImplementedError

    def row_cost(self) -> float:
        """Roughly the nanoseconds to measure one candidate. Only ratios of costs matter."""
        return 60 + self.width / 4

    def scan_cost(self, n_queries: int) -> float:
        """The same for a scan, per row and query; queries share the cost of reading a row."""
        return 3 + self.width * (0.015 + 0.1 / n_queries)

    def made_up_queries(self, count: int, random: np.random.Generator) -> list[np.ndarray]:
        """Kinds of query that resemble no item: blends, oversized ones, patchworks and noise."""
        if not self.is_matrix or self.items.dtype.kind != "f":  # Whole numbers may be codes.
            return []
        first, second = self.items[random.integers(len(self), size=(2, count))].astype(np.float64)
        noise = (first - second).std() * random.standard_normal((2, *first.shape))
        noisy = [first.mean(axis=0) + 0.7 * noise[0], first + 3 * noise[1]]
        if not self.takes_any_vector and min(first.min(), second.min()) >= 0:
            noisy = [abs(queries) for queries in noisy]
        return [
            (first + second) / 2,
            2 * first + second / 2,
            random.permuted(first, axis=0),
            *noisy,
        ]

    def _terms(self, items: Any) -> np.ndarray:
        return np.empty(0)

    @abstractmethod
    def _distances(self, queries: Any, candidates: np.ndarray, compiled: bool) -> np.ndarray: ...


def sums_over_candidates(
    term: Summand, X: np.ndarray, queries: np.ndarray, candidates: np.ndarray, compiled: bool
) -> np.ndarray:
    """Between each query and each row on its line of candidates, in double precision."""
    queries = np.array(queries, dtype=np.float64, order="C")
    if compiled:
        from farsighted.search.spaces.compiled import over_candidates

        return over_candidates(term, X, queries, candidates)
    lines = zip(candidates, queries, strict=True)
    return np.array([sums(term, X[rows], query) for rows, query in lines])
