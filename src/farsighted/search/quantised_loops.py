"""The compiled loops of `QuantisedCandidates`."""

from typing import Any

import numpy as np

from farsighted.search.digit_lines import (
    GREATEST_WEIGHT,
    GROUP,
    MIDDLE_DIGIT,
    SPARE_PLACES,
    ZERO_DIGIT,
    any_below,
    pack_row,
    weigh_group,
)
from farsighted.search.heap import offer
from farsighted.search.spaces.compiled import allocating_loop, inner_loop

# The best even step for 16 levels of a Gaussian, in standard deviations (Max 1960).
_STEP = 0.3352


@allocating_loop
def encode(offsets: np.ndarray, first: int, lines: np.ndarray, steps: np.ndarray) -> None:
    """Write each row as digits of its own step, which also gives the row's length."""
    width = offsets.shape[1]
    digits, order = np.empty(width, np.uint16), np.arange(width).reshape(len(lines), -1)
    for row in range(len(offsets)):
        square = np.float32(1e-30)
        for j in range(width):
            square += offsets[row, j] * offsets[row, j]
        step = steps[first + row] = np.float32(_STEP * np.sqrt(square / width))
        for j in range(width):
            digits[j] = min(max(offsets[row, j] / step + np.float32(8), 0), 15)
        pack_row(digits, order, lines, first + row)


@allocating_loop
def nearest_partitions(
    products: np.ndarray, squares: np.ndarray, gaps: np.ndarray, nearest: np.ndarray
) -> None:
    """Fill each query's max-heap with centroids' squared distances, less its own squared length."""
    values, everyone = np.empty(len(squares) + GROUP, np.float32), np.empty(0, np.bool_)
    numbers = np.arange(len(squares))
    for query in range(len(products)):
        own = products[query]
        for j in range(len(squares)):
            values[j] = squares[j] - np.float32(2) * own[j]
        _keep_least(values, len(squares), numbers, everyone, gaps[query], nearest[query])


@allocating_loop
def probe(
    vectors: np.ndarray,
    queries: np.ndarray,
    partitions: np.ndarray,
    codes: Any,
    allowed: np.ndarray,
    estimates: np.ndarray,
    found: np.ndarray,
) -> None:
    """For each pair of a query and a partition, improve the query's heap of squared distances."""
    centroids, starts, rows, steps, lines = codes
    width, longest = vectors.shape[1], GROUP + int((starts[1:] - starts[:-1]).max())
    places = np.empty(longest + SPARE_PLACES, np.uint32)
    totals, sums = np.empty(longest, np.int32), np.empty(longest, np.float32)
    offset, weights = np.empty(width, np.float32), np.empty(width, np.int16)
    for pair in range(len(queries)):
        query, partition = queries[pair], partitions[pair]
        start, size = starts[partition], starts[partition + 1] - starts[partition]
        upcoming = starts[partitions[min(pair + 1, len(queries) - 1)]]
        _list_places(places, start, size, upcoming, len(rows))
        unit, square = _weigh_offset(vectors[query], centroids[partition], offset, weights)
        _add_lines(lines, places, size, weights, totals, sums)
        own, each = steps[start:], np.float32(width / _STEP**2)
        for j in range(size):
            sums[j] = square + own[j] * (own[j] * each - unit * sums[j])
        _keep_least(sums, size, rows[start:], allowed, estimates[query], found[query])


@inner_loop
def _keep_least(
    values: np.ndarray,
    count: int,
    rows: np.ndarray,
    allowed: np.ndarray,
    heap: np.ndarray,
    best: np.ndarray,
) -> None:
    """Offer the first ``count`` values to a heap. There must be room for a group more."""
    for first in range(0, count, GROUP):
        if not any_below(np.uintp(values.ctypes.data + 4 * first), heap[0]):
            continue
        for j in range(first, min(first + GROUP, count)):
            if values[j] < heap[0] and (len(allowed) == 0 or allowed[rows[j]]):
                offer(heap, best, values[j], np.intp(rows[j]))


@inner_loop
def _list_places(places: np.ndarray, start: int, size: int, upcoming: int, n_rows: int) -> None:
    """A partition's rows and then the next one's first, so that those are prefetched."""
    later = places[size:]
    for j in range(size):
        places[j] = np.uint32(start) + np.uint32(j)
    for j in range(SPARE_PLACES + GROUP):
        later[j] = np.uint32(upcoming) + np.uint32(j)
    for j in range(GROUP):  # The last group really reads these.
        later[j] = min(later[j], n_rows - 1)


@inner_loop
def _weigh_offset(
    vector: np.ndarray, centroid: np.ndarray, offset: np.ndarray, weights: np.ndarray
) -> tuple[np.float32, np.float32]:
    """Round the query's offset to ``weights``. Returns twice their unit, and its squared length."""
    peak, square = np.float32(1e-30).view(np.int32), np.float32(0)
    for j in range(len(vector)):
        offset[j] = vector[j] - centroid[j]
        square += offset[j] * offset[j]
    for j in range(len(vector)):  # Sizes rank as their bits do, and whole numbers are vectorised.
        peak = max(peak, np.int32(np.float32(abs(offset[j])).view(np.int32)))
    unit = np.int32(peak).view(np.float32) / np.float32(GREATEST_WEIGHT)
    for j in range(len(vector)):
        weights[j] = np.int32(np.rint(offset[j] / unit))
    return np.float32(2) * unit, square


@inner_loop
def _add_lines(
    lines: np.ndarray,
    places: np.ndarray,
    size: int,
    weights: np.ndarray,
    totals: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Set ``sums`` to the rows' digits, less the middle one, times ``weights``."""
    n_words, weight = lines.shape[2], np.int32(0)
    for j in range(len(weights)):
        weight += weights[j]
    for j in range(size):
        sums[j] = np.float32(ZERO_DIGIT - MIDDLE_DIGIT) * np.float32(weight)
    for line in range(len(lines)):
        start = np.uintp(lines.ctypes.data + line * lines.strides[0])
        own = np.uintp(weights.ctypes.data + line * 8 * n_words)
        for first in range(0, size, GROUP):
            at = np.uintp(4 * first)
            weigh_group(n_words, start, places.ctypes.data + at, own, totals.ctypes.data + at)
        for j in range(size):
            sums[j] += np.float32(totals[j])
