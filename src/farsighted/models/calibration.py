"""Turning scores into probabilities that mean what they say."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from farsighted.models import constants as c
from farsighted.models.labels import Labels

_MOST_ROWS = 1500
_NEVER = 0.0, -30.0


@dataclass(frozen=True)
class Calibration:
    """A softmax of the scores or, where there is a ``shift``, a logistic curve for each class."""

    slope: float | np.ndarray
    shift: np.ndarray | None

    @classmethod
    def fit(
        cls, held_out: Callable[[np.ndarray], np.ndarray], labels: Labels, typical: np.ndarray
    ) -> Self:
        """Fit to ``held_out(places)``, with a prior from the scores of ``typical`` pool rows."""
        places = np.arange(len(labels.rows))
        if labels.multilabel:
            return cls(*_fit_logistic(held_out(places).astype(float), labels.members))
        # With its only label left out, a class cannot be predicted: that says nothing of the model.
        places = places[labels.members @ ((labels.members.sum(axis=0) > 1) | labels.described)]
        places = np.random.default_rng(0).permutation(places)[:_MOST_ROWS]
        return cls(_fit_softmax(held_out(places), labels.members[places], typical), None)

    def __call__(self, scores: np.ndarray, unseen: np.ndarray | None = None) -> np.ndarray:
        """Each item's chance of an ``unseen`` class is shared out evenly among the known ones."""
        logits = self.slope * scores.astype(float)
        if self.shift is not None:
            return logistic(logits + self.shift)
        if scores.shape[1] == 1:  # Nothing shows what other classes look like, or if there are any.
            return np.full(scores.shape, 0.5)
        chances = softmax(logits)
        if unseen is not None:
            chances += unseen[:, None] * (1 / scores.shape[1] - chances)
        return chances


def fit_unseen(
    gram: np.ndarray, places: np.ndarray, labels: Labels, named: np.ndarray
) -> tuple[float, float]:
    """A logistic curve from an item's kernel to its nearest label to its class being unseen.

    ``gram`` is between pool rows and the labels at ``places``. Hiding the nearest label's class
    shows how near an unseen class would come. The prior is Good and Turing's (Good 1953).
    """
    if labels.multilabel or not labels.contrasting:
        return _NEVER
    codes, counts = labels.codes[places], labels.members.sum(axis=0)
    nearest = gram.argmax(axis=1)
    known = gram.max(axis=1)
    hidden = np.where(codes == codes[nearest, None], gram.min(axis=1)[:, None], gram).max(axis=1)
    if c.DEBUG is not None:
        c.DEBUG.append((known, hidden))
    middle, low = np.quantile(known, c.KNOWN_Q), np.median(hidden)
    variance = c.UNSEEN_VAR * (known.var() + hidden.var()) / 2 + 1e-6
    slope = max(0.0, float(middle - low) / variance)
    prior = np.clip(
        (np.sum((counts == 1) & ~named) + 1) / (counts.sum() + 2), c.LEAST_UNSEEN, c.MOST_UNSEEN
    )
    if (named & (counts == 0)).any():  # An item far from every label may well be of such a class.
        return _NEVER
    return -float(slope), float(slope * (middle + low) / 2 + np.log(prior / (1 - prior)))


def softmax(values: np.ndarray) -> np.ndarray:
    odds = np.exp(np.maximum(values - values.max(axis=-1, keepdims=True), -30))
    return odds / odds.sum(axis=-1, keepdims=True)


def logistic(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(values / 2)


def _fit_softmax(scores: np.ndarray, members: np.ndarray, typical: np.ndarray) -> float:
    """Temperature scaling (Guo et al. 2017), with a log-normal prior."""
    usual = 0.9 + 1.35 * np.log(members.shape[1])
    usual /= max(1.0, float(np.median(np.ptp(typical, axis=1))) / 3)  # Logits run wider.

    def loss(stretch: float) -> float:
        chances = softmax(np.float32(usual * np.exp(stretch)) * scores)[members]
        return (stretch / c.SLOPE_SPREAD) ** 2 / 2 - np.log(chances + 1e-3).sum()

    coarse = min(np.linspace(-2.4, 2.4, 13), key=loss)
    return float(usual * np.exp(min(coarse + np.linspace(-0.2, 0.2, 9), key=loss)))


def _fit_logistic(scores: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Platt scaling of all classes at once, by Newton's method, with priors of unit variance."""
    slope, shift = np.full(scores.shape[1], c.PLATT_SLOPE), np.zeros(scores.shape[1])
    for _ in range(12):
        chances = logistic(slope * scores + shift)
        errors, variances = members - chances, chances * (1 - chances)
        gradient = [
            (errors * scores).sum(axis=0) + c.PLATT_SLOPE - slope,
            errors.sum(axis=0) - shift,
        ]
        moments = [(variances * scores**power).sum(axis=0) for power in range(3)]
        hessian = np.array([[moments[2] + 1, moments[1]], [moments[1], moments[0] + 1]])
        step = np.linalg.solve(hessian.T, np.transpose(gradient)[..., None])[..., 0].T
        step /= np.abs(step).max(axis=0).clip(1)
        slope, shift = np.maximum(slope + step[0], 0.1), shift + step[1]
    return slope, shift
