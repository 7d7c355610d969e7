"""A weighted sum of each view's kernels, with the weights learned from the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import RAW, SMOOTH, SPARSE, AnchorGraph
from farsighted.models.ridge import invert
from farsighted.pool.exponentials import exp_kernel
from farsighted.pool.scaling import sparse_products
from farsighted.pool.views import Views


@dataclass(frozen=True)
class Term:
    """One kernel on one part of the points: linear if that is sparse, and otherwise Gaussian."""

    view: str
    kind: str
    gamma: float
    weight: float

    def __call__(self, A: Views, B: Views, onto: np.ndarray | None = None) -> np.ndarray:
        a, b = A.views[self.view, self.kind], B.views[self.view, self.kind]
        if self.kind != SPARSE:
            return exp_kernel(a, b, self.gamma, self.weight, onto)
        products = sparse_products(a * np.float32(self.weight), b)
        return products if onto is None else onto + products


@dataclass(frozen=True)
class Mixture:
    """A kernel between points. Its terms' weights sum to one, and ``noise`` is the ridge."""

    terms: tuple[Term, ...]
    noise: float

    def __call__(self, A: Views, B: Views) -> np.ndarray:
        gram = self.terms[0](A, B)
        for term in self.terms[1:]:
            gram = term(A, B, gram)
        if A is B:  # A view that a point lacks acts as noise of that view's variance.
            np.fill_diagonal(gram, sum(term.weight for term in self.terms))
        return gram

    @property
    def dense(self) -> "Mixture":
        """Without the sparse terms."""
        return replace(self, terms=tuple(term for term in self.terms if term.kind != SPARSE))

    @property
    def smooth_share(self) -> float:
        """Of the dense terms' weight."""
        return sum(t.weight for t in self.terms if t.kind == SMOOTH) / sum(
            t.weight for t in self.dense.terms
        )

    @property
    def view_weights(self) -> dict[str, float]:
        views = dict.fromkeys(term.view for term in self.terms)
        return {v: sum(term.weight for term in self.terms if term.view == v) for v in views}


def prior_kernel(graph: AnchorGraph, count: int, partial: tuple[str, ...] = ()) -> Mixture:
    """The kernel that suits so many labels, on the complete views and these ``partial`` ones."""
    terms, smooth = [], c.SMOOTH_SHARE / (1 + (c.SMALL_POOL / len(graph.rows)) ** 2)
    for view, kind in graph.anchors.views:
        if view in partial or view not in graph.partial:
            share = {RAW: 1 - smooth, SMOOTH: smooth, SPARSE: c.SPARSE_PRIOR}[kind]
            share = 1 if kind == RAW and view not in graph.encoder.graphs else share
            gamma = graph.gamma(count, view) if kind == RAW else 1.0
            terms.append(Term(view, kind, gamma, share * graph.priors[view]))
    return _weighted(terms, np.array([term.weight for term in terms]), c.NOISE)


def learn_kernel(
    graph: AnchorGraph,
    points: Views,
    targets: np.ndarray,
    partial: tuple[str, ...],
    places: np.ndarray,
) -> Mixture:
    """`prior_kernel` with the weights and noise that the labels at these ``places`` favour."""
    kernel = fit_weights(prior_kernel(graph, len(points), partial), points, targets, places)
    # The likelihood rewards fitting the bulk of each cluster, but errors lie at the edges.
    kept = c.SMOOTH_KEPT / (1 + len(points) / c.SMOOTH_FADE)
    weights = np.array([term.weight for term in kernel.terms])
    for number, term in enumerate(kernel.terms):
        if term.kind == SMOOTH:  # It follows its view's raw term.
            weights[number - 1 : number + 1] += term.weight * (1 - kept) * np.array([1, -1])
    # Few labels leave the noise uncertain, and too little of it does more harm than too much.
    least = c.NOISE / (1 + len(points) / c.NOISE_FADE)
    return _weighted(kernel.terms, weights, min(max(kernel.noise, least, 0.03), 1.0))


def fit_weights(prior: Mixture, points: Views, targets: np.ndarray, places: np.ndarray) -> Mixture:
    """The likeliest weights and noise, given a matrix of 0 and 1 with a column for each class."""
    places = np.sort(np.random.default_rng(0).permutation(places)[: c.LIKELIHOOD_LABELS])
    points, targets = points[places], targets[places]
    # With one label a class, the likeliest kernel would be that on which no two items are similar.
    if not 1 < len({row.tobytes() for row in targets}) < len(points):
        return prior
    grams = [Mixture((replace(term, weight=1.0),), 0)(points, points) for term in prior.terms]
    grams.append(np.eye(len(points), dtype=np.float32))
    start = np.array([*(term.weight for term in prior.terms), prior.noise])
    weights = _likeliest(np.array(grams), targets.astype(np.float32), start)
    return _weighted(prior.terms, weights[:-1], float(weights[-1]))


def _likeliest(grams: np.ndarray, targets: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Weights for the Gram matrices, of which the last is the noise and the others sum to one.

    They maximise a Gaussian process's marginal likelihood (Rasmussen and Williams 2006, chapter
    5) under a Dirichlet prior, by multiplicative updates (Zhou, Hu, Zhou and Lange 2019).
    """
    count, targets = len(targets), targets - targets.mean(axis=0)
    grams, weights = grams.reshape(len(grams), -1), prior
    outputs = (targets**2).sum() ** 2 / ((targets.T @ targets) ** 2).sum()  # Independent ones.
    votes = c.PRIOR_VOTES * np.append(prior[:-1], 1)
    for _ in range(c.LIKELIHOOD_STEPS):
        inverse = invert((weights.astype(np.float32) @ grams).reshape(count, count))
        sums = inverse.sum(axis=0)
        inverse -= np.outer(sums, sums / sums.sum())  # Each class's mean is unknown.
        duals = inverse @ targets
        seen = grams @ (duals @ duals.T).ravel()
        seen *= (count - 1) / (seen @ weights)  # So is the scale.
        expected = grams @ inverse.ravel()
        step = (outputs * seen + votes / weights) / (outputs * expected + votes / prior)
        weights = weights * step.clip(0.2, 5)
        weights = np.maximum(weights / weights[:-1].sum(), 1e-4)
    return weights


def _weighted(terms: Sequence[Term], weights: np.ndarray, noise: float) -> Mixture:
    shares = (weights / weights.sum()).tolist()
    return Mixture(tuple(replace(t, weight=w) for t, w in zip(terms, shares, strict=True)), noise)
