"""Any scikit-learn classifier as a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.base import clone

from farsighted.errors import InputError
from farsighted.models.folds import cross_validated_scores
from farsighted.models.labels import Labels
from farsighted.pool.pool import Pool
from farsighted.pool.views import Views, take, vectors_of
from farsighted.vectors import is_sparse


class Estimator:
    """Trains clones of a scikit-learn classifier on the items' complete views, as given."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def train(self, pool: Pool, labels: Labels) -> "EstimatorScorer":
        estimator = clone(self.estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, pool.seed % 2**32))
        views = tuple(name for name in pool.views if name not in pool.partial)
        return _fit(estimator, views, pool.take(labels.rows), labels.members, labels.multilabel)


@dataclass(frozen=True)
class EstimatorScorer:
    template: Any
    views: tuple[str, ...]
    items: Any
    members: np.ndarray
    multilabel: bool
    varied: np.ndarray  # The classes with both members and others; the rest have fixed scores.
    fitted: list[Any]

    def scores(self, items: Any) -> np.ndarray:
        scores = np.tile(np.where(self.members[0], 1.0, -1.0), (len(items), 1))
        items = _side_by_side(items, self.views)
        if self.multilabel:
            for column, estimator in zip(self.varied, self.fitted, strict=True):
                scores[:, column] = _decisions(estimator, items)[:, 1]
        elif self.fitted:
            decisions = _decisions(self.fitted[0], items)
            scores[:] = decisions.min(axis=1, keepdims=True)
            scores[:, self.varied] = decisions
        return scores

    def held_out_scores(self, places: np.ndarray) -> np.ndarray:
        def score(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            seen = self.views, take(self.items, train), self.members[train]
            return _fit(self.template, *seen, self.multilabel).scores(take(self.items, test))

        return cross_validated_scores(self.members, score, places)


def _fit(
    template: Any, views: tuple[str, ...], items: Any, members: np.ndarray, multilabel: bool
) -> EstimatorScorer:
    varied = np.flatnonzero(members.any(axis=0) & ~members.all(axis=0))
    targets = members.T[varied] if multilabel or not varied.size else [members.argmax(axis=1)]
    try:
        fitted = [clone(template).fit(_side_by_side(items, views), target) for target in targets]
    except ValueError as error:
        raise InputError(f"the model cannot train on {len(items)} labels: {error}") from error
    return EstimatorScorer(template, views, items, members, multilabel, varied, fitted)


def _decisions(estimator: Any, items: Any) -> np.ndarray:
    if hasattr(estimator, "decision_function"):
        values = estimator.decision_function(items)
        return np.column_stack([-values, values]) if values.ndim == 1 else values
    if hasattr(estimator, "predict_proba"):
        return 2 * estimator.predict_proba(items) - 1
    return np.where(estimator.predict(items)[:, None] == estimator.classes_, 1.0, -1.0)


def _side_by_side(items: Any, views: tuple[str, ...]) -> Any:
    if not isinstance(items, Views):
        return items
    blocks = [vectors_of(items.views[name]) for name in views]
    if not any(map(is_sparse, blocks)):
        return np.hstack(blocks)
    return csr_matrix(hstack([csr_matrix(block, dtype=np.float64) for block in blocks]))
