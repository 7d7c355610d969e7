"""Compiled loops that measure rows where they lie, in half, single or double precision."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from farsighted.search.spaces.sums import TINY, Term
from farsighted.search.threads import in_parallel, shares, thread_count

CACHE_LINE = 64
ROWS_AHEAD = 4
_VALUES_FOR_A_THREAD = 1 << 19
_HALF_TO_SINGLE = np.float32(2.0**112)
_ANY_ORDER = {"reassoc", "contract"}


def as_bytes(X: np.ndarray) -> np.ndarray:
    """One type for every matrix of floats, so that each loop is compiled only once."""
    return read_only(np.asarray(X).view(np.uint8))


def read_only(array: np.ndarray) -> np.ndarray:
    """A view typed like a memory-mapped array."""
    view = array.view()
    view.flags.writeable = False
    return view


def over_candidates(
    term: Term, X: np.ndarray, queries: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """The sum of ``term`` between each query and each row on its line of candidates."""
    sums = np.empty(candidates.shape)
    data, candidates = as_bytes(X), np.ascontiguousarray(candidates, dtype=np.int64)
    in_parallel(
        lambda part: _over_candidates(int(term), data, queries[part], candidates[part], sums[part]),
        _thread_shares(len(queries), candidates.size * X.shape[1]),
    )
    return sums


def over_block(term: Term, block: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """The sum of ``term`` between every query and every row, in single precision."""
    sums = np.empty((len(block), len(queries)), dtype=np.float32)
    block = read_only(block.astype(np.float32, copy=False))
    queries = np.array(queries, dtype=np.float32, order="C")
    in_parallel(
        lambda part: _over_block(int(term), block[part], queries, sums[part]),
        _thread_shares(len(block), block.size * len(queries)),
    )
    return np.ascontiguousarray(sums.T)


def _thread_shares(lines: int, values: int) -> list[slice]:
    return shares(lines, min(thread_count(), values // _VALUES_FOR_A_THREAD))


@intrinsic
def prefetch(typing_context: Any, address: Any) -> Any:
    """Ask for the cache line at ``address``. It is only a hint, so any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        hint = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = number(0), number(3), number(1)
        target = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [target, for_reading, keep_close, is_data])

    return types.void(types.uintp), generate


@njit(nogil=True, cache=True)
def prefetch_row(data: np.ndarray, row: int) -> None:
    start = data.ctypes.data + row * data.shape[1]
    for offset in range(0, data.shape[1], CACHE_LINE):
        prefetch(np.uintp(start + offset))


@njit(nogil=True, cache=True)
def read_row(data: np.ndarray, row: int, values: np.ndarray) -> None:
    """Fill ``values``, of float64, from a row of `as_bytes`."""
    size = data.shape[1] // len(values)
    if size == 4:
        singles = data[row].view(np.float32)
        for j in range(len(values)):
            values[j] = singles[j]
    elif size == 8:
        doubles = data[row].view(np.float64)
        for j in range(len(values)):
            values[j] = doubles[j]
    else:  # Numba has no half floats: move the bits into a single's places, then fix the exponent.
        halves = data[row].view(np.uint16)
        for j in range(len(values)):
            bits = np.uint32((halves[j] & 0x8000) << 16 | (halves[j] & 0x7FFF) << 13)
            values[j] = bits.view(np.float32) * _HALF_TO_SINGLE


@njit(nogil=True, cache=True, fastmath=_ANY_ORDER, error_model="numpy")
def sum_of(term: int, row: np.ndarray, query: np.ndarray) -> float:
    total = query.dtype.type(0)
    if term == Term.PRODUCT.value:
        for j in range(len(query)):
            total += row[j] * query[j]
    elif term == Term.SQUARED.value:
        for j in range(len(query)):
            total += (row[j] - query[j]) * (row[j] - query[j])
    elif term == Term.CHI_SQUARED.value:
        for j in range(len(query)):
            gap = row[j] - query[j]
            total += gap * gap / (row[j] + query[j] + TINY)
    else:
        for j in range(len(query)):
            total += abs(row[j] - query[j])
    return total


@njit(nogil=True, cache=True)
def _over_candidates(
    term: int, data: np.ndarray, queries: np.ndarray, candidates: np.ndarray, sums: np.ndarray
) -> None:
    values = np.empty(queries.shape[1])
    count = candidates.shape[1]
    for line in range(len(queries)):
        query = queries[line]
        for place in range(count):
            prefetch_row(data, candidates[line, min(place + ROWS_AHEAD, count - 1)])
            read_row(data, candidates[line, place], values)
            sums[line, place] = sum_of(term, values, query)


@njit(nogil=True, cache=True)
def _over_block(term: int, block: np.ndarray, queries: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(block)):
        for line in range(len(queries)):
            sums[row, line] = sum_of(term, block[row], queries[line])
