"""Any scikit-learn classifier as a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from farsighted.errors import InputError
from farsighted.models.folds import cross_validated_scores
from farsighted.models.labels import Labels
from farsighted.pool.pool import Pool
from farsighted.similarity.kernels import take


class Estimator:
    """Trains clones of a scikit-learn classifier on the items as they were given."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def train(self, pool: Pool, labels: Labels) -> "EstimatorClassifier":
        estimator = clone(self.estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, pool.seed % 2**32))
        return _fit(estimator, pool.take(labels.rows), labels.members, labels.multilabel)


@dataclass(frozen=True)
class EstimatorClassifier:
    template: Any
    items: Any
    members: np.ndarray
    multilabel: bool
    varied: np.ndarray  # The classes with both members and others; the rest have fixed scores.
    fitted: list[Any]

    def scores(self, items: Any) -> np.ndarray:
        scores = np.tile(np.where(self.members[0], 1.0, -1.0), (len(items), 1))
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
            seen = take(self.items, train), self.members[train]
            return _fit(self.template, *seen, self.multilabel).scores(take(self.items, test))

        return cross_validated_scores(self.members, score, places)


def _fit(template: Any, items: Any, members: np.ndarray, multilabel: bool) -> EstimatorClassifier:
    varied = np.flatnonzero(members.any(axis=0) & ~members.all(axis=0))
    targets = members.T[varied] if multilabel or not varied.size else [members.argmax(axis=1)]
    try:
        fitted = [clone(template).fit(items, target) for target in targets]
    except ValueError as error:
        raise InputError(f"the model cannot train on {len(items)} labels: {error}") from error
    return EstimatorClassifier(template, items, members, multilabel, varied, fitted)


def _decisions(estimator: Any, items: Any) -> np.ndarray:
    if hasattr(estimator, "decision_function"):
        values = estimator.decision_function(items)
        return np.column_stack([-values, values]) if values.ndim == 1 else values
    if hasattr(estimator, "predict_proba"):
        return 2 * estimator.predict_proba(items) - 1
    return np.where(estimator.predict(items)[:, None] == estimator.classes_, 1.0, -1.0)
