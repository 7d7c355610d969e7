"""Candidates from a hash family."""

from copy import copy
from numbers import Integral
from typing import Any

import numpy as np

from farsighted import hashing
from farsighted.errors import DamagedError, InputError
from farsighted.search.candidates import Candidates, CandidateSource
from farsighted.search.finder import Arrays
from farsighted.search.results import NO_ROW
from farsighted.search.spaces import (
    CosineSpace,
    EuclideanSpace,
    HyperplaneSpace,
    KernelSpace,
    Space,
)
from farsighted.search.spaces.histograms import ChiSquaredSpace, HistogramSpace
from farsighted.similarity.kernels import take
from farsighted.similarity.sparse import SparseCosine, SparseDot

_HYPERPLANE_HASHES = {
    "h-hash": hashing.HHash,
    "eh-hash": hashing.EHHash,
    "bilinear": hashing.BilinearHash,
}
_PERMUTATIONS = 32
_SAMPLE_ROWS = 4096
_WITNESSES = 16


def check_hash(method: Any, for_hyperplanes: bool) -> None:
    family = method.hash if isinstance(method, hashing.Lookup) else method
    if family is not None and not isinstance(family, hashing.BitHash):
        raise InputError(f"method must be a name or a hash from farsighted.hashing, not {method!r}")
    if isinstance(family, hashing.HyperplaneHash) != for_hyperplanes:
        raise InputError(
            "HHash, EHHash and BilinearHash are for HyperplaneIndex, "
            "and the other hashes for SimilarityIndex"
        )


class HashedCandidates(CandidateSource):
    """Looks the query's code up among those of the items."""

    def __init__(self, space: Space, method: Any, seed: int, saved: Arrays | None) -> None:
        self._space = space
        self._lookup = lookup = _lookup_for(space, method, seed)
        rows = np.unique(np.random.RandomState(0).randint(len(space), size=_SAMPLE_ROWS))
        sample = self._points(take(space.items, rows))
        lookup.draw(sample, len(space))
        self._witnesses = lookup.hash_.transform(sample[:_WITNESSES])
        if saved is None:
            lookup.arrange(self._points(space.items[some]) for some in lookup.chunks())
            return
        # The hash is drawn afresh, so make sure that it is the one that made the saved codes.
        theirs = saved["witnesses"]
        if theirs.shape != self._witnesses.shape or np.mean(theirs != self._witnesses) > 0.01:
            raise DamagedError("this index was saved with another hash: build and save it again")
        lookup.restore(saved)

    def arrays(self) -> Arrays:
        return {**self._lookup.arrays_, "witnesses": self._witnesses}

    def candidates(
        self, queries: Any, count: int, k: int, allowed: np.ndarray | None
    ) -> Candidates:
        if allowed is None:
            return Candidates(self._lookup.query(queries, count))
        wider = round(count * len(allowed) / np.count_nonzero(allowed)) + k
        kept = np.full((len(queries), count), NO_ROW)
        step = max(1, len(queries) * count // wider)
        for start in range(0, len(queries), step):
            for line, rows in enumerate(self._lookup.query(queries[start : start + step], wider)):
                rows = rows[(rows != NO_ROW) & allowed[rows]][:count]
                kept[start + line, : len(rows)] = rows
        return Candidates(kept)

    def cost(self, count: int, k: int) -> float:
        return count * self._space.row_cost()

    def beats_scan(self, count: int, k: int, n_queries: int) -> bool:
        """A hash is judged as in the literature: by the share of the pool that it examines."""
        return count <= len(self._space) / 8

    def _points(self, items: Any) -> Any:
        if isinstance(self._space, HyperplaneSpace):
            return np.column_stack([items, np.ones(len(items), dtype=items.dtype)])
        return items


def _lookup_for(space: Space, method: Any, seed: int) -> hashing.Lookup:
    if isinstance(method, hashing.Lookup):
        return copy(method).set_params(hash=_seeded(method.hash, seed))
    if not isinstance(method, str):
        return hashing.HammingRanking(_seeded(method, seed))
    if method in _HYPERPLANE_HASHES:
        return hashing.HammingRanking(_HYPERPLANE_HASHES[method](random_state=seed))
    family = _kernel_hash(space) if method == "klsh" else _linear_hash(space)
    family.set_params(random_state=seed)
    if method == "lsh-tables":
        return hashing.HashTables(family)
    if method == "lsh-permutations":
        return hashing.SortedPermutations(family, 1.0, _PERMUTATIONS, seed)
    return hashing.HammingRanking(family)


def _seeded(family: hashing.BitHash | None, seed: int) -> hashing.BitHash | None:
    """Without a fixed seed, a hash could not be drawn again on loading."""
    if family is None or isinstance(family.random_state, Integral):
        return family
    return copy(family).set_params(random_state=seed)


def _linear_hash(space: Space) -> hashing.BitHash:
    """Random hyperplanes, in whichever form follows the space's metric."""
    if isinstance(space, EuclideanSpace) and space.components is not None:
        return hashing.SemiSupervisedHash(space.components, centre=True)
    if not isinstance(space, KernelSpace):
        return hashing.RandomHyperplaneHash(centre=not isinstance(space, CosineSpace))
    if isinstance(space.kernel, SparseDot) and space.kernel.metric is not None:
        return hashing.SemiSupervisedHash(space.kernel.metric)
    if isinstance(space.kernel, SparseDot | SparseCosine):
        return hashing.RandomHyperplaneHash()
    return _kernel_hash(space)


def _kernel_hash(space: Space) -> hashing.BitHash:
    if isinstance(space, KernelSpace):
        return hashing.KernelHash(space.kernel)
    if isinstance(space, HistogramSpace):
        return hashing.KernelHash("chi2" if isinstance(space, ChiSquaredSpace) else "intersection")
    return hashing.KernelHash(lambda A, B: space.embed(A) @ space.embed(B).T)
