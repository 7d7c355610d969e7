"""Gaussian kernels between unit vectors, which take most of a round's time."""

import numpy as np
from numba import njit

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
    slope, offset = np.float32([gamma * _LOG2_E, (np.log(height) - gamma) * _LOG2_E])
    if onto is None:
        _exponentiate(values.reshape(-1), slope, offset)
        return values
    onto = np.ascontiguousarray(onto, dtype=np.float32)
    _add_exponentials(values.reshape(-1), slope, offset, onto.reshape(-1))
    return onto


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
