"""All that follows from one state of the labels, whatever the model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from farsighted.models.anchor_graph import ANCHORS, build_graph
from farsighted.models.calibration import Calibration
from farsighted.models.graph import GraphRidge, GraphScorer
from farsighted.models.interface import Model, Scorer
from farsighted.models.labels import Labels
from farsighted.models.predictor import Predictor
from farsighted.pool.pool import Pool, chunks


@dataclass(eq=False)
class TrainedModel:
    """What strategies and predictions ask of a model. Each part is worked out when first needed."""

    pool: Pool
    model: Model
    labels: Labels

    @cached_property
    def scorer(self) -> Scorer:
        # Only the default model can do without labels that differ.
        model = self.model if self.labels.contrasting else GraphRidge()
        return model.train(self.pool, self.labels)

    @property
    def scores(self) -> Any:
        """A function from items to their scores, which can be sent to shards."""
        return self.scorer.scores

    def score_rows(self, rows: np.ndarray) -> np.ndarray:
        """The scores of pool rows."""
        if isinstance(self.scorer, GraphScorer):
            return self._outputs(self.scorer, rows)[:, :-1]
        return self.pool.apply(self.scores, rows) if rows.size else self.anchor_scores[:0]

    @cached_property
    def anchor_scores(self) -> np.ndarray:
        if isinstance(self.scorer, GraphScorer):
            return self.scorer.anchor_scores
        return self.pool.apply(self.scores, self.pool.sample(ANCHORS))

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
            return dict(self.scorer.view_weights)
        pool, learns = self.pool, isinstance(self.model, GraphRidge)
        shares = pool.priors if learns else {v: v not in pool.partial for v in pool.views}
        total = sum(shares[view] for view in pool.views)
        return dict.fromkeys(pool.priors, 0.0) | {v: shares[v] / total for v in pool.views}

    @property
    def name_trust(self) -> float | None:
        if not self.labels.descriptions:
            return None
        return self.scorer.name_trust if isinstance(self.scorer, GraphScorer) else 0.0

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.scores, Calibration.fit(self.held_out_scores, self.labels))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Calibrated probabilities, supposing that every class is known."""
        return self.predictor.calibration(scores)

    def predict_rows(self, rows: np.ndarray | None = None) -> np.ndarray:
        """`Predictor.predictions` for pool rows; all of them by default."""
        if rows is not None and not rows.size:
            return self.predictor.predictions(self.pool.take(np.arange(1)))[:0]
        return self.pool.apply(self.predictor.predictions, rows)

    def predict_proba_rows(self, rows: np.ndarray | None = None) -> np.ndarray:
        if rows is not None and not rows.size:
            return np.empty((0, len(self.labels.classes)))
        return self.pool.apply(self.predictor.probabilities, rows)

    def _outputs(self, scorer: GraphScorer, rows: np.ndarray) -> np.ndarray:
        graph = self.pool.keep(build_graph)
        points = (graph.place_rows(self.pool, rows[run]) for run in chunks(max(1, len(rows))))
        return np.concatenate([scorer.scores.outputs_at(part) for part in points])
