"""A max-heap of the least distances so far, in two arrays, for compiled loops."""

import numpy as np

from farsighted.search.spaces.compiled import inner_loop


@inner_loop
def offer(distances: np.ndarray, rows: np.ndarray, distance: float, row: int) -> None:
    """Replace the greatest entry of a max-heap, if ``distance`` is less."""
    if distance >= distances[0]:
        return
    parent = 0
    while 2 * parent + 1 < len(distances):
        child = 2 * parent + 1
        if child + 1 < len(distances) and distances[child + 1] > distances[child]:
            child += 1
        if distances[child] <= distance:
            break
        distances[parent], rows[parent] = distances[child], rows[child]
        parent = child
    distances[parent], rows[parent] = distance, row
