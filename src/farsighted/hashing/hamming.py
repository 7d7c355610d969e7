"""Ranking binary codes by Hamming distance."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@njit(nogil=True, cache=True)
def nearest_codes(codes: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """For each query, the rows of the ``count`` nearest codes; ties go by row.

    Distances are small whole numbers, so a counting sort ranks them.
    """
    n_rows, n_words = codes.shape
    found = np.empty((len(queries), count), np.int64)
    near_rows, near_distances = np.empty(n_rows, np.int64), np.empty(n_rows, np.int64)
    for line in range(len(queries)):
        query, tally = queries[line], np.zeros(64 * n_words + 2, np.int64)
        # Only rows nearer than ``radius`` are kept, and it shrinks as soon as enough are.
        radius, n_kept, n_inside = 64 * n_words + 1, 0, 0
        for row in range(n_rows):
            distance = 0
            for word in range(n_words):
                distance += _count_bits(codes[row, word] ^ query[word])
            if distance < radius:
                near_rows[n_kept], near_distances[n_kept] = row, distance
                tally[distance] += 1
                n_kept, n_inside = n_kept + 1, n_inside + 1
                while n_inside >= count:
                    radius -= 1
                    n_inside -= tally[radius]
        places = np.cumsum(tally) - tally
        for kept in range(n_kept):
            distance = near_distances[kept]
            if places[distance] < count:
                found[line, places[distance]] = near_rows[kept]
                places[distance] += 1
    return found
