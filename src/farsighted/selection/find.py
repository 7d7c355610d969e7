"""Spending a budget on finding the members of one class."""

from dataclasses import replace

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import Encoder, build_graph, find_cells
from farsighted.models.retrieval import Ranker
from farsighted.pool.scaling import closest
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.vectors import is_sparse

_MOST_SCANNED = 200_000
_SHORTLIST, _USUAL, _LEADERS = 2000, 128, 20
_MOST_KERNELS = 10_000_000  # Pairs of a candidate and a labelled item.
_MOST_CHECKED, _MOST_SEEN = 1000, 4000  # For near-copies.


class Find:
    """Take the items likeliest to be new members of a class, per unit of cost.

    This is continuous active learning (Cormack and Grossman 2014). It needs one member or a
    description, and no negative label.
    """

    def __init__(self, column: int) -> None:
        self.column = column

    def select(self, request: Request) -> Picks:
        ranker = Ranker(request.pool, request.labels, self.column)
        shortlist, rest = _shortlist(request, ranker)
        scores = ranker.score_rows(shortlist)
        usual = np.median(ranker.score_rows(request.pool.sample(_USUAL)))
        worth = _log_chances(scores, usual, ranker) - np.log(request.costs[shortlist])
        order = np.argsort(-worth, kind="stable")
        # Copies must be labelled too, and their turn comes as new finds grow rare.
        least = c.COPY_WORTH * (len(request.labels.rows) / max(1, len(ranker.members))) ** 2
        head, tail = np.split(order, [_MOST_CHECKED])
        ranked = np.append(head[_copies_last(request, shortlist[head], worth[head], least)], tail)
        ranked = np.append(shortlist[ranked], rest)
        return Picks(take_affordable(ranked, request.costs, request.budget))


def _log_chances(scores: np.ndarray, usual: float, ranker: Ranker) -> np.ndarray:
    """Logistic in the score: even odds halfway between a usual item and a typical member.

    A few labels say too little of a typical member, and the leading candidates stand in for it.
    """
    leading = max(np.sort(scores)[-min(_LEADERS, len(scores))], ranker.member_score())
    height = (scores - usual) / max(leading - usual, scores.std(), 1e-30)
    return -np.logaddexp(0, c.HUNT_STEEPNESS * (1 - 2 * height), dtype=float)


def _shortlist(request: Request, ranker: Ranker) -> tuple[np.ndarray, np.ndarray]:
    """The rows to score exactly, and the others that were scanned, likeliest first."""
    pool, rows = request.pool, request.candidates
    size = int(np.clip(_MOST_KERNELS / (len(request.labels.rows) + 1), _SHORTLIST, 5 * _SHORTLIST))
    if len(rows) <= size:
        return rows, rows[:0]
    if not ranker.members.size:
        rough = ranker.prior_mean(rows)
    else:
        anchors, cells = pool.keep(build_graph).rows, pool.keep(find_cells)
        exact, linear = ranker.score_rows(anchors), ranker.linear()
        if len(rows) > _MOST_SCANNED:
            likely = exact.copy()
            likely[cells[ranker.members]] = np.inf
            available = np.zeros_like(request.available)
            available[
                rows[np.argpartition(-likely[cells[rows]], _MOST_SCANNED)[:_MOST_SCANNED]]
            ] = 1
            request = replace(request, available=available)
        if request.search_seconds:
            request = replace(request, search_seconds=request.search_seconds / 3)
        rows, rough = request.scan(linear)
        # What the linear function gets wrong at an anchor, it gets wrong nearby too.
        rough += (exact - pool.apply(linear, anchors))[cells[rows]]
    worth = _log_chances(rough, np.median(rough), ranker) - np.log(request.costs[rows])
    if request.search_seconds:  # The scan was short, and the closer look must be shorter still.
        size = min(size, len(rows) // 32 + 64)
    ranked = rows[np.argsort(-worth, kind="stable")]
    return ranked[:size], ranked[size:]


def _copies_last(request: Request, rows: np.ndarray, worth: np.ndarray, least: float) -> np.ndarray:
    """An order of ``rows`` in which near-copies of anything seen or picked are worth less."""
    pool, graph = request.pool, request.pool.keep(build_graph)
    seen = np.append(request.rng.permutation(request.labels.rows)[:_MOST_SEEN], request.pending)
    unit = Encoder(pool.scalings, {}).scale(graph.main_view, pool.take(np.append(rows, seen)))
    if is_sparse(unit):
        unit = graph.encoder.graphs[graph.main_view].project(unit)
    vectors, costs = unit[: len(rows)], request.costs[rows]
    # In few dimensions even unrelated items lie close together.
    radius = c.COPY_RADIUS if graph.gamma(32) < 2 else 1e-6
    nearest, budget = closest(vectors, unit[len(rows) :]), request.budget
    picks, free = [], np.ones(len(rows), dtype=bool)
    while (free := free & (costs <= budget)).any():
        novelty = np.minimum(((1 - nearest) / radius) ** 2 + max(least, c.COPY_WORTH), 1)
        best = int(np.where(free, worth + np.log(novelty), -np.inf).argmax())
        picks.append(best)
        free[best], budget = False, budget - costs[best]
        np.maximum(nearest, vectors @ vectors[best], out=nearest)
    return np.append(picks, np.delete(np.arange(len(rows)), picks)).astype(np.int64)
