"""The default strategy: remove the most errors per unit of cost, at once and by teaching."""

import math
import time

import numpy as np

from farsighted.errors import InputError
from farsighted.models import constants as c
from farsighted.models.anchor_graph import ANCHORS, build_graph, find_cells
from farsighted.pool.exponentials import exp_kernel
from farsighted.pool.scaling import closest
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.selection.coverage import greedy_cover
from farsighted.selection.risk import MOST_CHECKED, Risk
from farsighted.selection.shortlist import draw, probe

_PROBES_A_CANDIDATE = 60
_SCREENED_A_CANDIDATE = 25
_CANDIDATES_A_PICK = 4
# With one row in a hundred wrong, a shortlist's picks hold half the errors that a whole pass's do.
_POOL_A_CANDIDATE = 125
_MOST_PASSES = 16
_FEWEST_CANDIDATES = 32


class Farsighted:
    """Repeatedly take the item with the greatest value for its cost.

    An item's value is its own chance of being wrong, plus the uncertainty that it newly covers.
    The second part leads at first, and fades as the labels cover the pool and stop turning up
    new classes.

    Parameters
    ----------
    shortlist : int, default=800
        How many candidates to weigh at a time. Memory grows by about 20 kB for each.
    """

    model = "graph"

    def __init__(self, shortlist: int = 800) -> None:
        if shortlist < 1:
            raise InputError(f"shortlist must be at least 1, not {shortlist}")
        self.shortlist = shortlist

    def select(self, request: Request) -> Picks:
        return Picks(_Round(request).spend(self.shortlist))


