"""The nearest rows found so far, and how two such lists merge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

NO_ROW = -1


class Found(NamedTuple):
    """A line for each query, nearest first. An empty place holds infinity and `NO_ROW`."""

    distances: np.ndarray
    rows: np.ndarray

    def replace(self, queries: np.ndarray | slice, better: "Found") -> None:
        self.distances[queries], self.rows[queries] = better


def nothing_found(n_queries: int, k: int) -> Found:
    return Found(np.full((n_queries, k), np.inf), np.full((n_queries, k), NO_ROW))


def nearest(distances: np.ndarray, rows: np.ndarray, k: int) -> Found:
    """The ``k`` least distances on each line, or all if there are fewer; ties go by row."""
    lines = np.arange(len(distances))[:, None]
    if distances.shape[1] > k:
        kept = np.argpartition(distances, k - 1, axis=1)[:, :k]
        distances, rows = distances[lines, kept], rows[lines, kept]
    order = np.lexsort((rows, distances))
    return Found(distances[lines, order], rows[lines, order])


def merge(parts: Sequence[Found], k: int) -> Found:
    """The ``k`` nearest of several searches over different rows."""
    if len(parts) == 1:
        return parts[0]
    distances, rows = (np.concatenate(side, axis=1) for side in zip(*parts, strict=True))
    return nearest(distances, rows, k)
