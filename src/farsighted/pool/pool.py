"""The items to choose from, and the passes over them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from farsighted.array_store import cached_arrays, checksum
from farsighted.cluster import Cluster, Shards
from farsighted.errors import InputError
from farsighted.pool.space import Kernel, KernelSpace, Space, vector_space
from farsighted.similarity.kernels import make_kernel, take
from farsighted.vectors import check_vectors, row_chunks

Kept = TypeVar("Kept")

_SAMPLE_ROWS = 8192
_LANDMARKS = 500
_CHUNK_ROWS = 1024


def chunks(count: int) -> Iterator[slice]:
    """Runs of items few enough to compare with thousands of others at once."""
    return (slice(start, start + _CHUNK_ROWS) for start in range(0, count, _CHUNK_ROWS))


class Shard(NamedTuple):
    """Consecutive items, of which the first is row ``start`` of the pool."""

    items: Any
    start: int


class Pool:
    """A matrix of vectors or, given a kernel, a list of anything."""

    def __init__(
        self, items: Any, kernel: Any, seed: int, cache: Path | None, cluster: Cluster
    ) -> None:
        self.has_own_kernel = kernel is not None
        self._kernel = kernel
        self.items = self._checked(items, width=None)
        if len(self.items) == 0:
            raise InputError("X holds no items: give at least one")
        self.seed = seed
        self.cache = cache
        self.cluster = cluster
        self._kept: dict[Callable, Any] = {}

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: np.ndarray) -> Any:
        return take(self.items, rows)

    def check_new(self, items: Any) -> Any:
        """Check that items from outside the pool are of its kind."""
        return self._checked(items, self.items.shape[1] if self.holds_vectors else None)

    @property
    def holds_vectors(self) -> bool:
        return isinstance(self.items, np.ndarray) and self.items.ndim == 2

    def sample(self, size: int) -> np.ndarray:
        """At most ``size`` random rows in ascending order, the same on every call."""
        rng = np.random.default_rng(self.seed)
        return np.sort(rng.choice(len(self), min(size, len(self)), replace=False))

    @cached_property
    def kernel(self) -> Kernel:
        """The user's kernel, fitted to the pool; else ``exp(a'b - 1)`` in the pool's `space`."""
        if not self.has_own_kernel:
            return self.space.kernel
        return make_kernel(self._kernel).fit(self.take(self.sample(_SAMPLE_ROWS)))

    @cached_property
    def space(self) -> Space:
        if self.has_own_kernel:
            return KernelSpace(self.kernel, self.take(self.sample(_LANDMARKS)))
        return vector_space(self.take(self.sample(_SAMPLE_ROWS)))

    def saved(
        self, name: str, version: int, build: Callable[[], dict[str, np.ndarray]]
    ) -> dict[str, np.ndarray]:
        """``build()``, or what it gave an earlier process with the same vectors and seed."""
        if self.cache is None or self.has_own_kernel:  # A function has no fingerprint.
            return build()
        return cached_arrays(self.cache / name, [version, self.seed, *self._fingerprint], build)

    @cached_property
    def _fingerprint(self) -> list[Any]:
        sums = np.array([checksum(self.items[run]) for run in row_chunks(self.items)])
        return [self.items.dtype.str, *self.items.shape, checksum(sums)]

    def keep(self, build: Callable[["Pool"], Kept]) -> Kept:
        """``build(pool)``, worked out once: for set-up that does not depend on labels."""
        if build not in self._kept:
            self._kept[build] = build(self)
        return self._kept[build]

    def apply(self, function: Callable[[Any], np.ndarray], rows: np.ndarray | None) -> np.ndarray:
        """``function(items)`` for one or more rows (None for all), in chunks on their shards."""
        if rows is None:
            return np.concatenate([r for part in self._shards.call(_apply, function) for r in part])
        order = np.argsort(rows, kind="stable")
        parts = self._shards.call(_apply, function, rows[order])
        ascending = np.concatenate([result for part in parts for result in part])
        results = np.empty_like(ascending)
        results[order] = ascending
        return results

    @cached_property
    def _shards(self) -> Shards:
        runs = self.cluster.split(len(self))
        return self.cluster.shards(Shard, [(self.items[run], run.start) for run in runs])

    def _checked(self, items: Any, width: int | None) -> Any:
        if not self.has_own_kernel or width is not None or getattr(items, "ndim", 0) == 2:
            return check_vectors(items, width=width)
        return list(items)


def _apply(shard: Shard, function: Callable, rows: np.ndarray | None = None) -> list[np.ndarray]:
    if rows is None:
        return [function(shard.items[run]) for run in chunks(len(shard.items))]
    first, last = np.searchsorted(rows, [shard.start, shard.start + len(shard.items)])
    own = rows[first:last] - shard.start
    return [function(take(shard.items, own[run])) for run in chunks(len(own))]
