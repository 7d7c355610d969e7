"""Sparse rows as items, and the kernels that compare them."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from farsighted.errors import InputError
from farsighted.similarity.kernels import Kernel
from farsighted.vectors import check_vectors


class SparseRows(csr_array):
    """A sparse matrix that has a length, like any other sequence of items."""

    def __len__(self) -> int:
        return self.shape[0]


def check_sparse(X: Any, name: str, width: int | None = None) -> SparseRows:
    """Return ``X``, sparse or dense, as finite sparse rows."""
    if not issparse(X):
        X = check_vectors(X, name).astype(np.float64)
    if X.ndim != 2 or X.dtype.kind not in "fiub":
        raise InputError(f"{name} must be a matrix of real numbers, not {X.dtype} {X.shape}")
    if width is not None and X.shape[1] != width:
        raise InputError(f"{name} has {X.shape[1]} features a row, but {width} are expected")
    rows = SparseRows(X, dtype=np.float64)
    if not np.isfinite(rows.data).all():
        raise InputError(f"{name} holds NaN or infinity: remove or repair those rows")
    return rows


def used_columns(X: Any) -> tuple[np.ndarray, csr_array]:
    """The columns that hold anything, and ``X`` with those alone."""
    columns, renumbered = np.unique(X.indices, return_inverse=True)
    return columns, csr_array((X.data, renumbered, X.indptr), shape=(X.shape[0], len(columns)))


def products(A: Any, B: Any) -> np.ndarray:
    """``A @ B.T``, in time and memory that do not depend on the number of columns."""
    if A.shape[0] < B.shape[0]:
        return products(B, A).T
    columns, narrow = used_columns(B)
    places = np.searchsorted(columns, A.indices)
    shared = np.append(columns, -1)[places] == A.indices
    ends = np.r_[0, np.cumsum(shared)][A.indptr]
    alike = csr_array((A.data[shared], places[shared], ends), shape=(A.shape[0], len(columns)))
    return (alike @ narrow.T).toarray()


class SparseDot(Kernel):
    """``x'Ay``, where A is the identity or an `ITML` fitted on sparse rows."""

    def __init__(self, metric: Any = None) -> None:
        self.metric = metric
        if metric is not None:
            # With G = I + P'SP, x'G'Gy is x'y + (Px)' change (Py).
            S = metric.coefficients_
            self._change = S + S.T + S.T @ products(metric.points_, metric.points_) @ S

    def __call__(self, A: Any, B: Any) -> np.ndarray:
        gram = products(A, B)
        if self.metric is not None:
            to_a, to_b = products(A, self.metric.points_), products(B, self.metric.points_)
            gram += np.linalg.multi_dot([to_a, self._change, to_b.T])
        return gram

    def diagonal(self, A: Any) -> np.ndarray:
        squares = A.multiply(A).sum(axis=1)
        if self.metric is not None:
            to_a = products(A, self.metric.points_)
            squares += np.einsum("ij,ij->i", to_a @ self._change, to_a)
        return squares


class SparseCosine(Kernel):
    """The cosine. A zero row is at distance 1 from everything, as it is among dense rows."""

    def __call__(self, A: Any, B: Any) -> np.ndarray:
        dot = SparseDot()
        lengths = np.sqrt(np.outer(dot.diagonal(A), dot.diagonal(B)))
        return dot(A, B) / np.where(lengths > 0, lengths, 1)

    def diagonal(self, A: Any) -> np.ndarray:
        return np.ones(A.shape[0])


def sparse_kernel(metric: Any) -> Kernel:
    """The kernel that measures sparse rows by ``metric``."""
    if isinstance(metric, str) and metric in ("cosine", "euclidean"):
        return SparseCosine() if metric == "cosine" else SparseDot()
    if not hasattr(metric, "points_"):
        raise InputError(
            "sparse rows need the metric cosine, euclidean, or an ITML fitted on sparse rows: "
            "for any other, use X.toarray()"
        )
    return SparseDot(metric)
