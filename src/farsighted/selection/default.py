"""The default strategy: remove the most errors per unit of cost, now and by teaching."""

import math
import time

import numpy as np

from farsighted.errors import InputError
from farsighted.models.anchor_graph import ANCHORS, build_graph, find_cells
from farsighted.models.interface import margins
from farsighted.pool.scaling import closest, exp_kernel
from farsighted.selection import constants as c
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.selection.coverage import greedy_cover
from farsighted.selection.risk import Risk
from farsighted.selection.shortlist import draw, probe

_PROBES_A_CANDIDATE = 50
_PICKS_A_CANDIDATE = 0.25
_MOST_PASSES = 12
_FEWEST_CANDIDATES = 32


class Farsighted:
    """Repeatedly take the item with the greatest value for its cost.

    An item's value is its own chance of being wrong, plus the uncertainty that it newly covers.
    The second part leads at first, and fades as the labels cover the pool and stop turning up
    new classes.

    Parameters
    ----------
    shortlist : int, default=1200
        How many candidates to weigh at a time. Memory grows by 30 kB for each.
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
        pool, labels, trained = request.pool, request.labels, request.classifier
        self.request, self.graph, self.cells = (
            request,
            pool.keep(build_graph),
            pool.keep(find_cells),
        )
        self.view_weights = trained and trained.view_weights
        self.risk = trained and Risk(trained)
        self.deadline = time.perf_counter() + (request.search_seconds or math.inf)

        graph = self.graph
        self.anchors = graph.smooth(graph.anchors, self.view_weights)
        labelled = graph.place_rows(pool, np.sort(request.rng.permutation(labels.rows)[:ANCHORS]))
        pending = graph.place_rows(pool, request.pending)
        self.known = np.vstack([graph.smooth(p, self.view_weights) for p in (labelled, pending)])
        self.untaught = graph.raw(pending, self.view_weights)
        self.gamma = graph.gamma(len(self.known) + 10)
        self.covered = self._coverage(self.anchors)
        self.cost_allowance = np.exp(
            c.EVEN_COSTS * graph.local_mean(np.log(request.costs[graph.rows]))
        )
        self.cost_allowance /= self.cost_allowance.mean()
        if trained is None:  # No second class yet: it is likeliest far from what has been seen.
            self.weights = 1.001 - self.covered
            return
        scores = trained.anchor_scores
        self.median = max(float(np.median(margins(scores, labels.multilabel))), 1e-6)
        predicted = scores.argmax(axis=1)
        if labels.multilabel:  # No class at all is the last.
            predicted[scores.max(axis=1) <= 0] = scores.shape[1]
        sizes = np.bincount(predicted, minlength=scores.shape[1] + labels.multilabel) + 5
        shares = sizes / sizes.sum()
        # Where one class fills the pool, its bulk is not worth covering: keep to the boundary.
        self.power = c.OWN_POWER + c.UNEVEN * (1 + shares @ np.log(shares) / np.log(len(shares)))
        # Good-Turing: the share of labels that were their class's only one.
        singletons = np.count_nonzero((labels.members.sum(axis=0) == 1) & ~labels.described)
        teaching = c.TEACHING + c.DISCOVERY * singletons / max(1, len(labels.rows))
        evening = (sizes[predicted] / sizes[predicted].mean()) ** -c.EVEN_CLASSES
        weights = teaching / len(scores) * self._uncertainty(self.risk(graph.rows)[0]) * evening
        self.weights = weights.astype(np.float32)

    def spend(self, shortlist: int) -> np.ndarray:
        """Pick in passes over fresh shortlists. What they leave goes to the likeliest errors."""
        request, costs, left = self.request, self.request.costs, self.request.budget
        size = self._size_in_time(shortlist)
        wanted = math.ceil(left / costs[probe(request, 1000)].mean())
        rows = probe(request, max(size, c.CHECKED * wanted) * _PROBES_A_CANDIDATE)
        suspects, chances = self._suspects(rows, size, wanted)
        picks = []
        for _ in range(_MOST_PASSES):
            began, checked = time.perf_counter(), suspects[: size // 2]
            candidates = np.union1d(self._draw(rows, size - size // 2), checked)
            picks.append(self._pick(candidates, left, math.ceil(_PICKS_A_CANDIDATE * size)))
            left -= costs[picks[-1]].sum()
            rows, suspects = (
                r[(costs[r] <= left) & ~np.isin(r, picks[-1])] for r in (rows, suspects)
            )
            if not rows.size or 2 * time.perf_counter() - began > self.deadline:
                break
        picks.append(suspects)
        if costs[suspects].sum() < left:
            outlasts = costs[rows].sum() + costs[picks[0]].max() < left
            rest = np.setdiff1d(request.candidates if outlasts else rows, np.concatenate(picks))
            picks.append(self._draw(rest, len(rest)))
        return take_affordable(np.concatenate(picks), costs, request.budget)

    def _suspects(self, rows: np.ndarray, size: int, wanted: int) -> tuple[np.ndarray, np.ndarray]:
        if self.risk is None:
            return rows[:0], np.empty(0)
        costs, count = self.request.costs, max(size // 2, 1)
        if self.request.search_seconds is None:
            count = max(count, c.CHECKED * wanted)
        if len(self.request.pool) > ANCHORS:
            nearby = self.risk(self.graph.rows)[1][self.cells[rows]] ** c.CELLS / costs[rows]
            rows = np.sort(rows[draw(self.request.rng, nearby, c.SCREENED * count)])
            chances = self.risk.screen(rows)
            own = self.graph.rows[self.cells[rows]] == rows
            rows = np.union1d(
                rows[own], rows[~own][np.argsort((costs[rows] / chances)[~own])[:count]]
            )
        chances = self.risk(rows)[1]
        order = np.argsort(costs[rows] / chances, kind="stable")
        return rows[order], chances[order]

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
        promise = self.weights * (1.02 - self.covered) * self.cost_allowance
        chances = promise[self.cells[rows]] / self.request.costs[rows]
        return rows[draw(self.request.rng, chances, size)]

    def _pick(self, rows: np.ndarray, budget: float, most: int) -> np.ndarray:
        raw, smooth, factors, chances = self._assess(rows)
        costs, gamma = self.request.costs[rows], c.DUPLICATE_GAMMA * self.gamma
        factors *= self.cost_allowance[self.cells[rows]]
        # A near-duplicate of an item that is about to be labelled will be put right by it.
        chances *= 1 - np.exp(gamma * (closest(raw, self.untaught) - 1))
        kernel = exp_kernel(smooth, self.anchors, c.COVER_GAMMA * self.gamma)
        chosen = greedy_cover(
            kernel, self.weights, self.covered, factors / costs, chances / costs,
            exp_kernel(raw, raw, gamma), costs, budget, most,
        )  # fmt: skip
        self.known = np.vstack([self.known, smooth[chosen]])
        self.untaught = np.vstack([self.untaught, raw[chosen]])
        return rows[chosen]

    def _assess(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Raw and smooth vectors, how much each label would teach, and the chances of error."""
        points = self.graph.place_rows(self.request.pool, rows)
        raw, smooth = (of(points, self.view_weights) for of in (self.graph.raw, self.graph.smooth))
        if self.risk is None:
            novelty = (1.001 - self._coverage(smooth)).astype(float)
            return raw, smooth, np.sqrt(novelty), 1e-9 * novelty
        own, chances = self.risk(rows)
        return raw, smooth, self._uncertainty(own) ** self.power, chances

    def _uncertainty(self, own: np.ndarray) -> np.ndarray:
        if c.ABS:
            return 2 / (1 + np.exp(c.ABS * own))
        return np.exp(-(own / self.median).clip(max=20))

    def _coverage(self, vectors: np.ndarray) -> np.ndarray:
        return np.exp(c.COVER_GAMMA * self.gamma * (closest(vectors, self.known) - 1))
