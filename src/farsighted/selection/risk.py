"""Each row's chance of being predicted wrongly.

The margin alone misses errors that the classifier is sure of. So a second opinion takes one step
of self-training: kernel ridge on the anchors learns how the scores would move if every prediction
were a label. An anchor is judged with itself left out.
"""

import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import ANCHORS, VERSION, Encoder, build_graph, find_cells
from farsighted.models.interface import margins
from farsighted.models.ridge import invert
from farsighted.models.screen import anchor_coordinates
from farsighted.models.trained import TrainedModel
from farsighted.pool.exponentials import exp_kernel
from farsighted.pool.pool import Pool, chunks

MOST_CHECKED = 20_000
_MOST_HELD_OUT = 2000


class Risk:
    """The chances of error of one trained model. Each row is worked out once."""

    def __init__(self, trained: TrainedModel) -> None:
        # The model holds this, and a cycle would keep both in memory long after their use.
        self._trained, self._pool, labels = weakref.proxy(trained), trained.pool, trained.labels
        self._graph, self._multilabel = self._pool.keep(build_graph), labels.multilabel
        self._anchors = self._graph.raw(self._graph.anchors)
        self._known = np.full((len(self._pool), 2), np.nan, dtype=np.float32)
        # Scores usually run from -1 to 1, but logits run wider.
        self._scale = max(1.0, float(np.median(np.abs(trained.anchor_scores).max(axis=1))) / 1.5)
        scores = (trained.anchor_scores / self._scale).astype(np.float32)
        members = _predicted(scores, self._multilabel)
        _, anchors, labelled = np.intersect1d(self._graph.rows, labels.rows, return_indices=True)
        members[anchors] = labels.members[labelled]
        residuals = np.where(members, 1 - scores, -1 - scores)
        inverse = self._pool.keep(_anchor_inverse)
        self._weights = inverse @ residuals
        left_out = residuals - self._weights / inverse.diagonal()[:, None]
        self._revised = scores + left_out
        # Self-training widens all margins, which is no evidence.
        usual = [np.median(margins(s, self._multilabel)) + 1e-6 for s in (scores, self._revised)]
        self._slope = _fit_slope(trained, self._scale)
        self._revised_slope = self._slope * usual[0] / usual[1]
        self._note(self._graph.rows, scores, left_out)

    @classmethod
    def of(cls, trained: TrainedModel) -> "Risk":
        """The one that a goal's plan and the next batch share. Keep ``trained`` while using it."""
        if "risk" not in trained.shared:
            trained.shared["risk"] = cls(trained)
        return trained.shared["risk"]

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The classifier's margins for pool rows, and their chances of error."""
        new = np.unique(rows[np.isnan(self._known[rows, 1])])
        for part in (new[run] for run in chunks(len(new))):
            points = self._graph.place_rows(self._pool, part)
            vectors = self._graph.raw(points)
            moves = exp_kernel(vectors, self._anchors, self._graph.gamma(ANCHORS)) @ self._weights
            self._note(part, self._trained.score_rows(part, points) / self._scale, moves)
        return self._known[rows, 0].astype(float), self._known[rows, 1].astype(float)

    def screen(self, rows: np.ndarray) -> np.ndarray:
        """Rough chances of error, for which no kernel is worked out."""
        return self._pool.apply(self._screen, rows, self._pool.keep(find_cells))

    def of_many(self, rows: np.ndarray) -> np.ndarray:
        """Chances of error, with a second opinion for at most `MOST_CHECKED` smallest margins."""
        if len(rows) <= MOST_CHECKED:
            return self(rows)[1]
        chances = _chances(self._slope / self._scale * self._trained.predict_rows()["margin"][rows])
        riskiest = np.argpartition(-chances, MOST_CHECKED)[:MOST_CHECKED]
        chances[riskiest] = self(rows[riskiest])[1]
        return chances

    @cached_property
    def _screen(self) -> "_Screen":
        features, solver = self._pool.keep(_anchor_regression)
        logits = np.float32(self._revised_slope) * self._revised
        fitted = solver @ logits
        slopes, start = {}, 0
        for name, graph in self._graph.encoder.graphs.items():
            slopes[name] = graph.axes @ fitted[start : start + graph.axes.shape[1]]
            start += graph.axes.shape[1]
        offsets = fitted[-1] + c.SCREEN_LOCAL * (logits - features @ fitted)
        return _Screen(self._graph.encoder, slopes, offsets, self._multilabel)

    def _note(self, rows: np.ndarray, scores: np.ndarray, moves: np.ndarray) -> None:
        """Judge each prediction by its lead in the revised scores: negative if they overrule it."""
        predicted, revised = _predicted(scores, self._multilabel), scores + moves
        if self._multilabel:
            lead = np.where(predicted, revised, -revised).min(axis=1)
        else:
            lead = revised[predicted] - np.where(predicted, -np.inf, revised).max(axis=1)
        self._known[rows, 0] = margins(scores, self._multilabel)
        self._known[rows, 1] = _chances(self._revised_slope * lead)


