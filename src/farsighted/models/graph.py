"""The default classifier: kernel ridge that also learns from the unlabelled pool."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from farsighted.models.atlas import RAW, SMOOTH, Atlas, blended, build_atlas
from farsighted.models.calibration import softmax
from farsighted.models.folds import cross_validated_scores
from farsighted.models.labels import Labels
from farsighted.models.ridge import Ridge, class_sizes
from farsighted.pool.pool import Pool
from farsighted.pool.space import Kernel, likeness

_RIDGE = 0.35
# The smooth vectors' share of the kernel, which has halved by so many labels.
_SMOOTH_SHARE, _SMOOTH_FADE = 0.55, 4000
# The prototypes' weight beside the labels, which has halved by so many labels a class.
_PROTOTYPE_WEIGHT, _PROTOTYPE_FADE = 1.4, 40
_LOPSIDED = 0.04
_MOST_REFITTED = 1200
_GUESSES = 2
_GUESS_SHARPNESS = 10
# How far classes are evened out: by the spread of their scores, and by their number of labels.
_EVEN_SPREAD, _EVEN_LABELS = 0.5, 0.13


@dataclass(frozen=True)
class GraphScores:
    """A kernel expansion plus a linear term, for each class."""

    atlas: Atlas
    kernel: Kernel
    centres: np.ndarray
    weights: np.ndarray
    slopes: np.ndarray
    shift: np.ndarray

    def __call__(self, items: Any) -> np.ndarray:
        return self.at(self.atlas.place(items))

    def at(self, points: np.ndarray) -> np.ndarray:
        """The scores of items that are already placed."""
        expansion = self.kernel(points, self.centres) @ self.weights
        return expansion + blended(points) @ self.slopes + self.shift


@dataclass(frozen=True)
class GraphClassifier:
    """It keeps the labelled points and the anchors' scores, which selection needs too."""

    scores: GraphScores
    held_out_scores: Callable[[np.ndarray], np.ndarray]
    points: np.ndarray
    anchor_scores: np.ndarray


class GraphRidge:
    """Kernel ridge on raw and neighbour-smoothed vectors, around prototypes found in the pool.

    A few labels place a class poorly; the mean of all the anchors that seem to belong to it
    places it better. That mean gives a linear first guess, and the labels correct its errors.
    """

    def train(self, pool: Pool, labels: Labels) -> GraphClassifier:
        atlas = pool.keep(build_atlas)
        fit = partial(_fit, atlas, pool.keep(_blended_anchors))
        points = atlas.place_rows(pool, labels.rows)
        classifier = fit(points, labels)
        if labels.multilabel or len(points) > _MOST_REFITTED:
            return classifier

        # Among few labels each one moves a prototype, so leaving it out takes a whole refit.
        def score(train: np.ndarray, test: np.ndarray) -> np.ndarray:
            fewer = replace(labels, rows=labels.rows[train], members=labels.members[train])
            return fit(points[train], fewer).scores.at(points[test])

        refitted = partial(cross_validated_scores, labels.members, score)
        return replace(classifier, held_out_scores=refitted)


def _fit(atlas: Atlas, anchors: np.ndarray, points: np.ndarray, labels: Labels) -> GraphClassifier:
    count, kernel = len(points), graph_kernel(atlas, len(points))
    ridge = Ridge(kernel, points, np.full(count, _RIDGE), class_sizes(labels))
    reach = kernel(atlas.anchors, ridge.centres)
    labelled, targets = blended(points), labels.members.astype(np.float32)

    slopes = np.zeros((anchors.shape[1], len(labels.classes)), dtype=np.float32)
    if not labels.multilabel:
        weight = _prototype_weight(atlas, points, len(labels.classes))
        known = labelled[ridge.places], targets[ridge.places]
        slopes = _prototypes(atlas, anchors, *known, reach, ridge.inverse, weight)
    weights, held_out_rest = ridge.fit(targets - labelled @ slopes)
    at_anchors = reach @ weights + anchors @ slopes

    if labels.multilabel:
        scale, shift = _between_sides(held_out_rest(np.arange(count)), labels.members)
    else:
        counts = targets.sum(axis=0).clip(1)
        scale = 2 * _evening(at_anchors) * (counts / counts.mean()) ** -_EVEN_LABELS
        shift = np.full_like(scale, -1)
    return GraphClassifier(
        GraphScores(atlas, kernel, ridge.centres, weights * scale, slopes * scale, shift),
        lambda places: (held_out_rest(places) + labelled[places] @ slopes) * scale + shift,
        points,
        at_anchors * scale + shift,
    )


def graph_kernel(atlas: Atlas, count: int) -> Kernel:
    """The kernel between points that suits so many labels."""
    return partial(_kernel, _SMOOTH_SHARE / (1 + count / _SMOOTH_FADE), atlas.sharpness(count))


def _kernel(smooth_share: float, sharpness: float, A: np.ndarray, B: np.ndarray) -> np.ndarray:
    gram = likeness(A[RAW], B[RAW], sharpness, 1 - smooth_share)
    gram += likeness(A[SMOOTH], B[SMOOTH], 1, smooth_share)
    return gram


def _blended_anchors(pool: Pool) -> np.ndarray:
    return blended(pool.keep(build_atlas).anchors)


def _prototype_weight(atlas: Atlas, points: np.ndarray, n_classes: int) -> float:
    weight = _PROTOTYPE_WEIGHT / (1 + len(points) / n_classes / _PROTOTYPE_FADE)
    # Labels from one corner of the pool, as after a hunt for one class, cannot name the rest.
    offset = points[RAW].mean(axis=0) - atlas.anchors[RAW][::8].mean(axis=0)
    weight /= 1 + (max(0, offset @ offset - 1 / len(points)) / _LOPSIDED) ** 2
    # In few dimensions, a line is a poor first guess.
    return weight / atlas.sharpness(len(points))


def _prototypes(
    atlas: Atlas,
    anchors: np.ndarray,
    labelled: np.ndarray,
    targets: np.ndarray,
    reach: np.ndarray,
    inverse: np.ndarray,
    weight: float,
) -> np.ndarray:
    """Slopes towards each class's whitened mean, from guessing the anchors' classes in turns."""
    slopes = np.zeros((anchors.shape[1], targets.shape[1]), dtype=np.float32)
    spread = None
    for _ in range(_GUESSES):
        scores = anchors @ slopes + reach @ (inverse @ (targets - labelled @ slopes))
        scores *= _evening(scores)
        spread = spread or scores.std()
        means = anchors.T @ softmax(_GUESS_SHARPNESS * scores) + labelled.T @ targets
        slopes = atlas.precision @ means
        slopes /= np.sqrt((slopes * means).sum(axis=0)) + 1e-9
        slopes *= weight * spread / ((anchors @ slopes).std() + 1e-6)
    return slopes


def _evening(scores: np.ndarray) -> np.ndarray:
    """Ridge shrinks the scores of a class with few labels. These factors partly undo that."""
    spreads = (scores.std(axis=0) + 1e-3) ** _EVEN_SPREAD
    return spreads.mean() / spreads


def _between_sides(held_out: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A scale and shift that put a class's typical member at 1 and a typical other at -1."""
    inside = ((held_out * members).sum(axis=0) + 0.7) / (members.sum(axis=0) + 1)
    outside = (held_out * ~members).sum(axis=0) / ((~members).sum(axis=0) + 1)
    scale = 2 / np.maximum(inside - outside, 0.2)
    return scale.astype(np.float32), (-1 - outside * scale).astype(np.float32)
