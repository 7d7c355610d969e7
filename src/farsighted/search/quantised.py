"""Candidates from k-means partitions, in which each row's offset is kept as four bits an axis."""

import math
from typing import Any

import numpy as np

from farsighted.search.candidates import Candidates, CandidateSource
from farsighted.search.finder import Arrays
from farsighted.search.partitioning import learn_partitioning, nearest_centroids, sample_size
from farsighted.search.results import NO_ROW
from farsighted.search.spaces import KernelSpace, Space
from farsighted.similarity.kernels import take
from farsighted.threads import map_on_cores

# The share of the variance within partitions that the codes describe, in at most so many lines.
_VARIANCE_CODED, _MOST_LINES = 0.75, 4
_CANDIDATES_A_PROBE = 1.8  # On both benchmark sets, the quickest way to 0.95 has 1.5 to 2.5.
_QUERIES_IN_CACHE = 128
_CODES = ("centroids", "starts", "rows", "steps", "lines")


class QuantisedCandidates(CandidateSource):
    """Projects on the leading principal axes, mixed so that every digit has an equal share."""

    def __init__(self, space: Space, seed: int, saved: Arrays | None) -> None:
        self._space, self._arrays = space, saved or _build(space, seed)
        # Each call of a user's kernel is slow, so for one the rarer sizes can wait.
        self.tuned_on_fit = (10,) if isinstance(space, KernelSpace) else (10, 32, 100)
        for array in self._arrays.values():
            array.flags.writeable = False  # Built and loaded codes then share one compilation.
        centroids = self._arrays["centroids"]
        self._squares = np.einsum("ij,ij->i", centroids, centroids)

    def arrays(self) -> Arrays:
        return {name: self._arrays[name] for name in ("mean", "projection", *_CODES)}

    def candidates(
        self, queries: Any, count: int, k: int, allowed: np.ndarray | None
    ) -> Candidates:
        from farsighted.search.quantised_loops import probe

        arrays, probes = self._arrays, self._probes(count, k)
        centred = self._space.embed(queries) - arrays["mean"]
        vectors = (centred @ arrays["projection"]).astype(np.float32, copy=False)
        if allowed is not None:
            probes *= math.sqrt(len(allowed) / np.count_nonzero(allowed))
        partitions, unopened = self._nearest(vectors, min(round(probes), len(self._squares)))
        # Each query's nearest comes first, to tighten its bound. Then each partition is read once.
        turns = partitions + len(self._squares) * (np.arange(partitions.shape[1]) > 0)
        pairs = np.argsort(turns, axis=None)
        estimates = np.full((len(vectors), count), np.inf, dtype=np.float32)
        rows = np.full((len(vectors), count), NO_ROW)
        probe(
            vectors, pairs // partitions.shape[1], partitions.ravel()[pairs],
            tuple(arrays[name] for name in _CODES),
            np.empty(0, dtype=bool) if allowed is None else allowed, estimates, rows,
        )  # fmt: skip
        lines, order = np.arange(len(rows))[:, None], np.argsort(estimates, axis=1)
        kth = estimates[lines[:, 0], order[:, k - 1]]
        with np.errstate(all="ignore"):
            return Candidates(rows[lines, order], kth.clip(min=0) / unopened)

    def cost(self, count: int, k: int) -> float:
        n_partitions, width = self._arrays["centroids"].shape
        opened = min(self._probes(count, k), n_partitions)
        reading = opened * (200 + len(self._space) / n_partitions * width / 24)
        return n_partitions * (1 + width / 32) + reading + count * (100 + self._space.row_cost())

    def beats_scan(self, count: int, k: int, n_queries: int) -> bool:
        space = self._space
        cheaper = self.cost(count, k) < len(space) * space.scan_cost(n_queries) / 2
        return cheaper and count <= len(space) / 8

    def _nearest(self, vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each vector's nearest partitions, and its squared distance from the next one."""
        from farsighted.search.quantised_loops import nearest_partitions

        gaps = np.full((len(vectors), count + 1), np.inf, dtype=np.float32)
        nearest = np.zeros(gaps.shape, dtype=np.intp)
        for start in range(0, len(vectors), _QUERIES_IN_CACHE):
            run = slice(start, start + _QUERIES_IN_CACHE)
            products = vectors[run] @ self._arrays["centroids"].T
            nearest_partitions(products, self._squares, gaps[run], nearest[run])
        nearest = np.take_along_axis(nearest, np.argsort(gaps, axis=1)[:, :count], axis=1)
        return nearest, gaps[:, 0] + np.einsum("ij,ij->i", vectors, vectors)

    def _probes(self, count: int, k: int) -> float:
        """How many partitions to open for so many candidates."""
        return max(1, (count - k) / (_CANDIDATES_A_PROBE * math.sqrt(k / 10)))


def _build(space: Space, seed: int) -> Arrays:
    from farsighted.search.digit_lines import HALF_WORDS, WORDS, empty_lines
    from farsighted.search.quantised_loops import encode

    random = np.random.default_rng(seed)
    sampled = space.sample(sample_size(2 * math.sqrt(len(space))), random)
    mean, axes, centroids, spread = learn_partitioning(
        space.embed(take(space.items, sampled)), seed
    )
    variance = np.cumsum(spread**2)
    wanted = int(np.searchsorted(variance, _VARIANCE_CODED * variance[-1]))
    n_words = HALF_WORDS if wanted <= 4 * HALF_WORDS else WORDS
    n_lines = min(max(1, round(wanted / (4 * n_words))), _MOST_LINES)
    width = 4 * n_words * n_lines
    kept = min(width, len(spread))
    mixing = np.linalg.qr(random.standard_normal((width, kept))).Q.T.astype(np.float32)
    projection, centroids = axes[:, :kept] @ mixing, centroids[:, :kept] @ mixing

    lines = empty_lines(n_lines, len(space), n_words)
    steps, homes = np.empty(len(space), np.float32), np.empty(len(space), np.int32)

    def encode_chunk(rows: slice) -> None:
        vectors = ((space.embed(space.items[rows]) - mean) @ projection).astype(np.float32)
        homes[rows] = nearest_centroids(vectors, centroids)
        encode(vectors - centroids[homes[rows]], rows.start, lines, steps)

    map_on_cores(encode_chunk, list(space.chunks()), space.suits_threads)
    order = np.argsort(homes, kind="stable")
    for line in lines:  # One line at a time, so that the codes are never held twice.
        line[:] = line.take(order, axis=0)
    starts = np.r_[0, np.cumsum(np.bincount(homes, minlength=len(centroids)))]
    codes = centroids, starts, order.astype(np.uint32), steps[order], lines
    return {"mean": mean, "projection": projection, **dict(zip(_CODES, codes, strict=True))}
