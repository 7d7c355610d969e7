"""Compiled loops that measure rows where they lie, in half, single or double precision."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from farsighted.search.spaces.sums import TINY, Summand
from farsighted.threads import in_parallel, shares, thread_count
from farsighted.vectors import read_only

CACHE_LINE = 64
ROWS_AHEAD = 4
_VALUES_FOR_A_THREAD = 1 << 19
_HALF_TO_SINGLE = np.float32(2.0**112)

# Sums may be taken in any order, which lets them use vector instructions.
_compile = partial(
    njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}, no_cfunc_wrapper=True
)
allocating_loop = _compile(cache=True)
# Loops that allocate nothing need not count references to arrays, which costs more than a row.
loop = _compile(cache=True, _nrt=False)
inner_loop = _compile(no_cpython_wrapper=True, _nrt=False)


def any_floats(X: np.ndarray) -> tuple[np.ndarray, ...]:
    """One type for every matrix of floats, so that each loop is compiled only once.

    It is the matrix as 16-bit words, as singles and as doubles; those that it is not are empty.
    """
    typed = (X if X.dtype == kind else np.empty((0, 0), kind) for kind in (np.float32, np.float64))
    return tuple(map(read_only, (X.view(np.uint16), *typed)))


def over_candidates(
    term: Summand, X: np.ndarray, queries: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """The sum of ``term`` between each query and each row on its line of candidates."""
    sums, values = np.empty(candidates.shape), np.empty(X.shape[1])
    _over_candidates(
        int(term), any_floats(X), queries, np.ascontiguousarray(candidates), values, sums
    )
    return sums


def over_block(term: Summand, block: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """The sum of ``term`` between every query and every row, in single precision."""
    sums = np.empty((len(block), len(queries)), dtype=np.float32)
    block = read_only(block.astype(np.float32, copy=False))
    queries = np.array(queries, dtype=np.float32, order="C")
    in_parallel(
        lambda part: _over_block(int(term), block[part], queries, sums[part]),
        shares(len(block), min(thread_count(), block.size * len(queries) // _VALUES_FOR_A_THREAD)),
    )
    return np.ascontiguousarray(sums.T)


def emit_prefetch(builder: Any, address: Any) -> None:
    """Ask for a cache line. It is only a hint, so any address is safe."""
    pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    hint = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
    for_reading, into_second_level, is_data = number(0), number(2), number(1)
    builder.call(
        function, [builder.bitcast(address, pointer), for_reading, into_second_level, is_data]
    )


@intrinsic
def prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit_prefetch(builder, builder.inttoptr(arguments[0], ir.IntType(8).as_pointer()))

    return types.void(types.uintp), generate


@inner_loop
def read_row(matrix: Any, row: int, upcoming: int, values: np.ndarray) -> None:
    """Fill ``values``, of float64, from a row of `any_floats`, and prefetch another."""
    halves, singles, doubles = matrix
    start = halves.ctypes.data + upcoming * 2 * halves.shape[1]
    for offset in range(0, 2 * halves.shape[1], CACHE_LINE):
        prefetch(np.uintp(start + offset))
    if len(singles):
        for j in range(len(values)):
            values[j] = singles[row, j]
    elif len(doubles):
        for j in range(len(values)):
            values[j] = doubles[row, j]
    else:  # Numba has no half floats: move the bits into a single's places, then fix the exponent.
        for j in range(len(values)):
            bits = np.uint32((halves[row, j] & 0x8000) << 16 | (halves[row, j] & 0x7FFF) << 13)
            values[j] = bits.view(np.float32) * _HALF_TO_SINGLE


@inner_loop
def _sum_of(term: int, row: np.ndarray, query: np.ndarray) -> float:
    total = query.dtype.type(0)
    if term == Summand.PRODUCT.value:
        for j in range(len(query)):
            total += row[j] * query[j]
    elif term == Summand.SQUARED.value:
        for j in range(len(query)):
            total += (row[j] - query[j]) * (row[j] - query[j])
    elif term == Summand.CHI_SQUARED.value:
        for j in range(len(query)):
            gap = row[j] - query[j]
            total += gap * gap / (row[j] + query[j] + TINY)
    else:
        for j in range(len(query)):
            total += abs(row[j] - query[j])
    return total


@loop
def _over_candidates(
    term: int,
    matrix: Any,
    queries: np.ndarray,
    candidates: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    count = candidates.shape[1]
    for line in range(len(queries)):
        query = queries[line]
        for place in range(count):
            ahead = min(line * count + place + ROWS_AHEAD, candidates.size - 1)
            read_row(
                matrix, candidates[line, place], candidates[ahead // count, ahead % count], values
            )
            sums[line, place] = _sum_of(term, values, query)


@loop
def _over_block(term: int, block: np.ndarray, queries: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(block)):
        for line in range(len(queries)):
            sums[row, line] = _sum_of(term, block[row], queries[line])
