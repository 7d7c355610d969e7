"""Compiled loops over each item's nearest anchors."""

import numpy as np
from numba import njit

# An item is not its own neighbour, nor are its exact copies.
_ITSELF = 1 - 2e-6


@njit(cache=True, nogil=True)
def keep_nearest(
    similarities: np.ndarray, handicaps: np.ndarray, nearest: np.ndarray, values: np.ndarray
) -> None:
    """Fill each row of ``values``, descending, with its greatest ``similarity - handicap``."""
    last = values.shape[1] - 1
    for item in range(len(similarities)):
        row = similarities[item]
        bar = values[item, last]
        for anchor in range(len(handicaps)):
            value = row[anchor] - handicaps[anchor]
            if value > bar and row[anchor] < _ITSELF:
                place = last
                while place > 0 and values[item, place - 1] < value:
                    values[item, place] = values[item, place - 1]
                    nearest[item, place] = nearest[item, place - 1]
                    place -= 1
                values[item, place] = value
                nearest[item, place] = anchor
                bar = values[item, last]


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
