"""Predictions and probabilities from a trained classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from farsighted.models.calibration import Calibration


@dataclass(frozen=True)
class Predictor:
    """A calibrated classifier, small enough to send to shards."""

    scores: Callable[[Any], np.ndarray]
    calibration: Calibration

    def probabilities(self, items: Any) -> np.ndarray:
        return self.calibration(self.scores(items))

    def verdicts(self, items: Any) -> np.ndarray:
        """Records of each item's ``choice`` (a class number, or packed bits) and ``confidence``."""
        chances = self.probabilities(items)
        if self.calibration.shift is not None:
            choice = np.packbits(chances > 0.5, axis=1)
            confidence = np.maximum(chances, 1 - chances).prod(axis=1)
        else:
            choice, confidence = chances.argmax(axis=1).astype(np.int32), chances.max(axis=1)
        layout = [("choice", choice.dtype, choice.shape[1:]), ("confidence", np.float64)]
        verdicts = np.empty(len(chances), dtype=layout)
        verdicts["choice"], verdicts["confidence"] = choice, confidence
        return verdicts


@dataclass(frozen=True)
class Unanimous:
    """The classifier for labels that are all the same."""

    members: np.ndarray

    def scores(self, items: Any) -> np.ndarray:
        return np.ones((len(items), self.members.shape[1]))

    def held_out_scores(self, places: np.ndarray) -> np.ndarray:
        return self.scores(self.members[places])


def name_choices(choices: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The labels that `Predictor.verdicts` chose: classes, or frozen sets of them."""
    if choices.ndim == 1:
        return classes[choices]
    patterns, which = np.unique(choices, axis=0, return_inverse=True)
    members = np.unpackbits(patterns, axis=1, count=len(classes)).astype(bool)
    sets = (frozenset(classes[row].tolist()) for row in members)
    return np.fromiter(sets, dtype=object, count=len(members))[which.reshape(-1)]
