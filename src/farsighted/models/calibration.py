"""Turning scores into probabilities that mean what they say."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from farsighted.models.labels import Labels


@dataclass(frozen=True)
class Calibration:
    sharpness: float
    multilabel: bool

    @classmethod
    def fit(cls, held_out: np.ndarray, labels: Labels) -> Self:
        def loss(sharpness: float) -> float:
            chances = cls(sharpness, labels.multilabel)(held_out)
            return float(((chances - labels.members) ** 2).sum())

        return cls(min(np.geomspace(0.5, 30, 20), key=loss), labels.multilabel)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        if self.multilabel:
            return 0.5 + 0.5 * np.tanh(self.sharpness * scores)
        odds = np.exp(self.sharpness * (scores - scores.max(axis=1, keepdims=True)), dtype=float)
        return odds / odds.sum(axis=1, keepdims=True)


def softmax(values: np.ndarray) -> np.ndarray:
    odds = np.exp(np.maximum(values - values.max(axis=1, keepdims=True), -30))
    return odds / odds.sum(axis=1, keepdims=True)
