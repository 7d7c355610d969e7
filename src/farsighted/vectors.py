"""Checking and reading matrices of row vectors, which may be larger than memory."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from farsighted.errors import InputError

_CHUNK_VALUES = 1 << 21


def row_chunks(X: np.ndarray) -> Iterator[slice]:
    """Runs of rows small enough to copy."""
    step = max(1, _CHUNK_VALUES // X.shape[1])
    return (slice(start, min(start + step, len(X))) for start in range(0, len(X), step))


def is_sparse(X: Any) -> bool:
    """Whether ``X`` is a SciPy sparse matrix, without importing SciPy."""
    return hasattr(X, "tocsr")


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN or one of pandas' own missing values."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself.
        return True


def as_floats(values: Any) -> np.ndarray:
    """A float64 copy, with NaN for whatever is missing."""
    try:
        return np.array(values, dtype=np.float64)
    except TypeError:
        values = np.array(values, dtype=object)
        return np.where(np.vectorize(is_missing, [bool])(values), np.nan, values).astype(np.float64)


def check_vectors(X: Any, name: str = "X", width: int | None = None) -> np.ndarray:
    """Return ``X`` as a finite numeric matrix. An array, mapped or not, is never copied."""
    if is_sparse(X):
        raise InputError(f"{name} is sparse, and must be dense here: call its toarray()")
    try:
        X = np.asarray(X) if isinstance(X, np.matrix) else np.asanyarray(X)
        if X.dtype.kind == "O":
            X = as_floats(X)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense matrix of numbers: {error}") from error
    if X.ndim != 2 or X.shape[1] == 0:
        raise InputError(f"{name} must have shape (items, features), not {X.shape}")
    if X.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {X.dtype}")
    if width is not None and X.shape[1] != width:
        raise InputError(f"{name} has {X.shape[1]} features a row, but {width} are expected")
    if X.dtype.kind == "f":
        for rows in row_chunks(X):
            finite = _is_finite(X[rows])
            if not finite.all():
                row = rows.start + int(np.argmin(finite.all(axis=1)))
                raise InputError(f"row {row} of {name} holds NaN or infinity: remove or repair it")
    return X


def check_rows(rows: Any, n_rows: int, name: str = "indices") -> np.ndarray:
    """Return row numbers as int64, given as numbers or as a mask over ``n_rows`` rows."""
    rows = np.atleast_1d(list(rows) if isinstance(rows, set | frozenset | Iterator) else rows)
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise InputError(f"{name} must be a list of row numbers, not {rows.dtype} {rows.shape}")
    if len(rows) == n_rows > 2 and rows.min() >= 0 and rows.max() <= 1:
        return np.flatnonzero(rows)  # A mask of 0 and 1: as row numbers, they would only repeat.
    outside = rows[(rows < 0) | (rows >= n_rows)]
    if outside.size:
        raise InputError(f"{name} names row {outside[0]}, but rows run from 0 to {n_rows - 1}")
    return rows.astype(np.int64)


def check_count(value: Any, name: str, most: float = np.inf) -> int:
    """Return a whole number from 1 to ``most``."""
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        allowed = "of 1 or more" if most == np.inf else f"from 1 to {most}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}")
    return int(value)


def unit_rows(X: np.ndarray) -> np.ndarray:
    """A float32 copy with rows of length one. Zero rows stay zero."""
    with np.errstate(over="ignore"):
        unit = np.array(X, dtype=np.float32, order="C")
        lengths = np.sqrt(np.einsum("ij,ij->i", unit, unit))
    if not (usual := (lengths > 1e-15) & (lengths < 1e15)).all():  # Some squares do not fit.
        extreme = ~usual
        rows = np.asarray(X)[extreme].astype(np.float64)
        rows /= np.abs(rows).max(axis=1, keepdims=True, initial=1e-300)
        unit[extreme], lengths[extreme] = rows, np.linalg.norm(rows, axis=1)
        lengths[lengths == 0] = 1
    unit /= lengths[:, None]
    return unit


def read_only(array: np.ndarray) -> np.ndarray:
    """A view typed like a memory-mapped array, so that Numba compiles one version for both."""
    view = array.view()
    view.flags.writeable = False
    return view


def _is_finite(block: np.ndarray) -> np.ndarray:
    if block.dtype == np.float16:  # NumPy tests half floats one by one; their bits are quicker.
        return (block.view(np.uint16) & 0x7C00) != 0x7C00
    return np.isfinite(block)
