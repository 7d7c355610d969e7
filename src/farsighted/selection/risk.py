"""Each row's chance of being predicted wrongly.

The margin alone misses errors that the classifier is sure of. So a second model, kernel ridge on
the anchors' predicted classes, says how well a row's prediction fits those of the rest of the
pool. It judges each anchor with that anchor left out.
"""

from functools import cached_property, partial
from typing import Any

import numpy as np

from farsighted.models.anchor_graph import ANCHORS, VERSION, Encoder, build_graph
from farsighted.models.interface import margins
from farsighted.models.mixture import invert
from farsighted.models.trained import TrainedModel
from farsighted.pool.pool import Pool, chunks
from farsighted.pool.scaling import exp_kernel, keep_columns
from farsighted.selection import constants as c

_MOST_CHECKED = 20_000


class Risk:
    """The chances of error of one trained model. Each row is worked out once."""

    def __init__(self, trained: TrainedModel) -> None:
        self._trained, self._pool, labels = trained, trained.pool, trained.labels
        self._graph = self._pool.keep(build_graph)
        self._anchors = self._graph.raw(self._graph.anchors)
        scores = trained.anchor_scores
        # Scores usually run from -1 to 1, but logits run wider.
        self._scale = max(1.0, float(np.median(np.abs(scores).max(axis=1))) / 1.5)
        targets = self._predicted(scores).astype(np.float32)
        _, anchors, known = np.intersect1d(self._graph.rows, labels.rows, True, True)
        targets[anchors] = labels.members[known]
        mean, inverse = targets.mean(axis=0), self._pool.keep(_anchor_inverse)
        self._mean, self._weights = mean, inverse @ (targets - mean)
        self._known = np.full((len(self._pool), 2), np.nan, dtype=np.float32)
        left_out = targets - self._weights / inverse.diagonal()[:, None]
        self._blend = self._note(self._graph.rows, scores, left_out)

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The classifier's margins for pool rows, and their chances of error."""
        new = np.unique(rows[np.isnan(self._known[rows, 0])])
        for run in (new[run] for run in chunks(len(new))):
            vectors = self._graph.raw(self._graph.place_rows(self._pool, run))
            kernel = exp_kernel(vectors, self._anchors, self._graph.gamma(ANCHORS))
            self._note(run, self._trained.score_rows(run), kernel @ self._weights + self._mean)
        return tuple(self._known[rows].T.astype(float))

    def screen(self, rows: np.ndarray) -> np.ndarray:
        """Rough chances of error, from a linear copy of both models: no kernel is worked out."""
        return self._pool.apply(self._linear_copy, rows)

    def of_margins(self, margins: np.ndarray) -> np.ndarray:
        """Chances of error by the classifier's margins alone."""
        return _logistic(margins / self._scale)

    @cached_property
    def _linear_copy(self) -> Any:
        slopes = self._pool.keep(_anchor_regression) @ self._blend
        graphs, folded, start = self._graph.encoder.graphs, {}, 0
        for name, graph in graphs.items():
            folded[name] = graph.columns, graph.axes @ slopes[start : start + graph.axes.shape[1]]
            start += graph.axes.shape[1]
        encoder = Encoder(self._pool.scalings, {})
        return partial(
            _linear_chances, encoder, folded, slopes[-1], self._trained.labels.multilabel
        )

    def _predicted(self, scores: np.ndarray) -> np.ndarray:
        if self._trained.labels.multilabel:
            return scores > 0
        return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])

    def _note(self, rows: np.ndarray, scores: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Judge each prediction by its margin in the blend: negative if that overrules it."""
        multilabel, predicted = self._trained.labels.multilabel, self._predicted(scores)
        blend = (1 - c.SECOND_OPINION) / self._scale * scores + c.SECOND_OPINION * (2 * second - 1)
        if multilabel:
            lead = np.where(predicted, blend, -blend).min(axis=1)
        else:
            lead = blend[predicted] - np.where(predicted, -np.inf, blend).max(axis=1)
        self._known[rows] = np.column_stack([margins(scores, multilabel), _logistic(lead)])
        return blend


def error_chances(pool: Pool, labels: Any, trained: TrainedModel, rows: Any = None) -> np.ndarray:
    return estimate_errors(trained, rows)


def estimate_errors(trained: TrainedModel, rows: np.ndarray | None = None) -> np.ndarray:
    """For pool rows (all by default), the chance that the model's label is wrong.

    Of very many rows, only those with the smallest margins get the second opinion.
    """
    wanted = np.arange(len(trained.pool)) if rows is None else rows
    if not trained.labels.informative:
        return 1 - trained.predict_rows(rows)["confidence"]
    risk = Risk(trained)
    if len(wanted) <= _MOST_CHECKED:
        return risk(wanted)[1]
    chances = risk.of_margins(trained.predict_rows(None)["margin"][wanted])
    riskiest = np.sort(np.argpartition(-chances, _MOST_CHECKED)[:_MOST_CHECKED])
    chances[riskiest] = risk(wanted[riskiest])[1]
    return chances


def _logistic(margins: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp((c.RISK_SLOPE * margins.astype(float)).clip(-30, 30)))


def _linear_chances(
    encoder: Encoder, folded: dict, shift: np.ndarray, multilabel: bool, items: Any
) -> np.ndarray:
    scores = shift
    for name, (columns, slopes) in folded.items():
        unit = encoder.scale(name, items)
        scores = scores + (unit if columns is None else keep_columns(unit, columns)) @ slopes
    return _logistic(margins(scores, multilabel))


def _anchor_inverse(pool: Pool) -> np.ndarray:
    def build() -> dict[str, np.ndarray]:
        graph = pool.keep(build_graph)
        anchors = graph.raw(graph.anchors)
        gram = exp_kernel(anchors, anchors, graph.gamma(ANCHORS))
        np.fill_diagonal(gram, 1 + c.SECOND_RIDGE)
        return {"inverse": invert(gram)}

    return pool.saved("risk", [VERSION, c.SECOND_RIDGE, pool.priors], build)["inverse"]


def _anchor_regression(pool: Pool) -> np.ndarray:
    """Turns values at the anchors into slopes on each view's axes, and an intercept."""
    graph, items = pool.keep(build_graph), pool.take(pool.sample(ANCHORS))
    parts = [np.ones((len(items), 1), dtype=np.float32)]
    for name, own in graph.encoder.graphs.items():
        unit = graph.encoder.scale(name, items)
        parts.insert(
            -1, (unit if own.columns is None else keep_columns(unit, own.columns)) @ own.axes
        )
    X = np.hstack(parts)
    return invert(X.T @ X + np.float32(c.SECOND_RIDGE) * np.eye(X.shape[1], dtype=np.float32)) @ X.T
