"""Candidates from an approximate method, their exact rerank, and signs that some were missed."""

import sys
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from farsighted.search.finder import Arrays
from farsighted.search.results import NO_ROW, Found, nothing_found
from farsighted.search.spaces import Space
from farsighted.threads import map_on_cores, shares, thread_count

N_SIGNS = 5
_CANDIDATES_AT_ONCE, _QUERIES_AT_ONCE = 1 << 20, 4096
_WORTH_A_BATCH = 500  # Candidates.
# Below this many values, NumPy has finished before Numba has loaded.
_WORTH_LOADING = 1 << 24
_LOG_RANGE = 6


class Candidates(NamedTuple):
    """For each query, a line of rows, likeliest first and padded with `NO_ROW`.

    ``reach`` is the distance of the k-th best over that of the nearest region left unopened.
    """

    rows: np.ndarray
    reach: np.ndarray | float = 1.0


class CandidateSource(ABC):
    """An approximate method with one setting: how many candidates it offers."""

    # The values of k to tune for at once, when the index is built. Others wait until asked for.
    tuned_on_fit: tuple[int, ...] = ()

    @abstractmethod
    def candidates(
        self, queries: Any, count: int, k: int, allowed: np.ndarray | None
    ) -> Candidates:
        """Up to ``count`` different allowed rows for each query, in search of the best ``k``."""

    @abstractmethod
    def cost(self, count: int, k: int) -> float:
        """Roughly the nanoseconds to find and rerank one query's candidates."""

    @abstractmethod
    def beats_scan(self, count: int, k: int, n_queries: int) -> bool:
        """Whether this many candidates are still worth trying in place of a scan."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """What to save, from which the constructor can restore it."""


def rerank(
    space: Space,
    source: CandidateSource,
    queries: Any,
    count: int,
    k: int,
    judged: int,
    allowed: np.ndarray | None,
    compiled: bool = True,
) -> tuple[Found, np.ndarray]:
    """The best ``k`` of ``count`` candidates, and each query's `_signs` for its best ``judged``.

    ``compiled=False`` forbids a pause to load the compiled loops.
    """
    compiled = "farsighted.search.spaces.compiled" in sys.modules or (
        compiled and len(queries) * count * space.width > _WORTH_LOADING
    )
    found, signs = nothing_found(len(queries), k), np.empty((len(queries), N_SIGNS))
    total = len(queries) * count
    fewest = 1 + max(total // _CANDIDATES_AT_ONCE, len(queries) // _QUERIES_AT_ONCE)
    batches = shares(len(queries), max(fewest, min(thread_count(), total // _WORTH_A_BATCH)))

    def rerank_batch(batch: slice) -> None:
        rows, reach = source.candidates(queries[batch], count, judged, allowed)
        distances = space.distances(queries[batch], rows, compiled)
        lines, order = np.arange(len(rows))[:, None], np.argsort(distances, axis=1)
        found.replace(batch, Found(distances[lines, order[:, :k]], rows[lines, order[:, :k]]))
        signs[batch] = _signs(distances, rows != NO_ROW, order[:, :judged], reach)

    map_on_cores(rerank_batch, batches, space.suits_threads)
    return found, signs


def _signs(
    distances: np.ndarray, real: np.ndarray, best: np.ndarray, reach: np.ndarray | float
) -> np.ndarray:
    """What grows when neighbours were missed, on log scales; tuning learns how much each counts.

    They are how far down the line the best stood, how little nearer they were than the rest,
    the source's ``reach``, the number of candidates, and a constant.
    """
    signs = np.empty((len(distances), N_SIGNS))
    n_real = real.sum(axis=1)
    with np.errstate(all="ignore"):
        near = distances[np.arange(len(best))[:, None], best].sum(axis=1) / best.shape[1]
        signs[:, 0] = (best.sum(axis=1) / best.shape[1] + 1) / n_real
        signs[:, 1] = near / (distances.sum(axis=1, where=real) / n_real - near + 1e-300)
        signs[:, 2] = reach
        signs[:, 3] = distances.shape[1] / (10 * best.shape[1])
        signs[:, 4] = np.e
        # fmin takes NaN, which comes of too few candidates, as the worst sign.
        return np.fmin(np.log(abs(signs)), _LOG_RANGE).clip(min=-_LOG_RANGE)
