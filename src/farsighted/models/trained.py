"""All that follows from one state of the labels, whatever the model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import ANCHORS, build_graph
from farsighted.models.calibration import Calibration
from farsighted.models.expansion import GraphScores
from farsighted.models.graph import GraphRidge, GraphScorer
from farsighted.models.interface import Model, Scorer
from farsighted.models.labels import Labels
from farsighted.models.predictor import Predictor, outputs
from farsighted.models.screen import ROWS_AT_ONCE, fit_screen, link_pool
from farsighted.pool.pool import Pool, chunks
from farsighted.pool.views import Views

_WORTH_LINKING_ALL = 0.05  # A share of the pool. Links for all of it are kept in the cache.


@dataclass(eq=False)
class TrainedModel:
    """What strategies and predictions ask of a model. Each part is worked out when first needed."""

    pool: Pool
    model: Model
    labels: Labels
    shared: dict[str, Any] = field(default_factory=dict)  # What strategies work out from it.

    @cached_property
    def scorer(self) -> Scorer:
        # Only the default model can do without labels that differ.
        model = self.model if self.labels.contrasting else GraphRidge()
        return model.train(self.pool, self.labels)

    @property
    def scores(self) -> Any:
        """A function from items to their scores, which can be sent to shards."""
        return self.scorer.scores

    def score_rows(self, rows: np.ndarray, points: Views | None = None) -> np.ndarray:
        """The scores of pool rows. It saves time to give their ``points``, if those are at hand."""
        if points is not None and isinstance(self.scores, GraphScores):
            return self.scores.outputs(points)[:, :-1]
        return self._outputs(rows)[:, :-1]

    @property
    def anchor_scores(self) -> np.ndarray:
        return self._anchor_outputs[:, :-1]

    @cached_property
    def held_out(self) -> np.ndarray:
        """The scores of the labelled rows, each by a model that did not see its label."""
        return self.scorer.held_out_scores(np.arange(len(self.labels.rows)))

    def held_out_scores(self, places: np.ndarray) -> np.ndarray:
        if len(places) == len(self.labels.rows) or "held_out" in vars(self):
            return self.held_out[places]
        return self.scorer.held_out_scores(places)

    @property
    def view_weights(self) -> dict[str, float]:
        if self.labels.informative and isinstance(self.scorer, GraphScorer):
            return dict(self.scorer.training.view_weights)
        pool, learns = self.pool, isinstance(self.model, GraphRidge)
        shares = pool.priors if learns else {v: v not in pool.partial for v in pool.views}
        total = sum(shares[view] for view in pool.views)
        return dict.fromkeys(pool.priors, 0.0) | {v: shares[v] / total for v in pool.views}

    @property
    def name_trust(self) -> float | None:
        if not self.labels.descriptions:
            return None
        return self.scorer.training.name_trust if isinstance(self.scorer, GraphScorer) else 0.0

    @cached_property
    def unscreened(self) -> Predictor:
        typical = self.anchor_scores[:: len(self.anchor_scores) // 512 + 1]
        return Predictor(self.scores, Calibration.fit(self.held_out_scores, self.labels, typical))

    @cached_property
    def predictor(self) -> Predictor:
        if not self.is_screened:
            return self.unscreened
        curves = self.unscreened.calibration
        return Predictor(fit_screen(self.pool, self.scores, self._anchor_outputs, curves), curves)

    @property
    def is_screened(self) -> bool:
        """Whether predictions, for the pool and for new items alike, go through a `Screen`."""
        large = len(self.pool) >= c.SCREENED_POOL
        return large and self.labels.informative and isinstance(self.scores, GraphScores)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Calibrated probabilities, supposing that every class is known."""
        return self.unscreened.calibration(scores)

    def predict_rows(self, rows: np.ndarray | None = None, exact: bool = False) -> np.ndarray:
        """`Predictor.predictions` for pool rows; all of them by default."""
        if exact and self.is_screened:
            rows = np.arange(len(self.pool)) if rows is None else rows
            return self.unscreened.predictions_of(self._outputs(rows))
        return self._predict(self.predictor.predictions_of, rows)

    def predict_proba_rows(self, rows: np.ndarray | None = None) -> np.ndarray:
        return self._predict(self.predictor.probabilities_of, rows)

    def _predict(self, finish: Callable, rows: np.ndarray | None) -> np.ndarray:
        """``finish(outputs)``, which for any one row is the same whatever other rows are asked."""
        pool, function = self.pool, partial(_finished, finish, self.predictor)
        if len(pool) <= ANCHORS or (rows is not None and not rows.size):
            return finish(self._outputs(np.arange(len(pool)) if rows is None else rows))
        if not self.is_screened:
            return pool.apply(function, rows)
        if rows is None or len(rows) > _WORTH_LINKING_ALL * len(pool):
            links = pool.keep(link_pool)
            return pool.apply(function, rows, *links, step=ROWS_AT_ONCE, threads=True)
        graph, runs = pool.keep(build_graph), (rows[run] for run in chunks(len(rows)))
        parts = [function(pool.take(run), *graph.link_rows(pool, run).values()) for run in runs]
        return np.concatenate(parts)

    @cached_property
    def _anchor_outputs(self) -> np.ndarray:
        if not isinstance(self.scorer, GraphScorer):
            return self.pool.apply(partial(outputs, self.scores), self.pool.sample(ANCHORS))

        score, stamp = self.scorer.anchor_outputs, self.scorer.stamp
        return self.pool.saved("outputs", stamp, lambda: {"outputs": score()})["outputs"]

    def _outputs(self, rows: np.ndarray) -> np.ndarray:
        if len(self.pool) <= ANCHORS or not rows.size:
            return self._anchor_outputs[rows]
        if not isinstance(self.scores, GraphScores):
            return self.pool.apply(partial(outputs, self.scores), rows)
        graph = self.pool.keep(build_graph)
        points = (graph.place_rows(self.pool, rows[run]) for run in chunks(len(rows)))
        return np.concatenate([self.scores.outputs(part) for part in points])


def _finished(finish: Callable, predictor: Predictor, items: Any, *links: Any) -> np.ndarray:
    return finish(outputs(predictor.scores, items, *links))
