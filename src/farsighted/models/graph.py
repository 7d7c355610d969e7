"""The default model: kernel ridge on every view, which also learns from the unlabelled pool."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import SPARSE, AnchorGraph, Encoder, build_graph, has_views
from farsighted.models.calibration import softmax
from farsighted.models.labels import Labels
from farsighted.models.mixture import Mixture, learn_kernel
from farsighted.models.names import name_slopes
from farsighted.models.prototypes import Sample, draw_sample, features
from farsighted.models.ridge import Ridge, class_sizes
from farsighted.pool.pool import Pool
from farsighted.pool.scaling import keep_columns
from farsighted.pool.views import Views, present

_MOST_PATTERNS = 4


@dataclass(frozen=True)
class Expansion:
    """Scores for points that have some ``partial`` views: kernels on centres, and linear terms."""

    partial: tuple[str, ...]
    kernel: Mixture
    centres: Views
    weights: np.ndarray
    views: tuple[str, ...]  # Those whose `features` the slopes are on.
    slopes: np.ndarray
    sparse: dict[str, tuple[np.ndarray, np.ndarray]]  # Columns, and a weight for each and class.
    shift: np.ndarray

    def __call__(self, points: Views) -> np.ndarray:
        """Each class's score and, in one more column, the kernel to the nearest centre."""
        gram = self.kernel(points, self.centres)
        scores = gram @ self.weights + features(points, self.views) @ self.slopes + self.shift
        scores += _sparse_scores(points, self.sparse)
        return np.column_stack([scores, gram.max(axis=1, initial=0)])


@dataclass(frozen=True)
class GraphScores:
    """Each item is scored by the last of the ``expansions`` whose views it has."""

    encoder: Encoder
    expansions: tuple[Expansion, ...]

    def __call__(self, items: Any) -> np.ndarray:
        return self.outputs(items)[:, :-1]

    def outputs(self, items: Any, links: Mapping[str, np.ndarray] | None = None) -> np.ndarray:
        """The scores, and the last column of `Expansion`."""
        return self.outputs_at(self.encoder(items, links))

    def at(self, points: Views) -> np.ndarray:
        return self.outputs_at(points)[:, :-1]

    def outputs_at(self, points: Views) -> np.ndarray:
        if len(self.expansions) == 1:
            return self.expansions[0](points)
        chosen = self.choose(points)
        outputs = np.empty((len(points), len(self.expansions[0].shift) + 1), dtype=np.float32)
        for number in np.unique(chosen):
            places = np.flatnonzero(chosen == number)
            outputs[places] = self.expansions[number](points[places])
        return outputs

    def choose(self, points: Views) -> np.ndarray:
        """The number of each point's expansion."""
        has = [has_views(points, expansion.partial) for expansion in self.expansions]
        return len(has) - 1 - np.argmax(has[::-1], axis=0)


@dataclass(frozen=True)
class GraphScorer:
    scores: GraphScores
    held_out: np.ndarray
    anchor_scores: np.ndarray
    view_weights: dict[str, float]
    name_trust: float

    def held_out_scores(self, places: np.ndarray) -> np.ndarray:
        return self.held_out[places]


class GraphClassifier: ...


def graph_kernel(atlas: Any, count: int) -> Any:
    from farsighted.pool.space import likeness

    gamma = atlas.sharpness(count)
    return lambda A, B: (
        likeness(A[:, 0], B[:, 0], gamma, 0.45) + likeness(A[:, 1], B[:, 1], 1, 0.55)
    )


class GraphRidge:
    """Kernel ridge on raw and neighbour-smoothed vectors, around prototypes found in the pool.

    A few labels place a class poorly; the mean of all the anchors that seem to belong to it
    places it better. That mean gives a linear first guess, and the labels correct its errors.
    Items that lack a partial view are scored by a model that was trained without it.
    """

    def train(self, pool: Pool, labels: Labels) -> GraphScorer:
        graph = pool.keep(build_graph)
        points = graph.place_rows(pool, labels.rows)
        samples = [pool.keep(draw_sample, pattern) for pattern in pool.keep(_patterns)]
        fits = [_Fit(graph, s, points, labels, name_slopes(pool, labels, s)) for s in samples]
        scores = GraphScores(graph.encoder, tuple(fit.expansion for fit in fits))
        held_out = np.array([fit.held_out for fit in fits])
        held_out = held_out[scores.choose(points), np.arange(len(points))]
        anchor_scores = fits[0].sample_scores if len(fits) == 1 else scores.at(graph.anchors)
        weights = dict.fromkeys(pool.priors, 0.0) | fits[-1].kernel.view_weights
        return GraphScorer(scores, held_out, anchor_scores, weights, fits[-1].name_trust)


def _patterns(pool: Pool) -> list[tuple[str, ...]]:
    """The commonest sets of partial views that rows have, smallest first, from the empty one."""
    if not pool.partial:
        return [()]
    codes = sum(
        present(pool.views[name]).astype(object if len(pool.partial) > 62 else int) << bit
        for bit, name in enumerate(pool.partial)
    )
    found, counts = np.unique(codes, return_counts=True)
    kept = {0, *found[np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]].tolist()}
    sets = [
        tuple(v for bit, v in enumerate(pool.partial) if code >> bit & 1) for code in sorted(kept)
    ]
    return sorted(sets, key=len)


