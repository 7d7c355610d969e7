"""Sums over the features of a query and a row, in NumPy or by a compiled loop."""

from enum import IntEnum

import numpy as np

TINY = np.finfo(np.float32).tiny


class Term(IntEnum):
    """What is added up, feature by feature."""

    PRODUCT = 0
    SQUARED = 1
    ABSOLUTE = 2
    CHI_SQUARED = 3


def sums(term: Term, block: np.ndarray, query: np.ndarray) -> np.ndarray:
    """For each row of ``block``. Unlike in BLAS, equal rows have equal sums wherever they are."""
    block = block.astype(query.dtype, copy=False)
    if term is Term.PRODUCT:
        return np.einsum("ij,j->i", block, query)
    gaps = block - query
    if term is Term.ABSOLUTE:
        return abs(gaps).sum(axis=1)
    return np.einsum(
        "ij,ij->i", gaps, gaps if term is Term.SQUARED else gaps / (block + query + TINY)
    )


def sums_over_candidates(
    term: Term, X: np.ndarray, queries: np.ndarray, candidates: np.ndarray, compiled: bool
) -> np.ndarray:
    """Between each query and each row on its line of candidates, in double precision."""
    queries = np.array(queries, dtype=np.float64, order="C")
    if compiled:
        from farsighted.search.spaces.compiled import over_candidates

        return over_candidates(term, X, queries, candidates)
    lines = zip(candidates, queries, strict=True)
    return np.array([sums(term, X[rows], query) for rows, query in lines])
