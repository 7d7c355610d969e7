"""Candidates from FAISS: k-means partitions holding 4-bit product codes."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from farsighted.search.candidates import Candidates, CandidateSource
from farsighted.search.finder import Arrays
from farsighted.search.partitioning import learn_partitioning, nearest_centroids, sample_size
from farsighted.search.spaces import KernelSpace, Space
from farsighted.similarity.kernels import take
from farsighted.threads import thread_count

# The share of the variance within partitions that the codes describe.
_VARIANCE_CODED = 0.75
_FEWEST_AXES = 64
_MOST_CODES = 128
_TRAINING_ROWS = 8192


class QuantisedCandidates(CandidateSource):
    """Projects on the leading principal axes, mixed so that every code has an equal share."""

    def __init__(self, space: Space, seed: int, saved: Arrays | None) -> None:
        self._space = space
        # Each call of a user's kernel is slow, so for one the rarer sizes can wait.
        self.tuned_on_fit = (10,) if isinstance(space, KernelSpace) else (10, 32, 100)
        if saved is None:
            self._build(seed)
        else:
            self._mean, self._projection = saved["mean"], saved["projection"]
            self._serialised = saved["faiss"]

    def arrays(self) -> Arrays:
        return {"mean": self._mean, "projection": self._projection, "faiss": self._serialised}

    def candidates(
        self, queries: Any, count: int, k: int, allowed: np.ndarray | None
    ) -> Candidates:
        import faiss

        limit = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(min(limit, thread_count()))  # It has a limit for each thread.
        try:
            return self._candidates(queries, count, k, allowed)
        finally:
            faiss.omp_set_num_threads(limit)

    def _candidates(
        self, queries: Any, count: int, k: int, allowed: np.ndarray | None
    ) -> Candidates:
        import faiss

        index = self._index
        # NumPy's product would wake BLAS's threads, which then spin on the cores that we need.
        vectors = self._transform.apply(self._space.embed(queries) - self._mean)
        settings = faiss.SearchParametersIVF()
        probes = self._probes(count, k)
        if allowed is not None:
            bitmap = np.packbits(allowed, bitorder="little")
            settings.sel = selector = faiss.IDSelectorBitmap(bitmap)  # noqa: F841 (keeps it alive)
            probes *= math.sqrt(len(allowed) / np.count_nonzero(allowed))
        settings.nprobe = probes = min(index.nlist, round(probes))
        to_centroids, partitions = index.quantizer.search(vectors, min(probes + 1, index.nlist))
        estimates = np.empty((len(vectors), count), dtype=np.float32)
        rows = np.empty((len(vectors), count), dtype=np.int64)
        probed = [np.ascontiguousarray(side[:, :probes]) for side in (partitions, to_centroids)]
        index.search_preassigned_c(
            len(vectors),
            faiss.swig_ptr(vectors),
            count,
            *map(faiss.swig_ptr, [*probed, estimates, rows]),
            False,
            settings,
        )
        unopened = to_centroids[:, -1] if probes < index.nlist else np.inf
        with np.errstate(all="ignore"):
            return Candidates(rows, estimates[:, k - 1].clip(min=0) / unopened)

    def cost(self, count: int, k: int) -> float:
        return (
            min(self._probes(count, k), self._index.nlist) * self._probe_cost
            + count * self._space.row_cost()
        )

    def beats_scan(self, count: int, k: int, n_queries: int) -> bool:
        space = self._space
        cheaper = self.cost(count, k) < len(space) * space.scan_cost(n_queries) / 2
        return cheaper and count <= len(space) / 8

    def _probes(self, count: int, k: int) -> float:
        """Partitions to open, so that opening them costs a few times as much as the rerank."""
        per_probe = min(max(self._probe_cost / self._space.row_cost() / 5, 4), 32)
        return max(1, (count - k) / (per_probe * math.sqrt(k / 10)))

    @cached_property
    def _probe_cost(self) -> float:
        index = self._index
        return 300 + index.M * (40 + 0.03 * index.ntotal / index.nlist)

    @cached_property
    def _index(self) -> Any:
        import faiss

        return faiss.deserialize_index(self._serialised)

    @cached_property
    def _transform(self) -> Any:
        import faiss

        transform = faiss.LinearTransform(*self._projection.shape, False)
        faiss.copy_array_to_vector(self._projection.T.ravel(), transform.A)
        transform.is_trained = True
        return transform

    def _build(self, seed: int) -> None:
        import faiss

        space, random = self._space, np.random.default_rng(seed)
        sampled = space.sample(sample_size(math.sqrt(len(space))), random)
        sample = space.embed(take(space.items, sampled))
        self._mean, axes, centroids, spread = learn_partitioning(sample, seed)

        variance = np.cumsum(spread**2)
        wanted = max(_FEWEST_AXES, int(np.searchsorted(variance, _VARIANCE_CODED * variance[-1])))
        wanted = min(wanted, len(spread))
        axes_per_code = 1 if wanted <= _FEWEST_AXES // 2 else max(2, -(-wanted // _MOST_CODES))
        codes = 8 * -(-wanted // (8 * axes_per_code))
        width = codes * axes_per_code
        kept = min(width, len(spread))
        mixing = np.linalg.qr(random.standard_normal((width, kept))).Q.T.astype(np.float32)
        self._projection = axes[:, :kept] @ mixing

        centroids = centroids[:, :kept] @ mixing

        quantiser = faiss.IndexFlatL2(width)
        quantiser.add(centroids)
        # Only the plain index takes rows with their partitions ready made.
        plain = faiss.IndexIVFPQ(quantiser, width, len(centroids), codes, 4)
        plain.pq.cp.niter = 10
        plain.train((random.permutation(sample)[:_TRAINING_ROWS] - self._mean) @ self._projection)
        for rows in space.chunks():
            vectors = (space.embed(space.items[rows]) - self._mean) @ self._projection
            homes = nearest_centroids(vectors, centroids).astype(np.int64)
            plain.add_core(len(vectors), faiss.swig_ptr(vectors), None, faiss.swig_ptr(homes))
        self._serialised = faiss.serialize_index(faiss.IndexIVFPQFastScan(plain))
