"""Drawing a round's few candidates from a pool of any size, without reading its vectors."""

import numpy as np

from farsighted.selection.contract import Request


def probe(request: Request, size: int) -> np.ndarray:
    """About ``size`` random available rows, or all if there are no more, ascending."""
    n_rows, n_available = len(request.available), np.count_nonzero(request.available)
    if n_available <= 2 * size:
        return request.candidates
    if 2 * n_available < n_rows:
        return np.sort(request.sample(size))
    # One row from each of equal stretches of the pool: no shuffle, and memory is read in order.
    edges = np.arange(size + 1) * n_rows // size
    rows = edges[:-1] + (request.rng.random(size) * np.diff(edges)).astype(np.int64)
    rows = rows[request.available[rows]]
    return rows if rows.size else request.candidates


def draw(rng: np.random.Generator, chances: np.ndarray, size: int) -> np.ndarray:
    """Places of at most ``size`` items, drawn in turn with probability in step with ``chances``."""
    waits = rng.standard_exponential(len(chances)) / (chances + 1e-300)
    first = np.argpartition(waits, size)[:size] if size < len(waits) else np.arange(len(waits))
    return first[np.argsort(waits[first])]
