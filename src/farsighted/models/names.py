"""Class descriptions as evidence: zero-shot guesses, refined by self-training on the pool.

The method follows TransCLIP (Zanella, Gérin and Ben Ayed 2024): class means in every view are
fitted to the guesses, while the descriptions keep their say.
"""

from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import ANCHORS, Encoder
from farsighted.models.calibration import softmax
from farsighted.models.labels import Labels
from farsighted.models.prototypes import Sample, draw_sample
from farsighted.pool.pool import Pool, chunks
from farsighted.pool.scaling import EmbeddingScaling, SparseScaling
from farsighted.pool.views import present
from farsighted.vectors import unit_rows


def name_scores(pool: Pool, labels: Labels, rows: np.ndarray) -> np.ndarray:
    """How similar rows are to each description, in deviations above the pool's mean.

    It is zero for a class with no description, and for a row that lacks the view.
    """
    scores = np.zeros((len(rows), len(labels.classes)), dtype=np.float32)
    counts = np.zeros_like(scores)
    for view, vectors in labels.descriptions.items():
        if view not in pool.views:  # No row has it yet.
            continue
        scaling, scale = pool.scalings[view], Encoder(pool.scalings, {}).scale
        # Words and pictures lie apart in a joint space, so the pool's centre is not the names'.
        directional = isinstance(scaling, EmbeddingScaling | SparseScaling)
        directions = (unit_rows if directional else scaling)(vectors).T
        usual = scale(view, pool.take(pool.sample(ANCHORS // 4, (view,)))) @ directions
        for run in chunks(len(rows)):
            items = pool.take(rows[run])
            known = present(pool.views[view][rows[run]] if view in pool.partial else rows[run])
            known = known[:, None] & vectors.any(axis=1)
            z = (scale(view, items) @ directions - usual.mean(axis=0)) / (usual.std(axis=0) + 1e-9)
            scores[run] += z * known
            counts[run] += known
    return scores / counts.clip(1)


def name_slopes(pool: Pool, labels: Labels, sample: Sample) -> np.ndarray:
    """Slopes on the sample's features that imitate what the descriptions say. No label counts."""
    slopes = np.zeros((sample.features.shape[1], len(labels.classes)), dtype=np.float32)
    views = tuple(view for view in pool.partial if view in labels.descriptions)
    if not any(view in pool.views for view in labels.descriptions):
        return slopes
    own = pool.keep(draw_sample, tuple(v for v in pool.partial if v in (*views, *sample.partial)))
    described = labels.described
    z = name_scores(pool, labels, own.rows)[:, described]
    found = _self_train(own, z, labels.multilabel or not described.all(), pool.priors, sample)
    slopes[:, described] = found
    return slopes


def _self_train(
    own: Sample, z: np.ndarray, open_ended: bool, priors: Any, sample: Sample
) -> np.ndarray:
    from farsighted.models.prototypes import features

    def guess(scores):
        if open_ended:
            return 0.5 + 0.5 * np.tanh(c.NAME_GAMMA * (scores - 1))
        return softmax(c.NAME_GAMMA * scores)

    def standard(scores):
        scores = scores - scores.mean(axis=0)
        if not open_ended:
            scores = scores - scores.mean(axis=1, keepdims=True)
        return scores / (scores.std() + 1e-9)

    z = standard(z)
    guesses = guess(z)
    for _ in range(c.NAME_ROUNDS):
        slopes = own.prototypes(own.features.T @ guesses, priors)
        guesses = guess(c.NAME_SHARE * z + (1 - c.NAME_SHARE) * standard(own.features @ slopes))
    values = features(own.points, sample.views)
    slopes = sample.prototypes(values.T @ guesses, priors)
    scores = values @ slopes
    return slopes * ((scores * (guesses - guesses.mean(axis=0))).sum() / ((scores**2).sum() + 1e-9))
