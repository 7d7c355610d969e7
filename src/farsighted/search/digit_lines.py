"""Weighted sums of four-bit digits, packed 128 to a cache line, or 64 to half of one.

They are written in LLVM's portable vectors, which become whatever instructions the processor has.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from farsighted.search.spaces.compiled import CACHE_LINE, emit_prefetch, inner_loop

WORDS, HALF_WORDS = CACHE_LINE // 2, CACHE_LINE // 4
MIDDLE_DIGIT = 7.5
# Sums are of each digit less this, so that eight products add up within 16 bits.
ZERO_DIGIT = 8
GREATEST_WEIGHT = 32767 // (8 * ZERO_DIGIT)
GROUP = 16
LINES_AHEAD = 96
SPARE_PLACES = LINES_AHEAD + GROUP  # `weigh_group` reads so many places past the last.

_INTEGER, _WORD = ir.IntType(32), ir.IntType(16)
_PAIRS = ir.VectorType(_INTEGER, HALF_WORDS // 2)
_SUMS = ir.VectorType(_INTEGER, GROUP)
_FLOATS = ir.VectorType(ir.FloatType(), GROUP)


def empty_lines(n_lines: int, n_rows: int, n_words: int) -> np.ndarray:
    """A line that straddled two cache lines would cost two reads."""
    size = n_lines * n_rows * n_words
    memory = np.empty(size + WORDS, np.uint16)
    skip = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[skip : skip + size].reshape(n_lines, n_rows, n_words)


@inner_loop
def pack_row(digits: np.ndarray, order: np.ndarray, lines: np.ndarray, row: int) -> None:
    """Write a row's lines as `weigh_group` reads them. ``order`` says which digits each holds."""
    n_words = lines.shape[2]
    for line in range(len(lines)):
        for word in range(n_words):
            packed = 0
            for place in range(4):
                packed |= digits[np.uintp(order[line, place * n_words + word])] << 4 * place
            lines[line, row, word] = packed


