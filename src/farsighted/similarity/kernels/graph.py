"""A kernel bent towards the data's neighbour graph (Sindhwani, Niyogi and Belkin 2005)."""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from farsighted.errors import InputError
from farsighted.similarity.kernels.base import Items, Kernel, sample_of
from farsighted.similarity.kernels.vector import RBF


class GraphDeformed(Kernel):
    """``k(x, z) - k_x' (I + M K)^-1 M k_z``, where ``M`` is ``strength`` times the graph Laplacian.

    Parameters
    ----------
    base : Kernel, optional
        The kernel to deform; `RBF` by default.
    neighbours : int, default=6
    strength : float, default=1.0
        Zero leaves the base kernel as it is.
    max_points : int, default=2000
        The graph is built on a sample of this size, since fitting is cubic in it.
    """

    def __init__(
        self,
        base: Kernel | None = None,
        neighbours: int = 6,
        strength: float = 1.0,
        max_points: int = 2000,
    ) -> None:
        self.base = base
        self.neighbours = neighbours
        self.strength = strength
        self.max_points = max_points

    def fit(self, items: Items) -> Self:
        return self.deform(copy(self.base or RBF()).fit(items), items)

    def deform(self, base: Callable[[Items, Items], np.ndarray], items: Items) -> Self:
        """`fit`, on a base kernel whose scales are already frozen."""
        from scipy.linalg import solve
        from scipy.sparse.csgraph import laplacian
        from sklearn.neighbors import kneighbors_graph

        if self.neighbours < 1 or not 0 <= self.strength < np.inf:
            raise InputError("the graph needs at least one neighbour, and a strength of 0 or more")
        self.base_ = base
        self.points_ = sample_of(items, self.max_points)
        gram = np.asarray(base(self.points_, self.points_), dtype=np.float64)
        self.correction_ = np.zeros_like(gram)
        if len(gram) > 1:
            distances = (gram.diagonal()[:, None] + gram.diagonal() - 2 * gram).clip(min=0)
            edges = kneighbors_graph(
                distances, min(self.neighbours, len(gram) - 1), metric="precomputed"
            )
            penalty = self.strength * laplacian(edges.maximum(edges.T)).tocsr()
            self.correction_ = solve(np.eye(len(gram)) + penalty @ gram, penalty.toarray())
        return self

    def __call__(self, A: Items, B: Items) -> np.ndarray:
        to_a = self.base_(A, self.points_)
        to_b = to_a if B is A else self.base_(B, self.points_)
        return self.base_(A, B) - np.linalg.multi_dot([to_a, self.correction_, to_b.T])
