"""Turning scores into probabilities that mean what they say."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from farsighted.models.labels import Labels

_MOST_ROWS = 1500
# Priors, as the spread of the log of a softmax's sharpness, and of a logistic curve's terms.
_SHARPNESS_SPREAD = 0.2
_SLOPE, _SLOPE_SPREAD, _SHIFT_SPREAD = 3.0, 1.0, 1.0


@dataclass(frozen=True)
class Calibration:
    """A softmax of the scores or, where there is a ``shift``, a logistic curve for each class."""

    sharpness: float | np.ndarray
    shift: np.ndarray | None

    @classmethod
    def fit(cls, held_out: Callable[[np.ndarray], np.ndarray], labels: Labels) -> Self:
        """Fit to ``held_out(places)``. A softmax has one parameter, so a sample of rows will do."""
        places = np.arange(len(labels.rows))
        if labels.multilabel:
            return cls(*_fit_logistic(held_out(places).astype(float), labels.members))
        places = np.random.default_rng(0).permutation(places)[:_MOST_ROWS]
        return cls(_fit_softmax(held_out(places), labels.members[places]), None)

    def __call__(self, scores: np.ndarray, familiarity: np.ndarray | None = None) -> np.ndarray:
        sharpened = self.sharpness * scores.astype(float)
        return softmax(sharpened) if self.shift is None else _logistic(sharpened + self.shift)


def softmax(values: np.ndarray) -> np.ndarray:
    odds = np.exp(np.maximum(values - values.max(axis=1, keepdims=True), -30))
    return odds / odds.sum(axis=1, keepdims=True)


def _logistic(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(values / 2)


def _fit_softmax(scores: np.ndarray, members: np.ndarray) -> float:
    """The likeliest sharpness. Its prior suits scores that run from -1 to 1."""
    usual = 0.9 + 1.35 * np.log(members.shape[1])
    usual /= max(
        1.0, float(np.median(np.ptp(scores, axis=1)) if len(scores) else 0) / 3
    )  # Logits run wider.

    def loss(stretch: float) -> float:
        chances = softmax(np.float32(usual * np.exp(stretch)) * scores)[members]
        return (stretch / _SHARPNESS_SPREAD) ** 2 / 2 - np.log(chances + 1e-3).sum()

    coarse = min(np.linspace(-2.4, 2.4, 13), key=loss)
    return float(usual * np.exp(min(coarse + np.linspace(-0.2, 0.2, 9), key=loss)))


def _fit_logistic(scores: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Platt scaling of all classes at once, by Newton's method with bounded steps."""
    slope, shift = np.full(scores.shape[1], _SLOPE), np.zeros(scores.shape[1])
    for _ in range(12):
        chances = _logistic(slope * scores + shift)
        errors, bends = members - chances, chances * (1 - chances)
        pull_slope = (errors * scores).sum(axis=0) + (_SLOPE - slope) / _SLOPE_SPREAD**2
        pull_shift = errors.sum(axis=0) - shift / _SHIFT_SPREAD**2
        a = (bends * scores**2).sum(axis=0) + _SLOPE_SPREAD**-2
        b, c = (bends * scores).sum(axis=0), bends.sum(axis=0) + _SHIFT_SPREAD**-2
        step = np.array([c * pull_slope - b * pull_shift, a * pull_shift - b * pull_slope])
        step /= a * c - b * b
        step /= np.abs(step).max(axis=0).clip(1)
        slope, shift = np.maximum(slope + step[0], 0.1), shift + step[1]
    return slope, shift
