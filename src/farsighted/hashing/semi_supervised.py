"""Hashing under a learned metric (Jain, Kulis and Grauman 2008)."""

from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from farsighted.errors import InputError
from farsighted.hashing.random_hyperplane import RandomHyperplaneHash
from farsighted.similarity.itml import ITML
from farsighted.similarity.sparse import products


class SemiSupervisedHash(RandomHyperplaneHash):
    """``sign(r'Gx)``, where ``G'G`` is a learned metric, so bits follow the learned angle.

    For dense rows ``G'r`` is worked out once. For sparse ones ``G`` stays implicit, and a bit is
    ``r'x`` plus a weighted sum of the row's products with the metric's constrained points.

    Parameters
    ----------
    metric : ITML or array of shape (features, features), optional
        A fitted metric, or ``G`` itself. Otherwise `fit` learns one from ``y``.
    n_bits : int, default=256
    centre : bool, default=False
        Measure angles about the mean of the dense rows fitted.
    random_state : int, RandomState or None, default=0
    """

    def __init__(
        self, metric: Any = None, n_bits: int = 256, *, centre: bool = False, random_state: Any = 0
    ) -> None:
        super().__init__(n_bits, centre=centre, random_state=random_state)
        self.metric = metric

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the hash functions, first learning the metric from ``y`` if it is not fitted."""
        super().fit(X)
        metric: Any = ITML(random_state=self.random_state) if self.metric is None else self.metric
        if not isinstance(metric, np.ndarray) and not hasattr(metric, "n_features_in_"):
            metric = clone(metric).fit(X, y)
        components = getattr(metric, "components_", metric)
        self.points_ = getattr(metric, "points_", None)
        if issparse(X) != (self.points_ is not None):
            raise InputError("the metric and the rows must both be sparse, or both dense")
        width = (components if self.points_ is None else self.points_).shape[1]
        if width != self.n_features_in_:
            raise InputError(f"the metric has {width} features, but X has {self.n_features_in_}")
        if self.points_ is None:
            normals = self._entries(np.arange(len(components)))
            self.normals_ = (components.T @ normals).astype(np.float32)
        else:
            self.weights_ = metric.coefficients_.T @ super()._project(self.points_)
        return self

    def _project(self, X: Any) -> np.ndarray:
        plain = super()._project(X)
        return plain if self.points_ is None else plain + products(X, self.points_) @ self.weights_
