"""Exact search, by looking at every row."""

import math
from collections.abc import Iterator
from time import perf_counter

import numpy as np

from farsighted.search.results import NO_ROW, Found, merge, nearest, nothing_found
from farsighted.search.spaces import Space
from farsighted.similarity.kernels import Items, take

_BLOCK_VALUES = 1 << 22
_QUERIES_AT_ONCE = 512
_FIRST_TIMED_BLOCK = 128


def scan(
    space: Space,
    queries: Items,
    k: int,
    allowed: np.ndarray | None = None,
    deadline: float = math.inf,
) -> Found:
    """The ``k`` nearest allowed rows; with a deadline, of those that there was time for."""
    found = nothing_found(len(queries), k)
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        batch = slice(start, start + _QUERIES_AT_ONCE)
        now = perf_counter()
        share = min(1, _QUERIES_AT_ONCE / (len(queries) - start))
        until = now + (deadline - now) * share
        found.replace(batch, _scan_batch(space, queries[batch], k, allowed, until))
    return found


def improve_by_scan(
    found: Found, space: Space, queries: Items, allowed: np.ndarray | None, deadline: float
) -> Found:
    """Spend the time left on a scan, which may not finish, and keep each better result."""
    scanned = scan(space, queries, found.rows.shape[1], allowed, deadline)
    better = scanned.distances.sum(axis=1) <= found.distances.sum(axis=1)
    found.replace(better, Found(scanned.distances[better], scanned.rows[better]))
    return found


def _scan_batch(
    space: Space, queries: Items, k: int, allowed: np.ndarray | None, deadline: float
) -> Found:
    if not space.rounds_off:
        return _shortlist(space, queries, k, allowed, deadline, np.float64)
    # Single precision is twice as fast, and double precision settles the order of its best.
    with np.errstate(over="ignore", invalid="ignore"):
        rough = _shortlist(space, queries, k + 16 + k // 4, allowed, deadline, np.float32)
        exact = space.distances(queries, rough.rows)
        found = nearest(exact, rough.rows, k)
        error = np.where(rough.rows == NO_ROW, 0, abs(exact - rough.distances)).max(axis=1)
        sure = rough.distances[:, -1] - found.distances[:, -1] >= 4 * error
    failed = ~np.isfinite(error) | (found.rows[:, -1] == NO_ROW)
    if len(unsure := np.flatnonzero(failed | (~sure & (deadline == math.inf)))):
        queries = take(queries, unsure)
        rows = _shortlist(space, queries, k, allowed, deadline, np.float64).rows
        found.replace(unsure, nearest(space.distances(queries, rows), rows, k))
    return found


def _shortlist(
    space: Space,
    queries: Items,
    size: int,
    allowed: np.ndarray | None,
    deadline: float,
    dtype: type,
) -> Found:
    best = nothing_found(len(queries), size)
    largest = max(size, _BLOCK_VALUES // max(len(queries), space.width))
    pool = None
    if allowed is not None and np.count_nonzero(allowed) < len(space) / 2:
        pool, allowed = np.flatnonzero(allowed), None
    for block in _blocks(len(space) if pool is None else len(pool), size, largest, deadline):
        rows = np.arange(block.start, block.stop) if pool is None else pool[block]
        distances = space.all_distances(queries, block if pool is None else rows, dtype)
        kept = ~(distances >= best.distances[:, -1:]).all(axis=0)
        if allowed is not None:
            kept &= allowed[block]
        if not kept.all():
            distances, rows = distances.compress(kept, axis=1), rows[kept]
        best = merge([best, nearest(distances, np.broadcast_to(rows, distances.shape), size)], size)
        if perf_counter() > deadline and best.rows[0, -1] != NO_ROW:
            break
    return best


def _blocks(n_rows: int, smallest: int, largest: int, deadline: float) -> Iterator[slice]:
    """Runs of rows. Against a deadline, each is sized to fit by the pace of the one before."""
    smallest = max(smallest, _FIRST_TIMED_BLOCK)
    start, size = 0, largest if deadline == math.inf else smallest
    while start < n_rows:
        began = perf_counter()
        yield slice(start, min(start + size, n_rows))
        start += size
        now = perf_counter()
        size = int(min(largest, max(smallest, size * (deadline - now) / (now - began))))
