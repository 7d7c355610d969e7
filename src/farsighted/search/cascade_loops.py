"""The compiled loops of `Cascade`. A line is 128 four-bit digits: one cache line."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from farsighted.search.spaces.compiled import (
    CACHE_LINE,
    ROWS_AHEAD,
    prefetch,
    prefetch_row,
    read_row,
    sum_of,
)
from farsighted.search.spaces.sums import Term

WORDS = CACHE_LINE // 2
DIGITS = 4 * WORDS
MIDDLE_DIGIT = 7.5
# Four products of a weight and a digit must fit in 16 bits.
_GREATEST_WEIGHT = 32767 // (4 * 15)
_LINES_AHEAD = 24
_BATCH = 4096
_STRIDE = 16


@intrinsic
def _weigh_line(typing_context: Any, line: Any, weights: Any) -> Any:
    """The dot product of the digits at one address with the 16-bit weights at another.

    Written in LLVM's portable vectors, which become whatever instructions the processor has.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, number = ir.VectorType(ir.IntType(16), WORDS), ir.IntType(32)
        line, weights = (builder.inttoptr(address, vector.as_pointer()) for address in arguments)
        words, total = builder.load(line, align=2, typ=vector), vector([0] * WORDS)
        for place in range(4):
            shifted = builder.lshr(words, vector([4 * place] * WORDS))
            address = builder.gep(weights, [number(place)], source_etype=vector)
            weight = builder.load(address, align=2, typ=vector)
            digits = builder.and_(shifted, vector([15] * WORDS))
            total = builder.add(total, builder.mul(digits, weight))
        wide = ir.VectorType(number, WORDS)
        add_up = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(number, [wide]), f"llvm.vector.reduce.add.v{WORDS}i32"
        )
        return builder.call(add_up, [builder.sext(total, wide)])

    return types.int32(types.uintp, types.uintp), generate


@njit(nogil=True, cache=True, fastmath={"contract", "nnan", "nsz", "reassoc"})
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
        for line in range(len(lines)):
            for word in range(WORDS):
                packed = 0
                for place in range(4):
                    packed |= halves[np.uintp(digits[line, place * WORDS + word])] << 4 * place
                lines[line, first + row, word] = packed


