"""The default model once it is trained: all that scoring an item needs, and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from farsighted.models.anchor_graph import SPARSE, Encoder, has_views
from farsighted.models.calibration import Unseen
from farsighted.models.mixture import Mixture
from farsighted.models.names import Guesses
from farsighted.models.prototypes import features
from farsighted.pool.scaling import keep_columns
from farsighted.pool.views import Views

# For each sparse view: some of its columns, and a weight for each of those and each class.
SparseWeights = dict[str, tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Expansion:
    """Scores for points that have some ``partial`` views: kernels on centres, and linear terms."""

    partial: tuple[str, ...]
    kernel: Mixture
    centres: Views
    weights: np.ndarray
    sparse: SparseWeights
    views: tuple[str, ...]  # Those whose `features` the slopes and guesses are on.
    slopes: np.ndarray
    guesses: Guesses | None
    shift: np.ndarray
    unseen: Unseen

    def __call__(self, points: Views, known: np.ndarray | None = None) -> np.ndarray:
        """Each class's score and, in one more column, the chance that the class is none of them.

        ``known`` is the points' kernel with the first centres, if that is at hand.
        """
        start = 0 if known is None else known.shape[1]
        gram = self.kernel(points, self.centres[start:])
        scores = gram @ self.weights[start:] + self.shift + sparse_scores(points, self.sparse)
        nearest = gram.max(axis=1, initial=0)
        if known is not None:
            scores += known @ self.weights[:start]
            nearest = np.maximum(nearest, known.max(axis=1))
        if self.guesses or self.slopes.any():
            values = features(points, self.views)
            scores += values @ self.slopes + (self.guesses(values) if self.guesses else 0)
        return np.column_stack([scores, self.unseen(nearest)])


@dataclass(frozen=True)
class GraphScores:
    """Each item is scored by the last of the ``expansions`` whose views it has."""

    encoder: Encoder
    expansions: tuple[Expansion, ...]

    def __call__(self, items: Any) -> np.ndarray:
        return self.outputs(self.encoder(items))[:, :-1]

    def outputs(self, points: Views, known: Mapping[int, np.ndarray] | None = None) -> np.ndarray:
        """The scores of points, and the last column of `Expansion`. ``known`` is from `grams`."""
        known = known or {}
        if len(self.expansions) == 1:
            return self.expansions[0](points, known.get(0))
        chosen = self.choose(points)
        outputs = np.empty((len(points), len(self.expansions[0].shift) + 1), dtype=np.float32)
        for number in np.unique(chosen):
            places = np.flatnonzero(chosen == number)
            outputs[places] = self.expansions[number](points[places], known.get(number))
        return outputs

    def grams(self, points: Views) -> dict[int, np.ndarray]:
        """For each expansion's number, the kernel between its own points and its centres."""
        chosen, grams = self.choose(points), {}
        for number, expansion in enumerate(self.expansions):
            own = points if len(self.expansions) == 1 else points[chosen == number]
            grams[number] = expansion.kernel(own, expansion.centres)
        return grams

    def choose(self, points: Views) -> np.ndarray:
        """The number of each point's expansion."""
        has = [has_views(points, expansion.partial) for expansion in self.expansions]
        return len(has) - 1 - np.argmax(has[::-1], axis=0)


def fold_sparse(kernel: Mixture, centres: Views, weights: np.ndarray) -> SparseWeights:
    """The kernel's sparse terms as weights on columns, so that no item's own row is kept."""
    folded = {}
    for term in kernel.terms:
        if term.kind == SPARSE:
            rows = centres.views[term.view, SPARSE]
            columns = np.unique(rows.indices)
            folded[term.view] = columns, keep_columns(rows, columns).T @ (weights * term.weight)
    return folded


def sparse_scores(points: Views, folded: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Any:
    return sum(
        keep_columns(points.views[view, SPARSE], columns) @ weights
        for view, (columns, weights) in folded.items()
    )
