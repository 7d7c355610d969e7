"""The items to choose from, and the passes over them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from farsighted.array_store import cached_arrays, checksum
from farsighted.cluster import Cluster, Shards, ThisMachine
from farsighted.errors import InputError
from farsighted.pool.exponentials import exp_kernel
from farsighted.pool.layout import Layout, check_items
from farsighted.pool.scaling import Gram, KernelScaling, Scaling, fit_scaling, sparse_products
from farsighted.pool.views import (
    LONE,
    CheckedViews,
    PartialView,
    as_views,
    present,
    take,
    vectors_of,
)
from farsighted.similarity.kernels import make_kernel
from farsighted.threads import map_on_cores
from farsighted.vectors import is_sparse, row_chunks

Kept = TypeVar("Kept")

_SAMPLE_ROWS = 8192
_LANDMARKS = 500
_CHUNK_ROWS = 1024


def chunks(count: int, step: int = _CHUNK_ROWS) -> Iterator[slice]:
    """Runs of items few enough to compare with thousands of others at once."""
    return (slice(start, start + step) for start in range(0, count, step))


class Pool:
    """A matrix of vectors, several views of the same rows or, given a kernel, a list of anything.

    ``priors`` holds each view's share before any label, and ``partial`` names the views that
    some rows lack.
    """

    def __init__(
        self,
        items: Any,
        kernel: Any,
        seed: int,
        cache: Path | None,
        cluster: Cluster,
        priors: Mapping[str, float] | None = None,
    ) -> None:
        self.has_own_kernel = kernel is not None
        self._kernel = kernel
        self.items = check_items(items, self.has_own_kernel)
        if len(self.items) == 0:
            raise InputError("X holds no items: give at least one")
        self.layout = Layout.of(items, self.items)
        self.views = {
            name: view for name, view in as_views(self.items).items() if present(view).any()
        }
        self.partial = tuple(name for name in self.views if name in self.layout.optional)
        if len(self.partial) == len(self.views):
            raise InputError("at least one view must have a vector for every row")
        self.priors = _check_priors(priors or {}, self.layout.widths)
        self.seed = seed
        self.cache = cache
        self.cluster = cluster
        self.fingerprints = dict(items.fingerprints) if isinstance(items, CheckedViews) else {}
        self._kept: dict[tuple, Any] = {}

    def __len__(self) -> int:
        return len(self.items)

    def __getstate__(self) -> dict[str, Any]:
        """A cluster stays behind, and so does whatever can be worked out again."""
        state = {name: value for name, value in vars(self).items() if name != "_shards"}
        return state | {"cluster": ThisMachine(), "_kept": {}}

    def take(self, rows: np.ndarray) -> Any:
        return take(self.items, rows)

    @property
    def holds_vectors(self) -> bool:
        """Whether the items are one dense matrix."""
        return isinstance(self.items, np.ndarray) and self.items.ndim == 2

    def sample(self, size: int, having: tuple[str, ...] = ()) -> np.ndarray:
        """At most ``size`` random rows that have these views: ascending, and always the same."""
        rng = np.random.default_rng(self.seed)
        if not (masks := [present(self.views[name]) for name in having if name in self.partial]):
            return np.sort(rng.choice(len(self), min(size, len(self)), replace=False))
        return np.sort(rng.permutation(np.flatnonzero(np.logical_and.reduce(masks)))[:size])

    @cached_property
    def kernel(self) -> Gram:
        """The user's kernel, fitted to the pool; else the complete views' mean kernel."""
        if self.has_own_kernel:
            return make_kernel(self._kernel).fit(self.take(self.sample(_SAMPLE_ROWS)))
        return _MeanKernel({v: s for v, s in self.scalings.items() if v not in self.partial})

    @cached_property
    def scalings(self) -> dict[str, Scaling]:
        """Each view's map to unit vectors."""
        if self.has_own_kernel:
            return {LONE: KernelScaling.fit(self.kernel, self.take(self.sample(_LANDMARKS)))}
        return {
            name: fit_scaling(vectors_of(view[self.sample(_SAMPLE_ROWS, (name,))]))
            for name, view in self.views.items()
        }

    def saved(
        self,
        name: str,
        stamp: list[Any],
        build: Callable[[], dict[str, np.ndarray]],
        view: str | None = None,
    ) -> dict[str, np.ndarray]:
        """``build()``, or what it gave an earlier process with this stamp, seed and vectors.

        With ``view``, the result depends on that view alone.
        """
        if self.cache is None or self.has_own_kernel:  # A function has no fingerprint.
            return build()
        names = list(self.views) if view is None else [view]
        if view is not None:
            name += "-" + checksum(np.frombuffer(view.encode(), np.uint8))
        prints = [
            [each, self.fingerprints.get(each) or self.keep(_fingerprint, each)] for each in names
        ]
        return cached_arrays(self.cache / name, [*stamp, self.seed, *prints], build)

    def keep(self, build: Callable[..., Kept], *args: Any) -> Kept:
        """``build(pool, *args)``, worked out once: for set-up that does not depend on labels."""
        if (key := (build, *args)) not in self._kept:
            self._kept[key] = build(self, *args)
        return self._kept[key]

    def apply(
        self,
        function: Callable[..., np.ndarray],
        rows: np.ndarray | None,
        *extras: Any,
        step: int = _CHUNK_ROWS,
        threads: bool = False,
    ) -> np.ndarray:
        """``function(items)`` for one or more rows (None for all), in chunks on their shards.

        ``extras`` have a row for each of the pool's, and are passed on beside the items. With
        ``threads``, chunks may run at once, unless that would call a user's kernel.
        """
        options = extras, step, threads and not self.has_own_kernel
        if rows is None:
            parts = self._shards.call(_apply, function, None, *options)
            return np.concatenate([result for part in parts for result in part])
        order = np.argsort(rows, kind="stable")
        parts = self._shards.call(_apply, function, rows[order], *options)
        ascending = np.concatenate([result for part in parts for result in part])
        results = np.empty_like(ascending)
        results[order] = ascending
        return results

    @cached_property
    def _shards(self) -> Shards:
        runs = self.cluster.split(len(self))
        whole = len(runs) == 1  # Slicing a sparse matrix copies it.
        parts = [(self.items if whole else self.items[run], run.start) for run in runs]
        return self.cluster.shards(_PoolShard, parts)


