"""Turning scores into probabilities that mean what they say."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from farsighted.models import constants as c
from farsighted.models.labels import Labels

_MOST_ROWS = 1500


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
        usual = _usual_slope(labels, typical)
        return cls(_fit_softmax(held_out(places), labels.members[places], usual), None)

    def __call__(self, scores: np.ndarray, unseen: np.ndarray | None = None) -> np.ndarray:
        """Each item's chance of an ``unseen`` class is shared out evenly among the known ones."""
        logits = self.slope * scores.astype(float, order="F")  # Short rows are slow to sum.
        if self.shift is not None:
            return logistic(logits + self.shift)
        if scores.shape[1] == 1:  # Nothing shows what other classes look like, or if there are any.
            return np.full(scores.shape, 0.5)
        chances = softmax(logits)
        if unseen is not None:
            chances += unseen[:, None] * (1 / scores.shape[1] - chances)
        return chances


@dataclass(frozen=True)
class Unseen:
    """The chance that an item's class has no label yet, from its kernel to the nearest label."""

    floor: float = 0.0
    ceiling: float = 0.0
    slope: float = 0.0
    shift: float = 0.0

    @classmethod
    def fit(cls, gram: np.ndarray, members: np.ndarray, places: np.ndarray, labels: Labels) -> Self:
        """``gram`` is between pool rows and the examples at ``places``: labels, or descriptions.

        Hiding the class of a row's nearest label shows how near an unseen class would come, and a
        linear discriminant tells the two cases apart. Its prior is the share of labels that are
        alone in their class (Good 1953), or more early on, when a person may have skipped one.
        """
        codes = members[places].argmax(axis=1) if members.size else places
        if labels.multilabel or len(np.unique(codes)) < 2:
            return cls()
        alone = np.sum((labels.members.sum(axis=0) == 1) & (members.sum(axis=0) == 1))
        alone /= len(labels.rows) + 1
        own = codes == codes[gram.argmax(axis=1), None]
        known, hidden = gram.max(axis=1), np.where(own, gram.min(), gram).max(axis=1)
        # Among many classes, one that was skipped is a smaller part of the pool.
        most = c.UNSEEN_PRIOR * min(1, c.UNSEEN_CLASSES / members.shape[1]) ** 0.5
        left_out = most / (1 + (len(members) / members.shape[1] / c.UNSEEN_FADE) ** 2)
        prior = float(np.clip(alone, max(left_out, 0.005), 0.8))
        high, low = float(np.quantile(known, (1 + prior) / 2)), float(np.median(hidden))
        slope = (low - high) / (c.UNSEEN_VARIANCE * float(known.var() + hidden.var()) / 2 + 1e-6)
        shift = float(np.log(prior / (1 - prior)) - slope * (high + low) / 2)
        # Some unseen classes are twins of known ones, and no distance shows them.
        floor, ceiling = min(c.UNSEEN_FLOOR, 0.6 * alone), max(most, c.UNSEEN_ALONE * alone)
        return cls(float(floor), float(ceiling), slope, shift)

    def __call__(self, nearest: np.ndarray) -> np.ndarray:
        curve = logistic(self.slope * nearest + self.shift)
        return self.floor + (self.ceiling - self.floor) * curve


def softmax(values: np.ndarray) -> np.ndarray:
    odds = np.exp(np.maximum(values - values.max(axis=-1, keepdims=True), -30))
    return odds / odds.sum(axis=-1, keepdims=True)


def logistic(values: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(values / 2)


def _usual_slope(labels: Labels, typical: np.ndarray) -> float:
    """The slope to expect of a softmax. It rises with the classes, as their scores get fainter."""
    count, n_classes = labels.members.shape
    usual = 0.9 + 1.35 * np.log(n_classes)
    usual /= max(1.0, float(np.median(np.ptp(typical, axis=1))) / 3)  # Logits run wider.
    if labels.descriptions:  # Their guesses are surer than they should be.
        return usual * (1 - c.NAME_OVERCONFIDENCE / (1 + count / n_classes))
    if n_classes >= 10:  # The gap between the runners-up shows how widely wrong classes scatter.
        third, second = np.partition(typical, [-3, -2], axis=1)[:, -3:-1].T
        return float(np.clip(c.SLOPE_BY_GAP / ((second - third).mean() + 1e-9), usual, 5 * usual))
    return usual


def _fit_softmax(scores: np.ndarray, members: np.ndarray, usual: float) -> float:
    """Temperature scaling (Guo et al. 2017), with a log-normal prior about the ``usual`` slope."""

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
