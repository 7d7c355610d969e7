"""Information-theoretic metric learning (Davis et al. 2007)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from farsighted.errors import InputError
from farsighted.similarity.bregman import project_cyclically
from farsighted.similarity.pairs import check_classes, check_pairs, near_pairs, random_pairs
from farsighted.similarity.sparse import SparseRows, products
from farsighted.similarity.validation import validated

_PAIRS_FOR_BOUNDS = 2000
# The implicit form is cubic in the points constrained.
_IMPLICIT_POINTS = (500, 4000)
_MOST_ROWS = 20_000
_PAIRS_PER_ROW = 12
# Near pairs should shrink or grow by this factor, in squared distance.
_NUDGE = 0.75
_NEGLIGIBLE = 1e-10


class ITML(TransformerMixin, BaseEstimator):
    """Learns ``(x - y)'A(x - y)``, near Euclidean but small for similar pairs and large for others.

    Dense rows give ``A = G'G`` explicitly. Sparse rows, of any width, give it implicitly:
    ``G = I + P'SP``, for the constrained points P.

    Parameters
    ----------
    slack : float, default=1.0
        How much the pairs count against staying Euclidean.
    bounds : (float, float), optional
        The squared distances that similar pairs should be within, and dissimilar pairs beyond.
        By default, the 5th and 95th percentiles among the rows.
    neighbours : bool, default=True
        With labels, two pairs in three join a row to a near one, and ask only that their distance
        shrink or grow by a set factor. False draws all at random, as published.
    n_pairs : int, default=12000
        The most pairs to draw from labels.
    max_iter : int, default=5
        The most sweeps over the pairs.
    tol : float, default=1e-3
        Stop when a sweep changes the multipliers by less than this share.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    components_ : array of shape (features, features)
        ``G``, for dense rows.
    points_, coefficients_ : sparse matrix, and array of shape (points, points)
        ``P`` and ``S``, for sparse rows.
    bounds_ : array of shape (2,)
    n_iter_ : int

    Examples
    --------
    >>> X = [[0.0, 0.0], [0.1, 5.0], [1.0, 0.0], [1.1, 5.0]]
    >>> Z = ITML().fit_transform(X, ["left", "left", "right", "right"])
    >>> bool(np.linalg.norm(Z[0] - Z[1]) < np.linalg.norm(Z[0] - Z[2]))
    True
    """

    def __init__(
        self,
        *,
        slack: float = 1.0,
        bounds: tuple[float, float] | None = None,
        neighbours: bool = True,
        n_pairs: int = 12_000,
        max_iter: int = 5,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.slack = slack
        self.bounds = bounds
        self.neighbours = neighbours
        self.n_pairs = n_pairs
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from labels: rows are similar when their labels are equal."""
        X, random = self._start(X)
        classes = check_classes(y, len(X))
        rows = random.permutation(len(X))[: _IMPLICIT_POINTS[0] if issparse(X) else _MOST_ROWS]
        X, classes = X[rows], classes[rows]
        count = -(-min(self.n_pairs, _PAIRS_PER_ROW * len(X)) // 6)
        near = (
            near_pairs(X, classes, 2 * count, random) if self.neighbours else np.empty((0, 2), int)
        )
        far = random_pairs(classes, count if self.neighbours else 3 * count, random)
        pairs = np.vstack([near, far])
        similar = classes[pairs[:, 0]] == classes[pairs[:, 1]]
        return self._learn(X, pairs, similar, len(near), random)

    def fit_pairs(self, X: Any, similar: Any = (), dissimilar: Any = ()) -> Self:
        """Learn from pairs of row numbers, each list of shape (pairs, 2)."""
        X, random = self._start(X)
        alike = check_pairs(similar, len(X), "similar")
        pairs = np.concatenate([alike, check_pairs(dissimilar, len(X), "dissimilar")])
        if not len(pairs):
            raise InputError("there is nothing to learn from: give similar or dissimilar pairs")
        return self._learn(X, pairs, np.arange(len(pairs)) < len(alike), 0, random)

    def transform(self, X: Any) -> Any:
        """``X @ G.T``, whose Euclidean distances are the learned ones."""
        check_is_fitted(self)
        X = validated(self, X, reset=False, sparse=True)
        if hasattr(self, "components_"):
            return X @ self.components_.T
        X = SparseRows(X, dtype=np.float64)
        return X + SparseRows(products(X, self.points_) @ self.coefficients_.T) @ self.points_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _start(self, X: Any) -> tuple[Any, np.random.RandomState]:
        counts = (self.n_pairs, self.max_iter)
        if not (0 < self.slack < np.inf and all(isinstance(n, Integral) and n > 0 for n in counts)):
            raise InputError("slack must be above zero, and n_pairs and max_iter at least 1")
        if self.bounds is not None and not 0 < self.bounds[0] <= self.bounds[1] < np.inf:
            raise InputError(f"bounds must have 0 < near <= far, not {self.bounds!r}")
        for stale in ("components_", "points_", "coefficients_"):
            self.__dict__.pop(stale, None)
        return validated(self, X, reset=True, sparse=True), check_random_state(self.random_state)

    def _learn(
        self,
        X: Any,
        pairs: np.ndarray,
        similar: np.ndarray,
        n_near: int,
        random: np.random.RandomState,
    ) -> Self:
        """The first ``n_near`` pairs are nudged, and the rest held to the bounds."""
        self.bounds_ = np.array(self.bounds or _usual_bounds(X, random), dtype=np.float64)
        # Pairs of one kind in a row would pull the metric far one way, and then back.
        order = np.random.RandomState(0).permutation(len(pairs))
        rows, pairs = np.unique(pairs[order], return_inverse=True)
        pairs, similar, near = pairs.reshape(-1, 2), similar[order], order < n_near
        if not issparse(X):
            self.components_ = self._solve(X[rows].astype(np.float64), pairs, similar, near)
            return self
        if len(rows) > _IMPLICIT_POINTS[1]:
            raise InputError(
                f"pairs of sparse rows may name at most {_IMPLICIT_POINTS[1]} rows: use fewer"
            )
        # The metric changes only within the points' span, so solve in a basis of that span.
        self.points_ = X[rows]
        values, vectors = np.linalg.eigh(products(self.points_, self.points_))
        kept = values > _NEGLIGIBLE * values[-1]
        roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
        change = self._solve(vectors * roots, pairs, similar, near) - np.eye(len(roots))
        self.coefficients_ = (vectors / roots) @ change @ (vectors / roots).T
        return self

    def _solve(
        self, points: np.ndarray, pairs: np.ndarray, similar: np.ndarray, near: np.ndarray
    ) -> np.ndarray:
        """``G``, the symmetric root of the metric."""
        differences = points[pairs[:, 0]] - points[pairs[:, 1]]
        squares = np.einsum("ij,ij->i", differences, differences)
        apart = squares > _NEGLIGIBLE * self.bounds_[0]
        nudged = squares * np.where(similar, _NUDGE, 1 / _NUDGE)
        targets = np.where(near, nudged, np.where(similar, *self.bounds_))
        solution = project_cyclically(
            differences[apart], similar[apart], targets[apart], self.slack, self.max_iter, self.tol
        )
        self.n_iter_ = solution.sweeps
        values, vectors = np.linalg.eigh(solution.metric)
        return (vectors * np.sqrt(values.clip(min=0))) @ vectors.T


def _usual_bounds(X: Any, random: np.random.RandomState) -> np.ndarray:
    first, second = (X[rows] for rows in random.randint(len(X), size=(2, _PAIRS_FOR_BOUNDS)))
    differences = first.astype(np.float64) - second
    squares = (differences * differences).sum(axis=1)
    return np.percentile(squares[squares > 0], [5, 95]) if squares.any() else np.ones(2)
