"""The default strategy: cover what is in doubt, per unit of cost."""

import time

import numpy as np

from farsighted.models.atlas import ANCHORS, SMOOTH, build_atlas, find_cells
from farsighted.models.graph import GraphClassifier
from farsighted.models.interface import margins
from farsighted.models.pool import chunks
from farsighted.models.space import likeness
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.selection.greedy_cover import greedy_cover
from farsighted.selection.shortlist import PROBES, draw, probe
from farsighted.vectors import unit_rows

_SHARPNESS = 3
_AXES = 128
# A predicted class's members each weigh its size to the minus this power, so small ones count.
_EVEN_CLASSES = 0.3
# Prices are discounted by the local price to this power, or dear classes would be starved.
_EVEN_PRICES = 0.5
# The weight of a candidate's own doubt beside an anchor's, where it is not an anchor itself.
_OWN_WEIGHT = 0.5
_PI, _AD = 0.5, 1.0
_PICKS_A_PASS = 0.3
_MOST_PASSES = 12


class Farsighted:
    """Repeatedly take the item that newly covers the most doubt for its cost.

    Parameters
    ----------
    shortlist : int or None
        How many candidates to score at a time. None scores the whole pool, which takes time and
        memory in step with its size.
    """

    model = "graph"

    def __init__(self, shortlist: int | None = 1200) -> None:
        self.shortlist = shortlist

    def select(self, request: Request) -> Picks:
        return Picks(_Round(request, self.shortlist or len(request.pool)).spend())


class _Round:
    """One batch. The anchors stand for the pool: each has a weight, and is more or less covered."""

    def __init__(self, request: Request, shortlist: int) -> None:
        pool, classifier = request.pool, request.classifier
        self.request, self.shortlist = request, shortlist
        self.atlas = atlas = pool.keep(build_atlas)
        self.cells, anchor_rows = pool.keep(find_cells), pool.sample(ANCHORS)
        self.began = time.perf_counter()

        if isinstance(classifier, GraphClassifier):
            labelled, scores = classifier.points, classifier.anchor_scores
        else:
            labelled = atlas.place_rows(pool, request.labels.rows)
            scores = None if classifier is None else pool.apply(classifier.scores, anchor_rows)
        self.known = _short(np.concatenate([labelled, atlas.place_rows(pool, request.pending)]))
        self.sharpness = _SHARPNESS * atlas.sharpness(len(self.known) + 10)
        self.anchors = _short(atlas.anchors)
        self.covered = self._coverage(self.anchors)
        self.discounts = np.exp(_EVEN_PRICES * atlas.local_mean(np.log(request.costs[anchor_rows])))
        self.doubt = _Doubt(scores, request.labels.multilabel)
        self.weights = self.doubt.weigh(scores, self.covered)[1]

    def spend(self) -> np.ndarray:
        request, left, picks = self.request, self.request.budget, []
        rows = probe(request, max(PROBES, self.shortlist))
        for _ in range(_MOST_PASSES):
            picks.append(
                self._pass(rows[draw(request.rng, self._chances(rows), self.shortlist)], left)
            )
            left -= request.costs[picks[-1]].sum()
            rows = np.delete(rows, np.searchsorted(rows, picks[-1]))
            rows = rows[request.costs[rows] <= left]
            if not rows.size:
                break
        else:
            picks.append(rows[draw(request.rng, self._chances(rows), len(rows))])
        return take_affordable(np.concatenate(picks), request.costs, request.budget)

    def _chances(self, rows: np.ndarray) -> np.ndarray:
        promise = self.weights * (1.02 - self.covered) * self.discounts
        return promise[self.cells[rows]] / self.request.costs[rows]

    def _pass(self, rows: np.ndarray, budget: float) -> np.ndarray:
        pool, classifier, costs = (
            self.request.pool,
            self.request.classifier,
            self.request.costs[rows],
        )
        points = self.atlas.place_rows(pool, rows)
        if isinstance(classifier, GraphClassifier):
            scores = (
                classifier.anchor_scores[rows]
                if len(pool) <= ANCHORS
                else classifier.scores.at(points)
            )
        else:
            scores = None if classifier is None else pool.apply(classifier.scores, rows)
        vectors = _short(points)
        covered = self._coverage(vectors)
        appeal, weights = self.doubt.weigh(scores, covered)
        appeal = appeal * self.discounts[self.cells[rows]] / costs
        own = slice(0 if len(pool) <= ANCHORS else ANCHORS)
        covered = np.append(self.covered, covered[own])
        chosen = greedy_cover(
            likeness(vectors, np.concatenate([self.anchors, vectors[own]]), self.sharpness),
            np.append(self.weights, _OWN_WEIGHT * weights[own]),
            covered,
            appeal,
            costs,
            budget,
            int(_PICKS_A_PASS * self.shortlist) + 1,
        )
        self.covered = covered[: len(self.anchors)]
        self.known = np.concatenate([self.known, vectors[chosen]])
        return rows[chosen]

    def _coverage(self, vectors: np.ndarray) -> np.ndarray:
        closest = np.full(len(vectors), -np.inf, dtype=np.float32)
        for run in chunks(len(self.known)):
            np.maximum(closest, (self.known[run] @ vectors.T).max(axis=0), out=closest)
        return np.exp(self.sharpness * (closest.clip(max=1) - 1))


class _Doubt:
    """Turns scores into weights, on scales set by the anchors' scores."""

    def __init__(self, anchor_scores: np.ndarray | None, multilabel: bool) -> None:
        self.multilabel = multilabel
        if anchor_scores is not None:
            self.scale = max(float(np.median(margins(anchor_scores, multilabel))), 1e-6)
            self.sizes = (
                np.bincount(anchor_scores.argmax(axis=1), minlength=anchor_scores.shape[1]) + 5
            )
            shares = self.sizes / self.sizes.sum()
            self.power = _PI + _AD * (
                1 + (shares * np.log(shares)).sum() / np.log(max(2, len(shares)))
            )

    def weigh(
        self, scores: np.ndarray | None, covered: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if scores is None:
            doubt = 1.001 - covered
            return np.sqrt(doubt, dtype=float), doubt
        doubt = np.exp(-np.minimum(margins(scores, self.multilabel) / self.scale, 20), dtype=float)
        weights = doubt * self.sizes[scores.argmax(axis=1)] ** -_EVEN_CLASSES
        return doubt**self.power, weights.astype(np.float32)


def _short(points: np.ndarray) -> np.ndarray:
    return unit_rows(points[SMOOTH][:, :_AXES])
