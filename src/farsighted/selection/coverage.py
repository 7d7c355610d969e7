"""The default strategy: cover what is in doubt, per unit of cost."""

import math
import time

import numpy as np

from farsighted.errors import InputError
from farsighted.models.atlas import ANCHORS, SMOOTH, build_atlas, find_cells
from farsighted.models.graph import GraphClassifier
from farsighted.pool.space import closest, likeness
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.selection.doubt import Doubt
from farsighted.selection.greedy_cover import greedy_cover
from farsighted.selection.shortlist import draw, probe
from farsighted.vectors import unit_rows

_SHARPNESS = 3.5
_AXES = 128
# Each price is set against the prices around it to this power, or dear classes would starve.
_EVEN_PRICES = 0.5
# What covering a candidate is worth beside covering an anchor, where the two differ.
_CANDIDATE_WEIGHT = 0.5
_PROBES_A_CANDIDATE = 50
_PICKS_A_CANDIDATE = 0.3
_MOST_PASSES = 12
_FEWEST_CANDIDATES = 32


class Farsighted:
    """Repeatedly take the item that newly covers the most doubt for its cost.

    Parameters
    ----------
    shortlist : int, default=1200
        How many candidates to score at a time. Memory grows by 30 kB for each.
    """

    model = "graph"

    def __init__(self, shortlist: int = 1200) -> None:
        if shortlist < 1:
            raise InputError(f"shortlist must be at least 1, not {shortlist}")
        self.shortlist = shortlist

    def select(self, request: Request) -> Picks:
        return Picks(_Round(request).spend(self.shortlist))


class _Round:
    """One batch. The anchors stand for the pool: each has a weight, and is more or less covered."""

    def __init__(self, request: Request) -> None:
        pool = request.pool
        self.request, self.classifier = request, request.classifier
        self.atlas, self.cells = pool.keep(build_atlas), pool.keep(find_cells)
        self.deadline = time.perf_counter() + (request.search_seconds or math.inf)

        anchor_rows = pool.sample(ANCHORS)
        scores: np.ndarray | None
        if isinstance(self.classifier, GraphClassifier):
            labelled, scores = self.classifier.points, self.classifier.anchor_scores
        else:
            labelled = self.atlas.place_rows(pool, request.labels.rows)
            scores = self._scores(anchor_rows, self.atlas.anchors)
        pending = self.atlas.place_rows(pool, request.pending)
        self.known = np.concatenate([_short(labelled), _short(pending)])
        self.sharpness = _SHARPNESS * self.atlas.sharpness(len(self.known) + 10)
        self.anchors = _short(self.atlas.anchors)
        self.covered = self._coverage(self.anchors)
        self.doubt = Doubt(scores, request.labels.multilabel)
        self.weights = self.doubt(scores, self.covered)[1]
        prices = self.atlas.local_mean(np.log(request.costs[anchor_rows]))
        self.allowances = np.exp(_EVEN_PRICES * prices)

    def spend(self, shortlist: int) -> np.ndarray:
        """Pick in passes over fresh shortlists. Whatever they leave is drawn by chance."""
        request, costs, left = self.request, self.request.costs, self.request.budget
        size = self._size_in_time(shortlist)
        rows, picks = probe(request, size * _PROBES_A_CANDIDATE), []
        for _ in range(_MOST_PASSES):
            began = time.perf_counter()
            picks.append(self._pick(self._draw(rows, size), left, _PICKS_A_CANDIDATE * size))
            left -= costs[picks[-1]].sum()
            rows = np.delete(rows, np.searchsorted(rows, picks[-1]))
            rows = rows[costs[rows] <= left]
            if not rows.size or 2 * time.perf_counter() - began > self.deadline:
                break
        if costs[rows].sum() + costs[picks[0]].max() < left:  # The budget outlasts the probes too.
            rows = np.setdiff1d(request.candidates, np.concatenate(picks), assume_unique=True)
        picks.append(self._draw(rows, len(rows)))
        return take_affordable(np.concatenate(picks), costs, request.budget)

    def _size_in_time(self, shortlist: int) -> int:
        if self.request.search_seconds is None:
            return shortlist
        began = time.perf_counter()
        self._survey(probe(self.request, _FEWEST_CANDIDATES)[:_FEWEST_CANDIDATES])
        now = time.perf_counter()
        # Choosing takes about as long again as the survey.
        affordable = _FEWEST_CANDIDATES * (self.deadline - now) / (1.5 * (now - began) + 1e-6)
        return int(min(shortlist, max(_FEWEST_CANDIDATES, affordable)))

    def _draw(self, rows: np.ndarray, size: int) -> np.ndarray:
        """Favour cheap rows near anchors that are in doubt and not yet covered."""
        promise = self.weights * (1.02 - self.covered) * self.allowances
        chances = promise[self.cells[rows]] / self.request.costs[rows]
        return rows[draw(self.request.rng, chances, size)]

    def _pick(self, rows: np.ndarray, budget: float, most: float) -> np.ndarray:
        vectors, scores = self._survey(rows)
        covered, costs = self._coverage(vectors), self.request.costs[rows]
        appeal, weights = self.doubt(scores, covered)
        appeal *= self.allowances[self.cells[rows]] / costs
        # In a small pool, every candidate is an anchor already.
        own = slice(ANCHORS if len(self.request.pool) > ANCHORS else 0)
        targets = np.concatenate([self.anchors, vectors[own]])
        weights = np.append(self.weights, _CANDIDATE_WEIGHT * weights[own])
        covered = np.append(self.covered, covered[own])
        alike = likeness(vectors, targets, self.sharpness)
        chosen = greedy_cover(alike, weights, covered, appeal, costs, budget, math.ceil(most))
        self.covered = covered[: len(self.anchors)]
        self.known = np.concatenate([self.known, vectors[chosen]])
        return rows[chosen]

    def _survey(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        points = self.atlas.place_rows(self.request.pool, rows)
        return _short(points), self._scores(rows, points)

    def _scores(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray | None:
        if isinstance(self.classifier, GraphClassifier):
            return self.classifier.scores.at(points)
        if self.classifier is None:
            return None
        return self.request.pool.apply(self.classifier.scores, rows)

    def _coverage(self, vectors: np.ndarray) -> np.ndarray:
        return np.exp(self.sharpness * (closest(vectors, self.known) - 1))


def _short(points: np.ndarray) -> np.ndarray:
    """The leading axes are enough to say what covers what."""
    return unit_rows(points[SMOOTH][:, :_AXES])
