"""Weighted sums of four-bit digits, packed 128 to a cache line.

They are written in LLVM's portable vectors, which become whatever instructions the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from farsighted.search.spaces.compiled import CACHE_LINE, emit_prefetch

WORDS = CACHE_LINE // 2
DIGITS = 4 * WORDS
MIDDLE_DIGIT = 7.5
# The four products of a word must add up within 16 bits.
GREATEST_WEIGHT = 32767 // (4 * 15)
GROUP = 16
LINES_AHEAD = 96

_INTEGER = ir.IntType(32)
_LINE = ir.VectorType(ir.IntType(16), WORDS)
_SUMS = ir.VectorType(_INTEGER, GROUP)
_FLOATS = ir.VectorType(ir.FloatType(), GROUP)


@intrinsic
def weigh_group(typing_context: Any, lines: Any, places: Any, weights: Any, totals: Any) -> Any:
    """Weigh the lines at `GROUP` places, and prefetch those `LINES_AHEAD` further on.

    The arguments are addresses: of the lines, uint32 places, int16 weights and int32 totals.
    Digit ``32 p + w`` of a line is bits ``4 p`` to ``4 p + 3`` of word ``w``.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lines, places, weights, totals = arguments

        def pointer(kind: Any, address: Any, index: Any) -> Any:
            start = builder.inttoptr(address, kind.as_pointer())
            return builder.gep(start, [index], source_etype=kind)

        def load(kind: Any, address: Any, index: int) -> Any:
            return builder.load(pointer(kind, address, _INTEGER(index)), align=2, typ=kind)

        def line_at(slot: int) -> Any:
            return pointer(_LINE, lines, builder.zext(load(_INTEGER, places, slot), lines.type))

        factors = _factors(builder, [load(_LINE, weights, place) for place in range(4)])
        sums = []
        for slot in range(GROUP):
            emit_prefetch(builder, line_at(slot + LINES_AHEAD))
            sums.append(_weigh(builder, builder.load(line_at(slot), align=2, typ=_LINE), factors))
        builder.store(_add_across(builder, sums), pointer(_SUMS, totals, _INTEGER(0)), align=4)

    return types.void(*[types.uintp] * 4), generate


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


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), number, _INTEGER(0))
    return builder.shuffle_vector(first, first, _SUMS([0] * GROUP))


def _factors(builder: Any, weights: list[Any]) -> list[Any]:
    """A shifted word still holds its higher digits. Rather than mask them off, take their share
    out of the next weight: modulo 2^16, the sum is the same.
    """
    carried = [builder.shl(weight, _LINE([4] * WORDS)) for weight in weights[:-1]]
    return [weights[0], *map(builder.sub, weights[1:], carried)]


def _weigh(builder: Any, words: Any, factors: list[Any]) -> Any:
    """One line's sum, in 16 parts."""
    total = _LINE([0] * WORDS)
    for place, factor in enumerate(factors):
        shifted = builder.lshr(words, _LINE([4 * place] * WORDS))
        total = builder.add(total, builder.mul(shifted, factor))
    pairs, half = builder.bitcast(total, _SUMS), _SUMS([16] * GROUP)
    return builder.add(builder.ashr(pairs, half), builder.ashr(builder.shl(pairs, half), half))


def _add_across(builder: Any, vectors: list[Any]) -> Any:
    """The total of each vector, in one vector. Folding them in pairs shares the work."""
    evens, odds = (_SUMS(list(range(first, 2 * GROUP, 2))) for first in (0, 1))
    while len(vectors) > 1:
        vectors = [
            builder.add(builder.shuffle_vector(a, b, evens), builder.shuffle_vector(a, b, odds))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
    return vectors[0]
