"""The three kinds of pool: a dense matrix, a sparse matrix, or a sequence of anything."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from farsighted.array_store import checksum
from farsighted.errors import InputError
from farsighted.vectors import check_vectors

_FINGERPRINT_ROWS = 64


def is_sparse(items: Any) -> bool:
    return hasattr(items, "tocsr")


def check_matrix(X: Any, name: str, width: int | None = None, known_finite: int = 0) -> np.ndarray:
    """Floats stored row by row, as the compiled loops need. Such an array is not copied."""
    X = _checked(X, name, width, known_finite)
    if X.dtype not in (np.float16, np.float32, np.float64):
        return X.astype(np.float32 if X.itemsize <= 2 else np.float64, order="C")
    return X if X.flags.c_contiguous else np.ascontiguousarray(X)


def check_sequence(items: Any, name: str, width: int | None, known_finite: int = 0) -> Any:
    """Items for a kernel: a checked matrix if they are one, or else a list."""
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"{name} must be a list of items: put a single item in brackets")
    if width is None and hasattr(items, "__array__"):
        items = np.asanyarray(items)
    is_matrix = isinstance(items, np.ndarray) and items.ndim == 2 and items.dtype.kind in "fiub"
    if is_matrix or width is not None:
        return _checked(items, name, width, known_finite)
    return list(items)


def _checked(X: Any, name: str, width: int | None, known_finite: int) -> np.ndarray:
    """The first ``known_finite`` rows of an array were checked when they were indexed."""
    if known_finite and isinstance(X, np.ndarray) and X.ndim == 2:
        check_vectors(X[known_finite:], f"the new part of {name}", width)
        return X
    return check_vectors(X, name, width)


def join(first: Any, second: Any) -> Any:
    """Two pools of one kind, end to end."""
    if is_sparse(first):
        from scipy.sparse import vstack

        return type(first)(vstack([first, second]))
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    return [*first, *second]


def fingerprint(items: Any) -> str:
    """A checksum of a few rows, which tells one matrix from another without reading it all."""
    if isinstance(items, list):
        return ""
    rows = items[np.linspace(0, len(items) - 1, _FINGERPRINT_ROWS).astype(int)]
    return checksum(np.asarray(rows.data if is_sparse(rows) else rows, dtype=np.float64))
