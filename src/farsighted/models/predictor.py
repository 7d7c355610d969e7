"""Predictions and probabilities from a trained model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from farsighted.models.calibration import Calibration
from farsighted.models.expansion import GraphScores
from farsighted.models.interface import margins
from farsighted.models.screen import Screen
from farsighted.pool.layout import Layout
from farsighted.pool.pool import chunks
from farsighted.pool.views import take


@dataclass(frozen=True)
class Predictor:
    """Calibrated scores, small enough to send to shards."""

    scores: Callable[[Any], np.ndarray]
    calibration: Calibration

    def probabilities(self, items: Any) -> np.ndarray:
        return self.probabilities_of(outputs(self.scores, items))

    def predictions(self, items: Any) -> np.ndarray:
        return self.predictions_of(outputs(self.scores, items))

    def probabilities_of(self, outputs: np.ndarray) -> np.ndarray:
        return self.calibration(outputs[:, :-1], outputs[:, -1])

    def predictions_of(self, outputs: np.ndarray) -> np.ndarray:
        """Records of ``choice`` (a class number, or packed bits), ``confidence`` and ``margin``."""
        scores, chances = outputs[:, :-1], self.probabilities_of(outputs)
        multilabel = self.calibration.shift is not None
        if multilabel:
            choice = np.packbits(chances > 0.5, axis=1)
            confidence = np.maximum(chances, 1 - chances).prod(axis=1)
        else:
            choice, confidence = scores.argmax(axis=1).astype(np.int32), chances.max(axis=1)
        fields = [
            ("choice", choice.dtype, choice.shape[1:]),
            ("confidence", "f8"),
            ("margin", "f4"),
        ]
        records = np.empty(len(chances), dtype=fields)
        records["choice"], records["confidence"] = choice, confidence
        records["margin"] = margins(scores, multilabel) if scores.shape[1] > 1 - multilabel else 2
        return records


def outputs(scores: Callable[[Any], np.ndarray], items: Any, *links: np.ndarray) -> np.ndarray:
    """The items' scores and, in a last column, the chance that their class is none of those."""
    if isinstance(scores, Screen):
        return scores.outputs(items, links)
    if isinstance(scores, GraphScores):
        return scores.outputs(scores.encoder(items))
    return np.column_stack([scores(items), np.zeros(len(items))])


def in_chunks(function: Callable[[Any], np.ndarray], layout: Layout, X: Any) -> np.ndarray:
    """``function`` of new items, which are first checked against the pool's layout."""
    items = layout.check(X)
    if len(items) <= 1:
        return function(items)
    return np.concatenate([function(take(items, run)) for run in chunks(len(items))])


def name_choices(choices: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The labels that `Predictor.predictions` chose: classes, or frozen sets of them."""
    if choices.ndim == 1:
        return classes[choices]
    patterns, which = np.unique(choices, axis=0, return_inverse=True)
    members = np.unpackbits(patterns, axis=1, count=len(classes)).astype(bool)
    sets = (frozenset(classes[row].tolist()) for row in members)
    return np.fromiter(sets, dtype=object, count=len(members))[which.reshape(-1)]