class _Round:
    """One batch. The anchors stand for the pool: each has a weight, and is more or less covered."""

    def __init__(self, request: Request) -> None:
        pool, labels, trained = request.pool, request.labels, request.classifier
        graph = self.graph = pool.keep(build_graph)
        self.request, self.cells = request, pool.keep(find_cells)
        self.view_weights = None if trained is None else trained.view_weights
        self.risk = None if trained is None else Risk.of(trained)
        self.deadline = time.perf_counter() + (request.search_seconds or math.inf)

        labelled = np.sort(request.rng.permutation(labels.rows)[:ANCHORS])
        self.untaught, pending = self._vectors(request.pending)
        self.known = np.vstack([self._vectors(labelled)[1], pending])
        self.anchors = graph.smooth(graph.anchors, self.view_weights)
        self.gamma = graph.gamma(len(self.known) + 10)
        # The kernel narrows with the distance to the nearest label, so that it still resolves
        # a cluster without a label beside one that has some.
        gaps = 1 - closest(self.anchors, self.known)
        narrowest = c.COVER_MEDIAN / max(float(np.median(gaps)), 1e-3)
        self.cover_gamma = max(c.COVER_GAMMA * self.gamma, narrowest)
        self.covered = np.exp(-self.cover_gamma * gaps)
        # Each cost is set against the costs around it, or dear classes would never be taught.
        allowances = np.exp(c.EVEN_COSTS * graph.local_mean(np.log(request.costs[graph.rows])))
        self.allowances = allowances / allowances.mean()
        if self.risk is None:  # A second class is likeliest far from the first.
            self.weights = 1.001 - self.covered
        else:
            margins = self.risk(graph.rows)[0]
            self.median = max(float(np.median(margins)), 1e-6)
            # Classes seen only once estimate the share of those not seen yet (Good 1953).
            once = np.count_nonzero((labels.members.sum(axis=0) == 1) & ~labels.described)
            teaching = c.TEACHING + c.DISCOVERY * once / max(1, len(labels.rows))
            self.weights = (teaching / len(margins) * self._uncertainty(margins)).astype(np.float32)

    def spend(self, shortlist: int) -> np.ndarray:
        """Pick in passes over fresh shortlists. What they leave goes to the likeliest errors."""
        request, costs, left = self.request, self.request.costs, self.request.budget
        size = count = self._size_in_time(shortlist)
        if request.search_seconds is None:
            expected = min(len(costs), left / costs[probe(request, 1000)].mean())
            count = max(size, math.ceil(2 * _CANDIDATES_A_PICK * expected))
        rows, picks = probe(request, count * _PROBES_A_CANDIDATE), []
        errors = self._likely_errors(rows, count // 2)
        for _ in range(_MOST_PASSES):
            began, likeliest = time.perf_counter(), errors[: size // 2]
            candidates = np.union1d(self._draw(rows, size - len(likeliest)), likeliest)
            picks.append(self._pick(candidates, left, math.ceil(size / _CANDIDATES_A_PICK)))
            left -= costs[picks[-1]].sum()
            rows, errors = (r[(costs[r] <= left) & ~np.isin(r, picks[-1])] for r in (rows, errors))
            if not rows.size or 2 * time.perf_counter() - began > self.deadline:
                break
        picks.append(errors)
        if costs[errors].sum() < left:
            if costs[rows].sum() + costs[picks[0]].max() < left:  # It outlasts the probes too.
                rows = request.candidates
            rows = np.setdiff1d(rows, np.concatenate(picks), assume_unique=True)
            picks.append(self._draw(rows, len(rows)))
        return take_affordable(np.concatenate(picks), costs, request.budget)

    def _likely_errors(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Rows by descending chance of error per cost: the anchors, and ``count`` others.

        The others pass through three stages, each dearer and more exact than the last.
        """
        if self.risk is None:
            return rows[:0]
        costs, anchors = self.request.costs, self.graph.rows
        # One pass over the pool is then quicker, or costs little beside the labels that it saves.
        is_large = len(costs) >= c.SCREENED_POOL and self.request.search_seconds is None
        if count > MOST_CHECKED or (is_large and len(costs) < _POOL_A_CANDIDATE * count):
            rows = self.request.candidates
            return rows[np.argsort(costs[rows] / self.risk.of_many(rows), kind="stable")]
        others = rows[anchors[self.cells[rows]] != rows]
        if len(others) > _SCREENED_A_CANDIDATE * count:
            nearby = self.risk(anchors)[1][self.cells[others]] / costs[others]
            others = others[draw(self.request.rng, nearby, _SCREENED_A_CANDIDATE * count)]
        if len(others) > count:
            others = others[
                np.argpartition(costs[others] / self.risk.screen(others), count)[:count]
            ]
        rows = np.union1d(anchors[self.request.available[anchors]], others)
        return rows[np.argsort(costs[rows] / self.risk(rows)[1], kind="stable")]

    def _size_in_time(self, shortlist: int) -> int:
        if self.request.search_seconds is None:
            return shortlist
        began = time.perf_counter()
        self._assess(probe(self.request, _FEWEST_CANDIDATES)[:_FEWEST_CANDIDATES])
        now = time.perf_counter()
        # Screening and choosing take about as long again.
        affordable = _FEWEST_CANDIDATES * (self.deadline - now) / (2 * (now - began) + 1e-6)
        return int(min(shortlist, max(_FEWEST_CANDIDATES, affordable)))

    def _draw(self, rows: np.ndarray, size: int) -> np.ndarray:
        """Favour cheap rows near anchors that are uncertain and not yet covered."""
        promise = self.weights * (1.02 - self.covered) * self.allowances
        chances = promise[self.cells[rows]] / self.request.costs[rows]
        return rows[draw(self.request.rng, chances, size)]

    def _pick(self, rows: np.ndarray, budget: float, most: int) -> np.ndarray:
        raw, smooth, factors, chances = self._assess(rows)
        costs, gamma = self.request.costs[rows], c.DUPLICATE_GAMMA * self.gamma
        factors *= self.allowances[self.cells[rows]]
        # A near-duplicate of an item that is about to be labelled will be put right by it.
        chances *= 1 - np.exp(gamma * (closest(raw, self.untaught) - 1))
        kernel = exp_kernel(smooth, self.anchors, self.cover_gamma)
        chosen = greedy_cover(
            kernel, self.weights, self.covered, factors / costs, chances / costs,
            exp_kernel(raw, raw, gamma), costs, budget, most,
        )  # fmt: skip
        if self.risk is None:
            self.known = np.vstack([self.known, smooth[chosen]])
        self.untaught = np.vstack([self.untaught, raw[chosen]])
        return rows[chosen]

    def _assess(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Raw and smooth vectors, how much each label would teach, and the chances of error."""
        raw, smooth = self._vectors(rows)
        if self.risk is None:
            return raw, smooth, np.sqrt(1.001 - self._coverage(smooth), dtype=float), 0.0 * rows
        margins, chances = self.risk(rows)
        return raw, smooth, self._uncertainty(margins) ** c.OWN_POWER, chances

    def _vectors(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        graph, weights = self.graph, self.view_weights
        points = graph.place_rows(self.request.pool, rows)
        return graph.raw(points, weights), graph.smooth(points, weights)

    def _uncertainty(self, margins: np.ndarray) -> np.ndarray:
        return np.exp(-(margins / self.median).clip(max=20))

    def _coverage(self, vectors: np.ndarray) -> np.ndarray:
        return np.exp(self.cover_gamma * (closest(vectors, self.known) - 1))
