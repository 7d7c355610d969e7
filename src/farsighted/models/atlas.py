"""The one-off set-up: a neighbour graph on a sample of the pool, and each row's place on it."""

import logging
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from farsighted.models.compiling import announce_compiling
from farsighted.models.neighbours import add_neighbours, keep_nearest
from farsighted.pool.pool import Pool, chunks
from farsighted.pool.space import Space
from farsighted.vectors import unit_rows

ANCHORS = 4096

_FORMAT = 1  # Raise it when a change here makes saved set-ups stale.
_MOST_AXES = 512
_CELL_AXES = 64
_NEIGHBOURS = 12
_HOPS = 3
_OWN_SHARE = np.float32(0.3)
_TEMPERATURE = 0.1
_SLOW_ROWS = 50_000


# Items are placed as "points", of shape (items, 2, axes): two unit vectors each, one as it came
# and one drawn towards its neighbours.
RAW, SMOOTH = np.s_[:, 0], np.s_[:, 1]


def blended(points: np.ndarray) -> np.ndarray:
    """One unit vector a point, halfway between raw and smooth."""
    return unit_rows(points[RAW] + points[SMOOTH])


@dataclass(frozen=True)
class Atlas:
    """The anchors, a random sample of the pool, and all that is needed to place other items."""

    space: Space
    axes: np.ndarray  # The space's principal axes, greatest first.
    anchors: np.ndarray
    inner: np.ndarray  # The anchors one hop short of smooth; an item's own hop is the last.
    handicaps: np.ndarray  # Against hubs, which would otherwise be everyone's neighbours.
    nearest: np.ndarray
    weights: np.ndarray
    gaps: np.ndarray  # How far the nearest of 1, 2, 4, ... random items can be, as 1 - cosine.
    precision: np.ndarray  # The shrunk inverse second moment of the blended anchors.

    def place(self, items: Any) -> np.ndarray:
        """Any items as points, smoothed through the anchors."""
        points = np.empty((len(items), *self.anchors.shape[1:]), dtype=np.float32)
        for run in chunks(len(items)):
            raw = points[run][RAW] = unit_rows(self.space(items[run]) @ self.axes)
            links = _links(raw @ self.anchors[RAW].T, self.handicaps, self.gaps)
            points[run][SMOOTH] = _hop(raw, *links, self.inner)
        return points

    def place_rows(self, pool: Pool, rows: np.ndarray) -> np.ndarray:
        """`place` for rows of the pool, each on its own shard."""
        if len(pool) <= ANCHORS:
            return self.anchors[rows]
        return pool.apply(self.place, rows) if rows.size else self.anchors[:0]

    def sharpness(self, count: int) -> float:
        """How fast a kernel must fall for ``count`` items to resolve the data: 1 for embeddings."""
        return _sharpness(self.gaps, count)

    def local_mean(self, values: np.ndarray) -> np.ndarray:
        """Each anchor's value, averaged over its neighbours' neighbours."""
        for _ in range(2):
            values = (values[self.nearest] * self.weights).sum(axis=1)
        return values


def build_atlas(pool: Pool) -> Atlas:
    """Ask through `Pool.keep`."""
    announce_compiling()
    return Atlas(pool.space, **pool.saved("atlas", [_FORMAT], partial(_survey, pool)))


def find_cells(pool: Pool) -> np.ndarray:
    """For every row, the number of an anchor close to it. Ask through `Pool.keep`."""
    if len(pool) <= ANCHORS:
        return np.arange(len(pool))

    def assign() -> dict[str, np.ndarray]:
        atlas = pool.keep(build_atlas)
        if len(pool) >= _SLOW_ROWS:
            logging.getLogger(__name__).info("Indexing %s items for selection.", f"{len(pool):,}")
        axes = atlas.axes[:, :_CELL_AXES].copy()
        anchors = unit_rows(atlas.anchors[RAW][:, :_CELL_AXES])
        return {"cells": pool.apply(partial(_cells, atlas.space, axes, anchors), None)}

    return pool.saved("old-cells", [_FORMAT], assign)["cells"]


def _cells(space: Space, axes: np.ndarray, anchors: np.ndarray, items: Any) -> np.ndarray:
    return (space(items) @ axes @ anchors.T).argmax(axis=1).astype(np.uint16)


def _survey(pool: Pool) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(pool.seed)
    vectors = pool.space(pool.take(pool.sample(ANCHORS)))
    axes = _principal_axes(vectors, rng)
    raw = unit_rows(vectors @ axes)
    similarities = raw @ raw.T.copy()

    order = rng.permutation(len(raw))
    probes, others = np.array_split(order, [len(order) // 4 + 1])
    closest = np.maximum.accumulate(similarities[probes][:, others[:1024]], axis=1)
    counts = 2 ** np.arange(closest.shape[1].bit_length())
    gaps = np.append(1, np.quantile(1 - closest[:, counts - 1], 0.9, axis=0))

    handicaps = _nearest(similarities, np.zeros(len(raw), dtype=np.float32))[1].mean(axis=1) / 2
    nearest, weights = _links(similarities, handicaps, gaps)
    inner = smooth = raw
    for _ in range(_HOPS):
        inner, smooth = smooth, _hop(raw, nearest, weights, smooth)

    anchors = np.stack([raw, smooth], axis=1)
    middles = blended(anchors)
    moment = middles.T @ middles / len(raw)
    precision = np.linalg.inv(moment + np.eye(len(moment)) / len(moment)).astype(np.float32)
    return {
        "axes": axes,
        "anchors": anchors,
        "inner": inner,
        "handicaps": handicaps,
        "nearest": nearest,
        "weights": weights,
        "gaps": gaps,
        "precision": precision,
    }


def _principal_axes(vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if vectors.shape[1] <= _MOST_AXES:
        return np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1].copy()
    sketch = vectors @ rng.standard_normal((vectors.shape[1], _MOST_AXES), dtype=np.float32)
    span = np.linalg.qr(vectors.T @ sketch).Q
    return span @ _principal_axes(vectors @ span, rng)


def _sharpness(gaps: np.ndarray, count: int) -> float:
    gap = np.interp(np.log2(max(1, 2 * count)), np.arange(len(gaps)), gaps)
    return float(0.5 / np.clip(gap, 5e-4, 0.5))


def _nearest(similarities: np.ndarray, handicaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shape = len(similarities), int(np.clip(len(handicaps) ** 0.5 / 2, 1, _NEIGHBOURS))
    nearest, values = np.zeros(shape, dtype=np.int32), np.full(shape, -2, dtype=np.float32)
    keep_nearest(similarities, _frozen(handicaps), nearest, values)
    return nearest, values


def _links(
    similarities: np.ndarray, handicaps: np.ndarray, gaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    nearest, values = _nearest(similarities, handicaps)
    weights = np.exp((values - values[:, :1]) * (_sharpness(gaps, ANCHORS) / _TEMPERATURE))
    return nearest, weights / weights.sum(axis=1, keepdims=True)


def _hop(raw: np.ndarray, nearest: np.ndarray, weights: np.ndarray, last: np.ndarray) -> np.ndarray:
    totals = raw * _OWN_SHARE
    add_neighbours(totals, nearest, weights, _frozen(last))
    return unit_rows(totals)


def _frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, as loaded arrays are, so that Numba compiles one version for both."""
    view = array.view()
    view.flags.writeable = False
    return view
