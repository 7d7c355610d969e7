"""A weighted sum of each view's kernels, with the weights learned from the labels."""

from dataclasses import dataclass, replace

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import RAW, SMOOTH, SPARSE, AnchorGraph
from farsighted.pool.scaling import exp_kernel, sparse_products
from farsighted.pool.views import Views

_STEPS = 12


@dataclass(frozen=True)
class Term:
    """One kernel on one part of the points: linear if that is sparse, and otherwise Gaussian."""

    view: str
    kind: str
    gamma: float
    weight: float

    def __call__(self, A: Views, B: Views) -> np.ndarray:
        a, b = A.views[self.view, self.kind], B.views[self.view, self.kind]
        if self.kind == SPARSE:
            return sparse_products(a * np.float32(self.weight), b)
        return exp_kernel(a, b, self.gamma, self.weight)


@dataclass(frozen=True)
class Mixture:
    """A kernel between points. Its terms' weights sum to one, and ``noise`` is the ridge."""

    terms: tuple[Term, ...]
    noise: float

    def __call__(self, A: Views, B: Views) -> np.ndarray:
        gram = self.terms[0](A, B)
        for term in self.terms[1:]:
            gram += term(A, B)
        if A is B:  # A view that a point lacks acts as noise of that view's variance.
            np.fill_diagonal(gram, sum(term.weight for term in self.terms))
        return gram

    @property
    def dense(self) -> "Mixture":
        """Without the sparse terms."""
        return replace(self, terms=tuple(term for term in self.terms if term.kind != SPARSE))

    @property
    def view_weights(self) -> dict[str, float]:
        views = dict.fromkeys(term.view for term in self.terms)
        return {v: sum(term.weight for term in self.terms if term.view == v) for v in views}


def prior_kernel(graph: AnchorGraph, count: int, partial: tuple[str, ...] = ()) -> Mixture:
    """The kernel that suits so many labels, on the complete views and these ``partial`` ones."""
    terms = []
    for view, kind in graph.anchors.views:
        if view in partial or view not in graph.partial:
            share = {RAW: 1 - c.SMOOTH_SHARE, SMOOTH: c.SMOOTH_SHARE, SPARSE: 1}[kind]
            share = share if view in graph.encoder.graphs else 1
            gamma = graph.gamma(count, view) if kind == RAW else 1.0
            terms.append(Term(view, kind, gamma, share * graph.priors[view]))
    total = sum(term.weight for term in terms)
    return Mixture(tuple(replace(term, weight=term.weight / total) for term in terms), c.NOISE)


def learn_kernel(
    graph: AnchorGraph, points: Views, targets: np.ndarray, partial: tuple[str, ...] = ()
) -> Mixture:
    """The weights that make ``targets`` likeliest under a Gaussian process, given their prior.

    This maximises the marginal likelihood (Rasmussen and Williams 2006, chapter 5) by
    multiplicative updates, as for variance components (Zhou et al. 2019).
    """
    prior = prior_kernel(graph, len(points), partial)
    places = np.sort(np.random.default_rng(0).permutation(len(points))[: c.LIKELIHOOD_LABELS])
    targets = targets[places].astype(np.float32).reshape(len(places), -1 if len(places) else 0)
    kinds = len(np.unique(targets, axis=0))
    if kinds < 2 or kinds == len(places):
        return prior
    points, targets = points[places], targets - targets.mean(axis=0)
    grams = [Mixture((replace(term, weight=1.0),), 0)(points, points) for term in prior.terms]
    grams = np.array([*grams, np.eye(len(places))], dtype=np.float32).reshape(len(grams) + 1, -1)
    start = np.array([*(term.weight for term in prior.terms), prior.noise])
    rank = (targets**2).sum() ** 2 / ((targets.T @ targets) ** 2).sum()
    evidence = rank**c.RANK_POWER * (1 - kinds / len(places)) ** c.PAIR_POWER
    strength = np.append(
        np.full(len(prior.terms), c.PRIOR_LABELS / len(prior.terms)), c.PRIOR_NOISE
    )
    weights = start.copy()
    for _ in range(_STEPS):
        inverse = invert((weights.astype(np.float32) @ grams).reshape(len(places), -1))
        sums = inverse.sum(axis=0)
        inverse -= np.outer(sums, sums / sums.sum())  # Each class's mean is unknown.
        duals = inverse @ targets
        seen = grams @ (duals @ duals.T).ravel()
        seen *= (len(places) - 1) / (seen @ weights)  # So is the scale.
        expected = grams @ inverse.ravel()
        pull = strength / start
        up = evidence * seen + strength / weights
        down = evidence * expected + strength[:-1].sum() * np.append(np.ones(len(pull) - 1), 0)
        down[-1] += pull[-1]
        weights *= (up / down).clip(0.2, 5)
        weights = np.maximum(weights / weights[:-1].sum(), 1e-4)
    shares = (weights[:-1] / weights[:-1].sum()).tolist()
    terms = tuple(replace(t, weight=share) for t, share in zip(prior.terms, shares, strict=True))
    return Mixture(terms, float(np.clip(weights[-1], c.LEAST_NOISE, c.MOST_NOISE)))


def invert(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a positive definite matrix, in its own precision."""
    from scipy.linalg import get_lapack_funcs

    if not matrix.size:
        return matrix
    factorise, finish = get_lapack_funcs(("potrf", "potri"), (matrix,))
    factor, failed = factorise(matrix.T, lower=True)
    if failed:  # A user's kernel need not be positive definite.
        return np.linalg.inv(matrix)
    lower = finish(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse.T
