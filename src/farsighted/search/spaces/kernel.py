"""Distance under any kernel, on items that need not be vectors."""

from functools import cached_property
from typing import Any

import numpy as np

from farsighted.search.spaces.base import Rows, Space
from farsighted.similarity.kernel_map import KernelMap
from farsighted.similarity.kernels import Kernel, take

_LANDMARKS = 256


class KernelSpace(Space):
    """``(k(x, x) + k(y, y)) / 2 - k(x, y)``: one minus the kernel, if it is normalised.

    That is half the squared distance in the kernel's own space; ``euclidean`` reports it whole.
    """

    rounds_off = False
    suits_threads = False

    def __init__(
        self,
        items: Any,
        terms: np.ndarray | None = None,
        *,
        kernel: Kernel,
        euclidean: bool = False,
    ) -> None:
        self.kernel = kernel
        self._euclidean = euclidean
        super().__init__(items, terms)

    def all_distances(self, queries: Any, rows: Rows, dtype: type) -> np.ndarray:
        block = self.items[rows] if isinstance(rows, slice) else take(self.items, rows)
        return self._terms(queries)[:, None] + self.terms[rows] - self.kernel(queries, block)

    def embed(self, items: Any) -> np.ndarray:
        return self._map(items).astype(np.float32)

    def reported(self, distances: np.ndarray) -> np.ndarray:
        return np.sqrt(2 * distances.clip(min=0)) if self._euclidean else distances

    def row_cost(self) -> float:
        return 4 * super().row_cost()

    def scan_cost(self, n_queries: int) -> float:
        return self.row_cost()

    def _distances(self, queries: Any, candidates: np.ndarray, compiled: bool) -> np.ndarray:
        distances = self._terms(queries)[:, None] + self.terms[candidates]
        for line, rows in enumerate(candidates):
            distances[line] -= self.kernel(queries[line : line + 1], take(self.items, rows))[0]
        return distances

    @cached_property
    def _map(self) -> KernelMap:
        # The legacy generator never changes, so a loaded index finds the same landmarks.
        rows = np.unique(np.random.RandomState(0).randint(len(self), size=_LANDMARKS))
        return KernelMap(self.kernel, take(self.items, rows))

    def _terms(self, items: Any) -> np.ndarray:
        return self.kernel.diagonal(items) / 2