def estimate_errors(trained: TrainedModel, rows: np.ndarray | None = None) -> np.ndarray:
    """For pool rows (all by default), the chance that the model's label is wrong."""
    if not trained.labels.informative:
        return 1 - trained.predict_rows(rows)["confidence"]
    return Risk.of(trained).of_many(np.arange(len(trained.pool)) if rows is None else rows)


@dataclass(frozen=True)
class _Screen:
    """A linear copy of the revised scores, plus part of what it misses at the row's anchor."""

    encoder: Encoder
    slopes: dict[str, np.ndarray]
    offsets: np.ndarray
    multilabel: bool

    def __call__(self, items: Any, cells: np.ndarray) -> np.ndarray:
        scores = self.offsets[cells]
        for name, slopes in self.slopes.items():
            scores += self.encoder.times(name, items, slopes)
        return _chances(margins(scores, self.multilabel))


def _chances(leads: np.ndarray) -> np.ndarray:
    """A logistic curve with polynomial tails, since some errors survive any margin."""
    logits = c.RISK_TAIL * np.arcsinh(leads.astype(float) / c.RISK_TAIL)
    return 1 / (1 + np.exp((logits - c.RISK_AT_TIE).clip(-30, 30)))


def _fit_slope(trained: TrainedModel, scale: float) -> float:
    """How fast errors thin out with the margin, by held-out predictions and a log-normal prior."""
    labels = trained.labels
    if not labels.contrasting:
        return c.RISK_SLOPE
    places = np.arange(len(labels.rows))[:: len(labels.rows) // _MOST_HELD_OUT + 1]
    scores = trained.held_out_scores(places) / scale
    wrong = (_predicted(scores, labels.multilabel) != labels.members[places]).any(axis=1)
    stretches = np.linspace(-2.5, 1.5, 81)
    chances = _chances(
        np.outer(c.RISK_SLOPE * np.exp(stretches), margins(scores, labels.multilabel))
    )
    # The mean, not the sum: chosen rows are harder than the rest, so more of them prove no more.
    fits = np.log(np.where(wrong, chances, 1 - chances) + 1e-2).mean(axis=1)
    return float(c.RISK_SLOPE * np.exp(stretches[np.argmax(fits - c.RISK_PRIOR * stretches**2)]))


def _predicted(scores: np.ndarray, multilabel: bool) -> np.ndarray:
    return (
        scores > 0 if multilabel else scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])
    )


def _anchor_inverse(pool: Pool) -> np.ndarray:
    def build() -> dict[str, np.ndarray]:
        graph = pool.keep(build_graph)
        anchors = graph.raw(graph.anchors)
        gram = exp_kernel(anchors, anchors, graph.gamma(ANCHORS))
        np.fill_diagonal(gram, 1 + c.SECOND_RIDGE)
        return {"inverse": invert(gram)}

    return pool.saved("risk", [VERSION, c.SECOND_RIDGE, pool.priors], build)["inverse"]


def _anchor_regression(pool: Pool) -> tuple[np.ndarray, np.ndarray]:
    """The anchors on each view's axes, with a column of ones; and ridge regression's solver."""
    coordinates = pool.keep(anchor_coordinates)
    X = np.hstack([coordinates, np.ones((len(coordinates), 1), dtype=np.float32)])
    return X, invert(X.T @ X + c.SECOND_RIDGE * np.eye(X.shape[1], dtype=np.float32)) @ X.T
