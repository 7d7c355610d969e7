"""Spending a budget on finding the members of one class."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from farsighted.models.atlas import ANCHORS, RAW, Atlas, build_atlas, find_cells
from farsighted.models.graph import graph_kernel
from farsighted.models.ridge import Ridge
from farsighted.pool.space import Space, closest
from farsighted.quality.accuracy import draw_audits
from farsighted.selection.contract import Picks, Request, take_affordable
from farsighted.selection.shortlist import probe

_MOST_SCANNED = 200_000
_SHORTLIST = 2000
_MOST_LABELS = 750  # Of members, and again of others.
# Random items stand in for "everything else", with little trust since a few are members.
_BACKGROUND, _BACKGROUND_RIDGE, _RIDGE = 200, 3.0, 0.35
_CONTRASTS = 5
_STEEPNESS = 12
# Closer than this (as 1 - cosine, among embeddings) to a seen item, a find counts for less.
_DISTINCT = 0.15


class Find:
    """Take the items likeliest to be new members of a class, per unit of cost.

    It trains its own one-class model, so that it needs no negative label.
    """

    def __init__(self, column: int) -> None:
        self.column = column

    def select(self, request: Request) -> Picks:
        pool, atlas = request.pool, request.pool.keep(build_atlas)
        model = _OneClass(request, self.column)
        rows, likely = _scan(request, model)
        ranked = rows[np.argsort(np.log(request.costs[rows]) - _STEEPNESS * likely, kind="stable")]
        # Under a time cap the scan was short, and the closer look must be shorter still.
        size = len(rows) // 32 + 64 if request.search_seconds else _SHORTLIST
        shortlist = ranked[: min(size, _SHORTLIST)]
        points = atlas.place_rows(pool, shortlist)
        chances = 1 / (1 + np.exp(_STEEPNESS * (0.5 - model.scores(points)), dtype=float))
        seen = np.concatenate([model.labelled, atlas.place_rows(pool, request.pending)])
        radius = 1e-6 if _is_dense(atlas) else _DISTINCT
        costs = request.costs[shortlist]
        contrasts = _contrasts(request, model)
        budget = request.budget - request.costs[contrasts].sum()
        picks = _distinct(points[RAW], seen[RAW], radius, chances / costs, costs, budget)
        ranked = np.append(shortlist[picks], np.delete(ranked, picks))
        finds = take_affordable(ranked[~np.isin(ranked, contrasts)], request.costs, budget)
        return Picks(np.append(finds, contrasts))


class _OneClass:
    """Kernel ridge that scores typical members near 1 and the pool at large near 0."""

    def __init__(self, request: Request, column: int) -> None:
        labels, rng, atlas = request.labels, request.rng, request.pool.keep(build_atlas)
        wanted = labels.members[:, column]
        members = self.members = rng.permutation(labels.rows[wanted])[:_MOST_LABELS]
        others = rng.permutation(labels.rows[~wanted])[:_MOST_LABELS]
        self.labelled = atlas.place_rows(request.pool, np.append(members, others))
        background = rng.permutation(len(atlas.anchors))[:_BACKGROUND]
        self._centres = np.concatenate([self.labelled, atlas.anchors[background]])
        self._kernel = graph_kernel(atlas, len(self.labelled))
        places = np.arange(len(self._centres))
        ridges = np.where(places < len(self.labelled), _RIDGE, _BACKGROUND_RIDGE)
        ridge = Ridge(self._kernel, self._centres, ridges)
        self._weights = ridge.fit((places < len(members))[:, None] * 1.0)[0][:, 0]
        self._weights /= max(self.scores(self.labelled[: len(members)]).mean(), 0.05)
        # To first order the kernel is linear, which is enough to rank a whole pool.
        self.direction = atlas.axes @ (self._weights @ self._centres.mean(axis=1)) / 2

    def scores(self, points: np.ndarray) -> np.ndarray:
        return self._kernel(points, self._centres) @ self._weights


def _contrasts(request: Request, model: _OneClass) -> np.ndarray:
    """A few random rows, once the hunt has begun to miss: near misses alone make a poor model."""
    members, others = np.split(model.labelled[RAW], [len(model.members)])
    towards = members.mean(axis=0)
    ordinary = np.quantile(request.pool.keep(build_atlas).anchors[RAW] @ towards, 0.8)
    wanted = _CONTRASTS - np.count_nonzero(others @ towards < ordinary) if len(others) else 0
    rows = probe(request, _SHORTLIST)
    return draw_audits(rows, request.costs, request.budget, request.rng)[: max(0, wanted)]


def _scan(request: Request, model: _OneClass) -> tuple[np.ndarray, np.ndarray]:
    """Available rows and a quick guess at their scores; in a huge pool, the likelier rows only."""
    pool, atlas = request.pool, request.pool.keep(build_atlas)
    cells, by_anchor = pool.keep(find_cells), model.scores(atlas.anchors)
    if len(pool) <= ANCHORS:
        return request.candidates, by_anchor[request.candidates]
    by_anchor[cells[model.members]] = np.maximum(by_anchor[cells[model.members]], 0.5)
    if _is_dense(atlas):  # No line will do, but an anchor is close.
        return request.candidates, by_anchor[cells[request.candidates]]
    if len(request.candidates) > _MOST_SCANNED:
        likely = by_anchor[cells[request.candidates]]
        available = np.zeros_like(request.available)
        available[request.candidates[np.argpartition(-likely, _MOST_SCANNED)[:_MOST_SCANNED]]] = 1
        request = replace(request, available=available)
    if request.search_seconds:
        request = replace(request, search_seconds=request.search_seconds / 3)
    return request.scan(partial(_along, atlas.space, model.direction))


def _is_dense(atlas: Atlas) -> bool:
    """Whether even unrelated items lie close together, as they do in few dimensions."""
    return atlas.sharpness(32) > 2


def _along(space: Space, direction: np.ndarray, items: Any) -> np.ndarray:
    return space(items) @ direction


def _distinct(
    vectors: np.ndarray,
    seen: np.ndarray,
    radius: float,
    worth: np.ndarray,
    costs: np.ndarray,
    budget: float,
) -> list[int]:
    """Pick greedily by worth, discounted for being a near-copy of anything seen or picked."""
    nearest, picks, free = closest(vectors, seen), [], np.ones(len(costs), dtype=bool)
    while (free := free & (costs <= budget)).any():
        novelty = 0.01 + ((1 - nearest) / radius).clip(0, 1) ** 2
        best = int(np.where(free, worth * novelty, -1).argmax())
        picks.append(best)
        free[best], budget = False, budget - costs[best]
        np.maximum(nearest, vectors @ vectors[best], out=nearest)
    return picks