class _Fit:
    """One training, for the items that have the sample's views."""

    def __init__(
        self, graph: AnchorGraph, sample: Sample, points: Views, labels: Labels, names: np.ndarray
    ) -> None:
        count, targets = len(points), labels.members.astype(np.float32)
        kernel = self.kernel = learn_kernel(graph, points, targets, sample.partial)
        ridge = Ridge(kernel, points, np.full(count, kernel.noise), class_sizes(labels))
        reach = kernel.dense(sample.points, ridge.centres)
        labelled = features(points, sample.views)
        known, wanted = labelled[ridge.places], targets[ridge.places]

        def at_sample(slopes: np.ndarray, weights: np.ndarray) -> np.ndarray:
            sparse = _sparse_scores(sample.points, _fold(kernel, ridge.centres, weights))
            return sample.features @ slopes + reach @ weights + sparse

        self.name_trust = _name_trust(known @ names, wanted, ridge.inverse) if names.any() else 0.0
        slopes = names = names * np.float32(self.name_trust)
        if labels.contrasting and not labels.multilabel:
            weight = _prototype_weight(graph, sample, points, len(labels.classes))
            spread = None
            for _ in range(c.GUESSES):
                scores = at_sample(slopes, ridge.inverse @ (wanted - known @ slopes))
                scores *= _evening(scores)
                spread = spread or scores.std()
                sums = sample.features.T @ softmax(c.GUESS_GAMMA * scores) + known.T @ wanted
                slopes = sample.prototypes(sums, kernel.view_weights)
                slopes *= weight * spread / ((sample.features @ slopes).std() + 1e-6)
                slopes = slopes * (1 - c.NAME_GUESS * self.name_trust * 0.5) + names * 0.5
        weights, held_out_rest = ridge.fit(targets - labelled @ slopes)
        held_out = held_out_rest(np.arange(count)) + labelled @ slopes
        scores = at_sample(slopes, weights)
        if labels.multilabel:
            scale, shift = _between_sides(held_out, labels.members)
        else:
            counts = targets.sum(axis=0).clip(1)
            scale = 2 * _evening(scores) * (counts / counts.mean()) ** -c.EVEN_LABELS
            shift = np.full_like(scale, -1)
        self.held_out, self.sample_scores = held_out * scale + shift, scores * scale + shift
        dense = {(t.view, t.kind): ridge.centres.views[t.view, t.kind] for t in kernel.dense.terms}
        self.expansion = Expansion(
            sample.partial, kernel.dense, Views(dense), weights * scale, sample.views,
            slopes * scale, _fold(kernel, ridge.centres, weights * scale), shift,
        )  # fmt: skip


def _fold(kernel: Mixture, centres: Views, weights: np.ndarray) -> dict[str, tuple]:
    """The sparse terms as weights on columns, so that no item's own row is kept."""
    folded = {}
    for term in kernel.terms:
        if term.kind == SPARSE:
            rows = centres.views[term.view, SPARSE]
            columns = np.unique(rows.indices)
            folded[term.view] = columns, keep_columns(rows, columns).T @ (weights * term.weight)
    return folded


def _sparse_scores(points: Views, folded: Mapping[str, tuple]) -> Any:
    return sum(
        keep_columns(points.views[view, SPARSE], columns) @ weights
        for view, (columns, weights) in folded.items()
    )


def _name_trust(guesses: np.ndarray, targets: np.ndarray, inverse: np.ndarray) -> float:
    """The posterior mean of the factor on the names' guesses, by generalised least squares."""
    if not len(targets):
        return 1.0
    whitened = inverse @ guesses
    noise = (targets * (inverse @ targets)).sum() / targets.size + 1e-9
    return float(
        np.clip(
            ((whitened * targets).sum() / noise + 2) / ((whitened * guesses).sum() / noise + 2),
            0,
            1,
        )
    )


def _prototype_weight(graph: AnchorGraph, sample: Sample, points: Views, n_classes: int) -> float:
    weight = c.PROTOTYPE_WEIGHT / (1 + len(points) / n_classes / c.PROTOTYPE_FADE)
    # Labels from one corner of the pool, as after a hunt for one class, cannot name the rest.
    offset = graph.raw(points).mean(axis=0) - graph.raw(graph.anchors[::8]).mean(axis=0)
    weight /= 1 + (max(0, offset @ offset - 1 / len(points)) / c.LOPSIDED) ** 2
    # In few dimensions, a line is a poor first guess.
    return weight / graph.gamma(len(points))


def _evening(scores: np.ndarray) -> np.ndarray:
    """Ridge shrinks the scores of a class with few labels. These factors partly undo that."""
    spreads = (scores.std(axis=0) + 1e-3) ** c.EVEN_SPREAD
    return spreads.mean() / spreads


def _between_sides(held_out: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A scale and shift that put a class's typical member at 1 and a typical other at -1."""
    inside = ((held_out * members).sum(axis=0) + 0.7) / (members.sum(axis=0) + 1)
    outside = (held_out * ~members).sum(axis=0) / ((~members).sum(axis=0) + 1)
    scale = 2 / np.maximum(inside - outside, 0.2)
    return scale.astype(np.float32), (-1 - outside * scale).astype(np.float32)