class _PoolShard(NamedTuple):
    """Consecutive items, of which the first is row ``start`` of the pool."""

    items: Any
    start: int


def _apply(
    shard: _PoolShard,
    function: Callable,
    rows: np.ndarray | None,
    extras: tuple,
    step: int,
    threads: bool,
) -> list[np.ndarray]:
    end = shard.start + len(shard.items)
    runs: list[Any] = list(chunks(len(shard.items), step))
    if rows is not None:
        own = rows[slice(*np.searchsorted(rows, [shard.start, end]))] - shard.start
        runs = [_as_slice(own[run]) for run in chunks(len(own), step)]
    extras = tuple(extra[shard.start : end] for extra in extras)

    def on(run: Any) -> np.ndarray:
        return function(take(shard.items, run), *(extra[run] for extra in extras))

    return map_on_cores(on, runs, threads)


def _as_slice(rows: np.ndarray) -> np.ndarray | slice:
    """Consecutive rows are read without a copy."""
    return slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows


@dataclass(frozen=True)
class _MeanKernel:
    """The mean over views of ``exp(a'b - 1)``."""

    scalings: dict[str, Scaling]

    def __call__(self, A: Any, B: Any) -> np.ndarray:
        total: Any = 0
        for name, scaling in self.scalings.items():
            a, b = (scaling(vectors_of(as_views(items)[name])) for items in (A, B))
            total += np.exp(sparse_products(a, b) - 1) if is_sparse(a) else exp_kernel(a, b, 1)
        return total / len(self.scalings)


def _fingerprint(pool: Pool, name: str) -> str:
    def sums(view: Any) -> list[str]:
        if isinstance(view, PartialView):
            return [checksum(view.row_of), *sums(view.vectors)]
        if is_sparse(view):
            return [str(view.shape), *map(checksum, (view.data, view.indices, view.indptr))]
        return [view.dtype.str, str(view.shape), *(checksum(view[run]) for run in row_chunks(view))]

    return checksum(np.array(sums(pool.views[name])))


def _check_priors(priors: Mapping[str, float], names: Mapping[str, Any]) -> dict[str, float]:
    for name, prior in priors.items():
        if name not in names or not isinstance(prior, Real) or not 0 < float(prior) < np.inf:
            raise InputError(
                f"view_priors must give views ({', '.join(names)}) numbers above zero, "
                f"not {name!r}: {prior!r}"
            )
    return {name: float(priors.get(name, 1)) for name in names}
