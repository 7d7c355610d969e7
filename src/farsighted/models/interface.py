"""What the learner asks of a model, and what it reads from the scores."""

from typing import Any, Protocol

import numpy as np

from farsighted.models.labels import Labels
from farsighted.pool.pool import Pool


class Scorer(Protocol):
    """A trained model. Its `scores` is sent to shards, so that must not hold the pool."""

    def scores(self, items: Any) -> np.ndarray:
        """One-against-the-rest values of shape (items, classes); above zero means a member."""

    def held_out_scores(self, places: np.ndarray) -> np.ndarray:
        """`scores` for some of the labelled rows, each by a model that did not see its label."""


class Model(Protocol):
    """A way to train scorers. It keeps no state between calls."""

    def train(self, pool: Pool, labels: Labels) -> Scorer:
        """Train on labels that are `Labels.contrasting`."""


def margins(scores: np.ndarray, multilabel: bool) -> np.ndarray:
    """How far each row of scores is from changing its prediction."""
    if multilabel:
        return np.abs(scores).min(axis=1)
    best_two = np.partition(scores, -2, axis=1)[:, -2:]
    return best_two[:, 1] - best_two[:, 0]


def uncertainty(margins: np.ndarray) -> np.ndarray:
    """Margins as weights that fall from 1, on a scale set by the median margin."""
    return np.exp(-margins / max(float(np.median(margins)), 1e-9))
