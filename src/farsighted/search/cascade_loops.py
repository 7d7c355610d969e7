"""The compiled loops of `Cascade`. Unsigned indices spare Numba a test for negative ones."""

from typing import Any, NamedTuple

import numpy as np

from farsighted.search.digit_lines import (
    GREATEST_WEIGHT,
    GROUP,
    LINES_AHEAD,
    MIDDLE_DIGIT,
    SPARE_PLACES,
    ZERO_DIGIT,
    advance_group,
    pack_row,
    weigh_group,
)
from farsighted.search.heap import offer
from farsighted.search.results import NO_ROW, Found
from farsighted.search.spaces.compiled import (
    CACHE_LINE,
    ROWS_AHEAD,
    allocating_loop,
    inner_loop,
    loop,
    prefetch,
    read_row,
)

_FIRST_BATCH, _BATCH = 512, 8192


@allocating_loop
def encode(
    residuals: np.ndarray,
    spread: np.ndarray,
    digits: np.ndarray,
    first: int,
    lines: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Write each row as a byte an axis, in units of ``spread`` times the row's own scale.

    ``digits`` says what goes where: ``j`` is the high half of byte j, ``width + j`` the low half,
    and ``2 * width`` is padding.
    """
    width = len(spread)
    whitened, halves = np.empty(width, np.float32), np.zeros(2 * width + 1, np.uint16)
    for row in range(len(residuals)):
        peak = np.float32(1e-4)
        for j in range(width):
            whitened[j] = residuals[row, j] / spread[j]
            peak = max(peak, abs(whitened[j]))
        scale = scales[first + row] = peak / np.float32(127.9)
        for j in range(width):
            byte = np.int32(whitened[j] / scale + np.float32(128))
            halves[j], halves[width + j] = byte >> 4, byte & 15
        pack_row(halves, digits, lines, first + row)


@allocating_loop
def locate(
    plane: np.ndarray, mean: np.ndarray, axes: np.ndarray, centroids: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The normal along the principal axes, and each centroid's signed distance from the plane.

    BLAS would wake its threads for this, and they would then spin on the cores that we need.
    """
    width, at_mean = len(mean), plane[-1]
    given, normal = np.empty(width, np.float32), np.empty(width, np.float32)
    for j in range(width):
        given[j] = plane[j]
        at_mean += plane[j] * mean[j]
    for axis in range(width):
        total = np.float32(0)
        for j in range(width):
            total += axes[axis, j] * given[j]
        normal[axis] = total
    gaps = np.empty(len(centroids), np.float32)
    for partition in range(len(centroids)):
        total = np.float32(0)
        for j in range(width):
            total += np.float32(centroids[partition, j]) * normal[j]
        gaps[partition] = total * units[1] + at_mean / units[0]
    return normal, gaps


@allocating_loop
def weigh_digits(
    normal: np.ndarray, axes: np.ndarray, steps: np.ndarray, variances: np.ndarray, lost: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Integer weights for each line, the factor and offset that turn its sum into a distance,
    and the standard deviation of what is unread before each line and after the last.
    """
    n_lines, n_digits = axes.shape
    weights = np.empty((n_lines, n_digits), np.int16)
    affine, errors = np.empty((n_lines, 2), np.float32), np.empty(n_lines + 1, np.float32)
    unread = 0.0
    for j in range(len(normal)):
        unread += normal[j] ** 2 * lost[j]
    for line in range(n_lines):
        peak = 1e-30
        for j in range(n_digits):
            peak = max(peak, abs(normal[axes[line, j]] * steps[line, j]))
        unit, total = peak / GREATEST_WEIGHT, 0
        for j in range(n_digits):
            exact = normal[axes[line, j]] * steps[line, j]
            weights[line, j] = round(exact / unit)
            total += weights[line, j]
            unread += (exact - unit * weights[line, j]) ** 2 * variances[line, j]
        affine[line, 0], affine[line, 1] = unit, (ZERO_DIGIT - MIDDLE_DIGIT) * unit * total
    errors[n_lines] = np.sqrt(unread)
    for line in range(n_lines - 1, -1, -1):
        for j in range(n_digits):
            unread += (normal[axes[line, j]] * steps[line, j]) ** 2 * variances[line, j]
        errors[line] = np.sqrt(unread)
    return weights, affine, errors


@allocating_loop
def read_all_lines(lines: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    """Fill ``totals``, of shape (lines, rows), where the rows are a multiple of `GROUP`."""
    places = np.empty(SPARE_PLACES, np.uint32)
    for place in range(SPARE_PLACES):
        places[place] = place
    for line in range(len(lines)):
        for row in range(0, lines.shape[1], GROUP):
            first = line * lines.shape[1] + row
            weigh_group(
                lines.shape[2],
                np.uintp(lines.ctypes.data + first * 2 * lines.shape[2]),
                places.ctypes.data,
                np.uintp(weights.ctypes.data + line * weights.strides[0]),
                np.uintp(totals.ctypes.data + 4 * first),
            )


@allocating_loop
def try_pilots(
    totals: np.ndarray,
    affine: np.ndarray,
    errors: np.ndarray,
    gaps: np.ndarray,
    scales: np.ndarray,
    allowed: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The ``count`` allowed pilots nearest the hyperplane, and each one's worst error on the way.

    ``totals`` is from `read_all_lines`. An error is in standard deviations of what was unread.
    """
    parts = np.zeros(len(gaps), np.float32)
    for line in range(len(totals)):
        for j in range(len(parts)):
            parts[j] += np.float32(totals[line, j]) * affine[line, 0] + affine[line, 1]
    heap, near = np.full(count, np.inf), np.full(count, NO_ROW)
    for j in range(len(parts)):
        if len(allowed) == 0 or allowed[j]:
            offer(heap, near, np.float64(abs(gaps[j] + scales[j] * parts[j])), j)
    strays = np.zeros(count)
    for place in range(count):
        j, unread = near[place], 0.0
        for line in range(len(totals) - 1 if j != NO_ROW else 0, 0, -1):
            unread += totals[line, j] * affine[line, 0] + affine[line, 1]
            # Where the hyperplane runs through a void, its nearest rows have strayed further than
            # any pilot. So each pilot is moved on to it, along every axis in proportion.
            moved = (errors[line] / errors[0]) ** 2 * (gaps[j] / scales[j] + parts[j])
            strays[place] = max(strays[place], abs(unread - moved) / errors[line])
    return near, strays


class _Scratch(NamedTuple):
    """Room for a batch, for finalists, and for a heap of the tops of their error bars.

    That heap bounds the k-th best distance before any row is measured.
    """

    batch: tuple[np.ndarray, ...]
    finalists: tuple[np.ndarray, ...]
    heap: tuple[np.ndarray, np.ndarray]
    totals: np.ndarray
    chosen: np.ndarray
    values: np.ndarray


def visit(partitions: np.ndarray, cut: float, query: Any, codes: Any, best: Found) -> None:
    """Improve the max-heap ``best`` from the rows within ``cut`` radii of the hyperplane."""
    scratch = _Scratch(
        (np.empty(_BATCH + SPARE_PLACES, np.uint32), *np.empty((2, _BATCH + GROUP), np.float32)),
        (np.empty(2 * _BATCH, np.int64), *np.empty((2, 2 * _BATCH))),
        (best.distances.copy(), best.rows.copy()),
        np.empty(GROUP, np.int32),
        np.empty(2 * _BATCH, np.int64),
        np.empty(len(query.plane) - 1),
    )
    _visit(partitions, cut, query, codes, best, scratch)


@loop
def _visit(
    partitions: np.ndarray, cut: float, query: Any, codes: Any, best: Any, scratch: Any
) -> None:
    """Rows are taken in batches, which start small while the k-th best distance is unknown."""
    gaps, scales = query.gaps, codes.scales
    places, sums, sizes = scratch.batch
    rows, estimates, errors = scratch.finalists
    assured, unused = scratch.heap
    batch = _BATCH if best.distances[0] < np.inf else _FIRST_BATCH
    opened, start, stop, n_finalists, gap = 0, 0, 0, 0, np.float32(0)
    while opened < len(partitions) or start < stop:
        count, bound = 0, np.float32(assured[0] / codes.unit)
        while count < batch and (opened < len(partitions) or start < stop):
            if start == stop:
                upcoming = partitions[min(opened + 1, len(partitions) - 1)]
                start, stop = _rows_within(upcoming, (abs(gaps[upcoming]) - bound) / cut, codes)
                for place in range(start, stop, CACHE_LINE // 4):
                    prefetch(np.uintp(scales.ctypes.data + 4 * place))
                gap = gaps[partitions[opened]]
                start, stop = _rows_within(partitions[opened], (abs(gap) - bound) / cut, codes)
                opened += 1
            taken = min(stop - start, batch - count)
            _start_rows(scratch.batch, count, taken, start, gap, scales)
            start, count = start + taken, count + taken
        count = _sift(scratch, count, bound, query, codes.lines)
        for j in range(count):
            prefetch(np.uintp(codes.rows.ctypes.data + 4 * np.intp(places[j])))
        for j in range(count):
            row = rows[n_finalists] = np.intp(codes.rows[places[j]])
            if len(query.allowed) == 0 or query.allowed[row]:
                estimate = estimates[n_finalists] = abs(sums[j]) * codes.unit
                error = errors[n_finalists] = sizes[j] * query.margins[-1] * codes.unit
                offer(assured, unused, estimate + error, row)
                n_finalists += 1
        if n_finalists > _BATCH or (opened == len(partitions) and start == stop):
            _measure(scratch, n_finalists, assured[0], query.plane, codes.matrix, best)
            n_finalists = 0
        batch = min(4 * batch, _BATCH)


@inner_loop
def _rows_within(partition: int, least_radius: float, codes: Any) -> tuple[int, int]:
    """The run of a partition's rows that may be this far from its centroid."""
    radii, parts = codes.radii, 0
    for part in range(radii.shape[1]):
        parts += not radii[partition, part] < np.float32(least_radius)  # NaN, with no bound or cut.
    start, size = codes.starts[partition], codes.starts[partition + 1] - codes.starts[partition]
    return start, start + size * parts // radii.shape[1]


@inner_loop
def _start_rows(
    batch: Any, at: int, count: int, start: int, gap: float, scales: np.ndarray
) -> None:
    """Apart, and counting from zero, these loops are vectorised."""
    places, sums, sizes, own = batch[0][at:], batch[1][at:], batch[2][at:], scales[start:]
    for j in range(count):
        places[j] = np.uint32(start) + np.uint32(j)
    for j in range(count):
        sums[j] = gap
    for j in range(count):
        sizes[j] = own[j]


@inner_loop
def _sift(scratch: Any, count: int, bound: float, query: Any, lines: np.ndarray) -> int:
    """Read one line after another, keeping only the rows that may yet come within ``bound``."""
    (places, sums, sizes), totals, n_words = scratch.batch, scratch.totals, lines.shape[2]
    for line in range(len(lines)):
        start = np.uintp(lines.ctypes.data + line * lines.shape[1] * 2 * n_words)
        weights = np.uintp(query.weights.ctypes.data + line * 8 * n_words)
        unit, offset, margin = query.affine[line, 0], query.affine[line, 1], query.margins[line]
        for j in range(SPARE_PLACES):
            places[count + j] = 0  # The last group reads past the end.
        for j in range(LINES_AHEAD):
            prefetch(start + np.uintp(places[j] * 2 * n_words))
        kept = np.uintp(0)
        for first in range(0, count, GROUP):
            at = np.uintp(4 * first)
            weigh_group(n_words, start, places.ctypes.data + at, weights, totals.ctypes.data)
            near = advance_group(
                totals.ctypes.data, sums.ctypes.data + at, sizes.ctypes.data + at,
                unit, offset, margin, bound,
            )  # fmt: skip
            if count - first < GROUP:
                near &= np.uintp((1 << (count - first)) - 1)
            # Most groups of narrow rows have no survivor. In the others, a branch is mispredicted.
            for j in range(GROUP if near else 0):
                slot = np.uintp(first + j)
                places[kept], sums[kept], sizes[kept] = places[slot], sums[slot], sizes[slot]
                kept += (near >> np.uintp(j)) & np.uintp(1)
        count = int(np.intp(kept))
    return count


@inner_loop
def _measure(
    scratch: Any, count: int, assured: float, plane: np.ndarray, matrix: Any, best: Any
) -> None:
    """Measure exactly the finalists whose error bars reach the k-th best.

    The likeliest go first, since they tighten the bound that the others must meet.
    """
    rows, estimates, errors = scratch.finalists
    chosen, values = scratch.chosen, scratch.values
    for stage in range(2):
        n_chosen, bound = 0, min(assured, best.distances[0])
        for j in range(count):
            likely = estimates[j] + errors[j] / 2 <= assured
            chosen[n_chosen] = rows[j]
            n_chosen += (likely == (stage == 0)) & (estimates[j] - errors[j] <= bound)
        for j in range(n_chosen):
            read_row(matrix, chosen[j], chosen[min(j + ROWS_AHEAD, n_chosen - 1)], values)
            signed = 0.0
            for feature in range(len(values)):
                signed += values[feature] * plane[feature]
            offer(best.distances, best.rows, abs(signed + plane[-1]), chosen[j])
