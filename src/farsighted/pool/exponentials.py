"""Gaussian kernels and the squashing of tables, on one compiled exponential function."""

import numpy as np
from numba import njit

from farsighted.vectors import read_only

_LEAST_EXPONENT = np.float32(-58)  # Of two. Denormal results would slow every later product.
_LOG2_E = 1 / np.log(2)
# 2 ** x for x within a half of zero, to single precision: a Chebyshev fit, highest power first.
_POWER_OF_TWO = tuple(
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, [-0.5, 0.5])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(np.float32)
)


def exp_kernel(
    A: np.ndarray, B: np.ndarray, gamma: float, height: float = 1, onto: np.ndarray | None = None
) -> np.ndarray:
    """``height * exp(gamma * (a'b - 1))`` for each pair, added to ``onto``, which is used up."""
    values = (A @ B.T).astype(np.float32, copy=False)
    slope, offset = np.float32(gamma * _LOG2_E), np.float32((np.log(height) - gamma) * _LOG2_E)
    if onto is None:
        _exponentiate(values.reshape(-1), slope, offset)
        return values
    onto = np.ascontiguousarray(onto, dtype=np.float32)
    _add_exponentials(values.reshape(-1), slope, offset, onto.reshape(-1))
    return onto


def squash(rows: np.ndarray, centre: np.ndarray, scale: np.ndarray, last: float) -> np.ndarray:
    """Unit vectors along ``tanh((row - centre) * scale)``, followed by ``last``."""
    given = read_only(np.ascontiguousarray(rows, dtype=np.promote_types(rows.dtype, np.float32)))
    unit = np.empty((len(rows), rows.shape[1] + 1), dtype=np.float32)
    _squash(given, np.array([centre, scale * 2 * _LOG2_E], dtype=float), np.float32(last), unit)
    return unit


@njit(inline="always", fastmath={"contract"})
def _exp2(exponent: np.float32) -> np.float32:
    """Without AVX-512, NumPy's takes several times as long, and needs a pass of its own."""
    exponent = exponent if exponent > _LEAST_EXPONENT else _LEAST_EXPONENT
    whole = np.rint(exponent)
    value = np.float32(0)
    for coefficient in _POWER_OF_TWO:
        value = value * (exponent - whole) + coefficient
    return value * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _exponentiate(values: np.ndarray, slope: np.float32, offset: np.float32) -> None:
    for place in range(len(values)):
        values[place] = _exp2(slope * values[place] + offset)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _add_exponentials(
    values: np.ndarray, slope: np.float32, offset: np.float32, totals: np.ndarray
) -> None:
    for place in range(len(values)):
        totals[place] += _exp2(slope * values[place] + offset)


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _squash(rows: np.ndarray, lines: np.ndarray, last: np.float32, unit: np.ndarray) -> None:
    centre, scale, one = lines[0], lines[1], np.float32(1)
    for item in range(len(rows)):
        row, own, square = rows[item], unit[item], last * last
        for column in range(len(row)):
            exponent = np.float32((row[column] - centre[column]) * scale[column])
            fall = _exp2(-abs(exponent))
            own[column] = value = np.copysign((one - fall) / (one + fall), exponent)
            square += value * value
        own[-1], factor = last, one / np.sqrt(square)
        for column in range(len(own)):
            own[column] *= factor