def _weigher(n_words: int) -> Any:
    line = ir.VectorType(_WORD, n_words)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lines, places, weights, totals = arguments

        def pointer(kind: Any, address: Any, index: Any) -> Any:
            start = builder.inttoptr(address, kind.as_pointer())
            return builder.gep(start, [index], source_etype=kind)

        def load(kind: Any, address: Any, index: int) -> Any:
            return builder.load(pointer(kind, address, _INTEGER(index)), align=2, typ=kind)

        def line_at(slot: int) -> Any:
            return pointer(line, lines, builder.zext(load(_INTEGER, places, slot), lines.type))

        own = [load(line, weights, place) for place in range(4)]
        factors = _factors(builder, own)
        middle = builder.mul(reduce(builder.add, own), line([ZERO_DIGIT] * n_words))
        zero = _fold(builder, middle)
        for first in range(0, GROUP, _PAIRS.count):
            sums = []
            for slot in range(first, first + _PAIRS.count):
                emit_prefetch(builder, line_at(slot + LINES_AHEAD))
                words = builder.load(line_at(slot), align=2, typ=line)
                sums.append(_weigh(builder, words, factors, zero))
            at = pointer(_PAIRS, totals, _INTEGER(first // _PAIRS.count))
            builder.store(_add_across(builder, sums), at, align=4)

    @intrinsic
    def weigh(typing_context: Any, lines: Any, places: Any, weights: Any, totals: Any) -> Any:
        return types.void(*[types.uintp] * 4), generate

    return weigh


_weigh_lines, _weigh_half_lines = _weigher(WORDS), _weigher(HALF_WORDS)


@njit(inline="always")
def weigh_group(n_words: int, lines: Any, places: Any, weights: Any, totals: Any) -> None:
    """Weigh the lines at `GROUP` places, and prefetch those `LINES_AHEAD` further on.

    The last four are addresses: of the lines, uint32 places, int16 weights and int32 totals.
    Digit ``n_words * p + w`` of a line is bits ``4 p`` to ``4 p + 3`` of word ``w``.
    """
    if n_words == WORDS:
        _weigh_lines(lines, places, weights, totals)
    else:
        _weigh_half_lines(lines, places, weights, totals)


@intrinsic
def advance_group(
    typing_context: Any, totals: Any, sums: Any, sizes: Any, unit: Any, offset: Any, margin: Any,
    bound: Any,
) -> Any:  # fmt: skip
    """Add a line's ``totals`` to a group's ``sums``, and set a bit for each row still near.

    The first three are addresses. A row is near if ``|sum| - margin * size <= bound``.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, sums, sizes = (
            builder.inttoptr(address, kind.as_pointer())
            for address, kind in zip(arguments[:3], (_SUMS, _FLOATS, _FLOATS), strict=True)
        )
        unit, offset, margin, bound = (_splat(builder, number) for number in arguments[3:])
        total = builder.sitofp(builder.load(totals, align=4, typ=_SUMS), _FLOATS)
        size = builder.load(sizes, align=4, typ=_FLOATS)
        step = builder.fmul(size, builder.fadd(builder.fmul(total, unit), offset))
        estimate = builder.fadd(builder.load(sums, align=4, typ=_FLOATS), step)
        builder.store(estimate, sums, align=4)
        unsigned = builder.and_(builder.bitcast(estimate, _SUMS), _SUMS([0x7FFFFFFF] * GROUP))
        gap = builder.fsub(builder.bitcast(unsigned, _FLOATS), builder.fmul(margin, size))
        near = builder.bitcast(builder.fcmp_ordered("<=", gap, bound), ir.IntType(GROUP))
        return builder.zext(near, arguments[0].type)

    return types.uintp(*[types.uintp] * 3, *[types.float32] * 4), generate


@intrinsic
def any_below(typing_context: Any, values: Any, bound: Any) -> Any:
    """Whether any of the `GROUP` singles at this address is less than ``bound``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        group = builder.load(
            builder.inttoptr(arguments[0], _FLOATS.as_pointer()), align=4, typ=_FLOATS
        )
        below = builder.fcmp_ordered("<", group, _splat(builder, arguments[1]))
        bits = builder.bitcast(below, ir.IntType(GROUP))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(types.uintp, types.float32), generate


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), number, _INTEGER(0))
    return builder.shuffle_vector(first, first, _SUMS([0] * GROUP))


def _factors(builder: Any, weights: list[Any]) -> list[Any]:
    """A shifted word still holds its higher digits. Rather than mask them off, take their share
    out of the next weight: modulo 2^16, the sum is the same.
    """
    carried = [builder.shl(weight, _each(weight, 4)) for weight in weights[:-1]]
    return [weights[0], *map(builder.sub, weights[1:], carried)]


def _weigh(builder: Any, words: Any, factors: list[Any], zero: Any) -> Any:
    """One line's sum, in eight parts."""
    shifted = (builder.lshr(words, _each(words, 4 * place)) for place in range(4))
    total = _fold(builder, reduce(builder.add, map(builder.mul, shifted, factors)))
    pairs = builder.bitcast(builder.sub(total, zero), _PAIRS)
    half = _each(pairs, 16)
    return builder.add(builder.ashr(pairs, half), builder.ashr(builder.shl(pairs, half), half))


def _fold(builder: Any, words: Any) -> Any:
    """The sum of a line's halves, or a half line as it is."""
    starts = range(0, words.type.count, HALF_WORDS)
    halves = (_pick(builder, words, words, range(at, at + HALF_WORDS)) for at in starts)
    return reduce(builder.add, halves)


def _add_across(builder: Any, vectors: list[Any]) -> Any:
    """The totals of eight vectors, in one. Only the last step crosses 128-bit lanes."""
    within, across = ((0, 2, 8, 10, 4, 6, 12, 14), 1), ((0, 1, 2, 3, 8, 9, 10, 11), 4)
    for places, apart in (within, within, across):
        others = [place + apart for place in places]
        vectors = [
            builder.add(_pick(builder, a, b, places), _pick(builder, a, b, others))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]


def _pick(builder: Any, a: Any, b: Any, places: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INTEGER, len(places))(list(places)))


def _each(vector: Any, number: int) -> Any:
    return vector.type([number] * vector.type.count)
