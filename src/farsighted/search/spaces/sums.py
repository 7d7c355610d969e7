"""Sums over the features of a query and a row."""

from enum import IntEnum

import numpy as np

TINY = np.finfo(np.float32).tiny


class Summand(IntEnum):
    """What is added up, feature by feature."""

    PRODUCT = 0
    SQUARED = 1
    ABSOLUTE = 2
    CHI_SQUARED = 3


def sums(term: Summand, block: np.ndarray, query: np.ndarray) -> np.ndarray:
    """For each row of ``block``. Unlike in BLAS, equal rows have equal sums wherever they are."""
    block = block.astype(query.dtype, copy=False)
    if term is Summand.PRODUCT:
        return np.einsum("ij,j->i", block, query)
    gaps = block - query
    if term is Summand.ABSOLUTE:
        return abs(gaps).sum(axis=1)
    return np.einsum(
        "ij,ij->i", gaps, gaps if term is Summand.SQUARED else gaps / (block + query + TINY)
    )