@njit(nogil=True, cache=True)
def weigh_digits(
    normal: np.ndarray, axes: np.ndarray, steps: np.ndarray, variances: np.ndarray, lost: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Integer weights for each line, the factor and offset that turn its sum into a distance,
    and the standard deviation of what is unread before each line and after the last.
    """
    n_lines = len(axes)
    weights = np.empty((n_lines, DIGITS), np.int16)
    affine, errors = np.empty((n_lines, 2), np.float32), np.empty(n_lines + 1, np.float32)
    unread = 0.0
    for j in range(len(normal)):
        unread += normal[j] ** 2 * lost[j]
    for line in range(n_lines):
        peak = 1e-30
        for j in range(DIGITS):
            peak = max(peak, abs(normal[axes[line, j]] * steps[line, j]))
        unit, total = peak / _GREATEST_WEIGHT, 0
        for j in range(DIGITS):
            exact = normal[axes[line, j]] * steps[line, j]
            weights[line, j] = round(exact / unit)
            total += weights[line, j]
            unread += (exact - unit * weights[line, j]) ** 2 * variances[line, j]
        affine[line, 0], affine[line, 1] = unit, -MIDDLE_DIGIT * unit * total
    errors[n_lines] = np.sqrt(unread)
    for line in range(n_lines - 1, -1, -1):
        for j in range(DIGITS):
            unread += (normal[axes[line, j]] * steps[line, j]) ** 2 * variances[line, j]
        errors[line] = np.sqrt(unread)
    return weights, affine, errors


@njit(nogil=True, cache=True)
def read_all_lines(
    lines: np.ndarray, scales: np.ndarray, weights: np.ndarray, affine: np.ndarray
) -> np.ndarray:
    """What each line adds to each row's signed distance."""
    parts = np.empty((len(lines), len(scales)), np.float32)
    for line in range(len(lines)):
        start, weight = lines[line].ctypes.data, weights[line].ctypes.data
        unit, offset = affine[line, 0], affine[line, 1]
        for row in range(len(scales)):
            total = np.float32(_weigh_line(np.uintp(start + row * CACHE_LINE), weight))
            parts[line, row] = scales[row] * (total * unit + offset)
    return parts


@njit(nogil=True, cache=True)
def visit(partitions: np.ndarray, cut: float, query: Any, codes: Any, best: Any) -> None:
    """Improve the max-heap ``best`` from the rows that lie within ``cut`` radii of the hyperplane.

    Rows are gathered in batches, which grow as the k-th best distance settles.
    """
    gaps, starts, radii, scales = query.gaps, codes.starts, codes.radii, codes.scales
    places = np.empty(_BATCH + _LINES_AHEAD, np.uint32)
    sums, sizes = np.empty(_BATCH, np.float32), np.empty(_BATCH, np.float32)
    count, batch = 0, _BATCH if best.distances[0] < np.inf else _BATCH // 8
    for partition in partitions:
        gap, start = gaps[partition], starts[partition]
        least_radius = (abs(gap) - best.distances[0] / codes.unit) / cut
        stop = start
        while stop < starts[partition + 1] and not radii[stop] < least_radius:
            stop = min(stop + _STRIDE, starts[partition + 1])
        while start < stop:
            taken = min(stop - start, batch - count)
            for j in range(taken):
                slot, place = np.uintp(count + j), np.uintp(start + j)
                places[slot], sums[slot], sizes[slot] = place, gap, scales[place]
            start, count = start + taken, count + taken
            if count == batch:
                _settle(places, sums, sizes, count, query, codes, best)
                count, batch = 0, min(2 * batch, _BATCH)
    _settle(places, sums, sizes, count, query, codes, best)


@njit(nogil=True, cache=True)
def _settle(
    places: np.ndarray,
    sums: np.ndarray,
    sizes: np.ndarray,
    count: int,
    query: Any,
    codes: Any,
    best: Any,
) -> None:
    """Read one line after another, dropping rows that can no longer come near enough."""
    bound = np.float32(best.distances[0] / codes.unit)
    for line in range(len(codes.lines)):
        start, weight = codes.lines[line].ctypes.data, query.weights[line].ctypes.data
        unit, offset, margin = query.affine[line, 0], query.affine[line, 1], query.margins[line]
        kept = np.uintp(0)
        for j in range(count):
            prefetch(np.uintp(start + np.uintp(places[np.uintp(j + _LINES_AHEAD)]) * CACHE_LINE))
            place, size = places[np.uintp(j)], sizes[np.uintp(j)]
            total = np.float32(_weigh_line(np.uintp(start + np.uintp(place) * CACHE_LINE), weight))
            estimate = sums[np.uintp(j)] + size * (total * unit + offset)
            places[kept], sums[kept], sizes[kept] = place, estimate, size
            kept += np.uintp(abs(estimate) - margin * size <= bound)
        count = np.intp(kept)

    kept_rows = 0
    for j in range(count):
        row = codes.rows[places[j]]
        if len(query.allowed) == 0 or query.allowed[row]:
            places[kept_rows], sums[kept_rows] = row, abs(sums[j])
            sizes[kept_rows] = sizes[j] * query.margins[-1]
            kept_rows += 1
    _measure(places[:kept_rows], sums, sizes, query.plane, codes.data, codes.unit, best)


@njit(nogil=True, cache=True)
def _measure(
    rows: np.ndarray,
    estimates: np.ndarray,
    errors: np.ndarray,
    plane: np.ndarray,
    data: np.ndarray,
    unit: float,
    best: Any,
) -> None:
    """Measure exactly those rows whose error bars reach the k-th best."""
    distances, best_rows = best
    hoped, unused = distances.copy(), best_rows.copy()
    for j in range(len(rows)):
        _offer(hoped, unused, (estimates[j] + errors[j]) * unit, 0)
    count = 0
    for j in range(len(rows)):
        if (estimates[j] - errors[j]) * unit <= hoped[0]:
            rows[count] = rows[j]
            count += 1
    normal, values = plane[:-1], np.empty(len(plane) - 1)
    for j in range(count):
        prefetch_row(data, np.intp(rows[min(j + ROWS_AHEAD, count - 1)]))
        read_row(data, np.intp(rows[j]), values)
        distance = abs(sum_of(Term.PRODUCT.value, values, normal) + plane[-1])
        _offer(distances, best_rows, distance, np.intp(rows[j]))


@njit(nogil=True, cache=True)
def _offer(distances: np.ndarray, rows: np.ndarray, distance: float, row: int) -> None:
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
