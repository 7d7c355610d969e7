"""Compiled loops over each item's nearest anchors, and a notice when they are first compiled."""

import logging
from functools import cache

import numpy as np
from numba import njit
from numba.core import event

# An item is not its own neighbour, nor are its exact copies.
_ITSELF = 1 - 1e-5


@njit(cache=True, nogil=True)
def keep_nearest(
    similarities: np.ndarray, hubness: np.ndarray, nearest: np.ndarray, values: np.ndarray
) -> None:
    """Fill each row of ``values``, descending, with its greatest ``similarity - hubness``."""
    for item in range(len(similarities)):
        row, bar = similarities[item], values[item, -1]
        for anchor in range(len(hubness)):
            value = row[anchor] - hubness[anchor]
            if value > bar and row[anchor] < _ITSELF:
                bar = _insert(nearest, values, item, anchor, value)


@njit(inline="always")
def _insert(nearest: np.ndarray, values: np.ndarray, item: int, anchor: int, value: float) -> float:
    """Put a value in its place in an item's row, and return the least that is left there."""
    place = last = values.shape[1] - 1
    while place > 0 and values[item, place - 1] < value:
        values[item, place] = values[item, place - 1]
        nearest[item, place] = nearest[item, place - 1]
        place -= 1
    values[item, place], nearest[item, place] = value, anchor
    return values[item, last]


@njit(cache=True, nogil=True)
def add_neighbours(
    totals: np.ndarray, nearest: np.ndarray, weights: np.ndarray, vectors: np.ndarray
) -> None:
    """Add to each row of ``totals`` the weighted sum of its neighbours' vectors."""
    for item in range(len(totals)):
        total = totals[item]
        for place in range(nearest.shape[1]):
            weight, vector = weights[item, place], vectors[nearest[item, place]]
            for column in range(len(total)):
                total[column] += weight * vector[column]


def to_unit(vectors: np.ndarray) -> np.ndarray:
    """As `unit_rows`, for values that fit single precision; far quicker for a few rows."""
    unit = np.array(vectors, dtype=np.float32, order="C")
    _divide_by_length(unit)
    return unit


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _divide_by_length(vectors: np.ndarray) -> None:
    for item in range(len(vectors)):
        vector, square = vectors[item], 0.0
        for column in range(len(vector)):
            square += np.float64(vector[column]) * np.float64(vector[column])
        length = np.float32(square**0.5 or 1)
        for column in range(len(vector)):
            vector[column] /= length


class _Announcer(event.Listener):
    def on_start(self, compiling: event.Event) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("farsighted."):
            _announce()

    def on_end(self, compiling: event.Event) -> None:
        return


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling for this machine; this happens only once.")


@cache
def announce_compiling() -> None:
    """Log one line if Numba really compiles a loop of ours, rather than loading it."""
    event.register("numba:compile", _Announcer())
