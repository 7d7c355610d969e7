"""Ranking a pool for one class, from members, from misses or from a description alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import SPARSE, Encoder, build_graph
from farsighted.models.labels import Labels
from farsighted.models.mixture import Mixture, Term, fit_weights
from farsighted.models.names import name_scores
from farsighted.models.ridge import inverse_root
from farsighted.pool.pool import Pool
from farsighted.pool.views import Views, present

_MOST_CENTRES = 2000
_MOST_COMPARED = 20_000
_PROBES, _HELD_OUT = 256, 32


@dataclass(frozen=True)
class _Expansion:
    """Gaussian kernels on ``centres``, and a linear term for each of the ``slopes``."""

    encoder: Encoder
    terms: tuple[Term, ...]
    centres: Views
    weights: np.ndarray
    slopes: dict[tuple[str, str], np.ndarray]
    member_score: float

    def __call__(self, items: Any) -> np.ndarray:
        points = self.encoder(items)
        scores = np.zeros(len(points), dtype=np.float32)
        for term in self.terms:
            scores += term(points, self.centres) @ self.weights
        for part, slopes in self.slopes.items():
            scores += points.views[part] @ slopes
        return scores


class Ranker:
    """Gaussian process regression that scores members about 1 above all else.

    The prior mean is low, so an item far from every member ranks low and no negative label is
    needed. Misses are noisier the more they outnumber members, which balances the two sides. A
    description shifts the prior mean a little: enough to start from, and soon overruled.
    """

    def __init__(self, pool: Pool, labels: Labels, column: int) -> None:
        self._pool, self._rows, self._wanted = pool, labels.rows, labels.members[:, column]
        own = {view: rows[[column]] for view, rows in labels.descriptions.items()}
        own = {view: vector for view, vector in own.items() if vector.any()}
        self._name = replace(labels, classes=labels.classes[[column]], descriptions=own)
        self._fits: dict[tuple[str, ...], _Expansion] = {}
        self.members = self._rows[self._wanted]

    def score_rows(self, rows: np.ndarray) -> np.ndarray:
        """Scores of pool rows. Each is scored by a model of just the views that it has."""
        scores, partial = self.prior_mean(rows), self._pool.partial
        if not (rows.size and self._rows.size):
            return scores
        if not partial:
            return scores + self._pool.apply(self._fit(()), rows)
        has = np.column_stack([present(self._pool.views[name][rows]) for name in partial])
        for pattern in np.unique(has, axis=0):
            views = tuple(name for name, known in zip(partial, pattern, strict=True) if known)
            places = np.flatnonzero((has == pattern).all(axis=1))
            scores[places] += self._pool.apply(self._fit(views), rows[places])
        return scores

    def member_score(self) -> float:
        """What a typical member scores when its own label is left out."""
        return self._fit(()).member_score if self.members.size else 0.0

    def prior_mean(self, rows: np.ndarray) -> np.ndarray:
        """What the class's description alone says of pool rows."""
        return c.HUNT_NAME_WEIGHT * name_scores(self._pool, self._name, rows)[:, 0]

    def linear(self) -> _Expansion:
        """A function of items that is quick, and right to first order but for a constant."""
        fit = self._fit(())
        probes, slopes = self._pool.keep(_probes), dict(fit.slopes)
        for term in fit.terms:
            part, heights = (term.view, term.kind), term(probes, fit.centres).mean(axis=0)
            slopes[part] = term.gamma * (fit.weights * heights) @ fit.centres.views[part]
        return replace(fit, terms=(), slopes=slopes)

    def _fit(self, partial: tuple[str, ...]) -> _Expansion:
        """Past a bound, it trains on random labels and on those that these explain worst."""
        if partial not in self._fits:
            places = np.random.default_rng(self._pool.seed).permutation(len(self._rows))
            if len(places) > _MOST_CENTRES:
                first, rest = np.split(places[:_MOST_COMPARED], [_MOST_CENTRES // 2])
                scores = self._pool.apply(self._solve(first, partial), self._rows[rest])
                errors = np.where(self._wanted[rest], 1 - scores, scores)
                places = np.append(first, rest[np.argsort(-errors)[: _MOST_CENTRES // 2]])
            self._fits[partial] = self._solve(places, partial)
        return self._fits[partial]

    def _solve(self, places: np.ndarray, partial: tuple[str, ...]) -> _Expansion:
        pool, rows, wanted = self._pool, self._rows[places], self._wanted[places]
        views = [name for name in pool.views if name in partial or name not in pool.partial]
        encoder = Encoder({name: pool.scalings[name] for name in views}, {})
        points = encoder(pool.take(rows))
        kernel = _prior_kernel(pool, points)
        if len(views) > 1:
            targets = wanted[:, None].astype(np.float32)
            kernel = fit_weights(kernel, points, targets, np.arange(len(points)))
        odds = (np.sum(~wanted) + 1) / (np.sum(wanted) + 1)
        gram = kernel(points, points)
        gram[np.diag_indices(len(rows))] += np.where(
            wanted, c.HUNT_MEMBER_NOISE, c.HUNT_MISS_NOISE * max(odds, 1)
        )
        targets = (wanted - c.HUNT_PRIOR_SHARE * self._wanted.mean()).astype(np.float32)
        if set(self._name.descriptions) & set(views):
            targets -= self.prior_mean(rows)
        root = inverse_root(gram)
        weights = root.T @ (root @ targets.astype(root.dtype))
        some = np.flatnonzero(wanted)[:_HELD_OUT]
        held_out = targets[some] - weights[some] / np.square(root[:, some]).sum(axis=0)
        slopes = {
            (term.view, SPARSE): points.views[term.view, SPARSE].T @ (weights * term.weight)
            for term in kernel.terms
            if term.kind == SPARSE
        }
        centres = Views({part: view for part, view in points.views.items() if part not in slopes})
        member_score = float(np.median(held_out)) if held_out.size else 0.0
        return _Expansion(encoder, kernel.dense.terms, centres, weights, slopes, member_score)


def _prior_kernel(pool: Pool, points: Views) -> Mixture:
    """Each view's kernel varies as much as the others'. Words would otherwise hardly count."""
    graph, count, terms = pool.keep(build_graph), len(points), []
    for view, kind in points.views:
        gamma = max(c.HUNT_GAMMA * (count + 4) ** 0.25, graph.gamma(count, view))
        term, probes = Term(view, kind, float(gamma), 1.0), pool.keep(_probes, view)
        spread = 1.0
        if len(points.views) > 1:
            spread = term(probes[0::2], probes[1::2]).std() if len(probes) > 1 else 0
        prior = pool.priors[view] * (c.HUNT_SPARSE_WEIGHT if kind == SPARSE else 1)
        terms.append(replace(term, weight=prior / float(spread or 1)))
    total = sum(term.weight for term in terms)
    return Mixture(
        tuple(replace(term, weight=term.weight / total) for term in terms), c.HUNT_MISS_NOISE
    )


def _probes(pool: Pool, *having: str) -> Views:
    return Encoder(pool.scalings, {})(pool.take(pool.sample(_PROBES, having)))
