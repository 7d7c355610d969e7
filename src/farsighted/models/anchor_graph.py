"""The one-off set-up: an anchor graph (Liu, He and Chang 2010) for each view of the pool.

An item is placed as a *point*: for each view its unit vector, under the key ``(view, RAW)``, and
for each view with a graph that vector smoothed over its neighbours, under ``(view, SMOOTH)``. A
sparse view's row is kept under ``(view, SPARSE)``. A view that the item lacks is all zeros.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache, partial
from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.compiled import add_neighbours, announce_compiling, keep_nearest, to_unit
from farsighted.pool.pool import Pool, chunks
from farsighted.pool.scaling import EmbeddingScaling, Scaling, keep_columns
from farsighted.pool.views import PartialView, Views, as_views, present, vectors_of
from farsighted.vectors import is_sparse, read_only

ANCHORS = c.ANCHORS
RAW, SMOOTH, SPARSE = "raw", "smooth", "sparse"
VERSION = 9  # Raise it when a change to the graph or the model makes cached ones stale.

_CELL_AXES = 64
_ROWS_IN_CACHE = 512
_MOST_WORDS, _LATENT_AXES = 20_000, 128
_SLOW_ROWS = 50_000
_NEARLY_ALL = 0.95  # A partial view that so many rows have gets a graph too.
# Candidates hold this share of the links' weight. Past that many, one product with all is quicker.
_LINKS_FOUND, _MOST_CANDIDATES = 0.98, 1500
_GROUPS, _FEWEST_CANDIDATES = 128, 256  # More than the copies of any item that 98% can overlook.


@dataclass(frozen=True)
class ViewGraph:
    """All that is needed to smooth one view's vectors through the anchors."""

    columns: np.ndarray | None  # Those of a sparse view that `axes` covers.
    axes: np.ndarray  # Principal axes, greatest first.
    keys: np.ndarray  # The anchors on the leading axes, in which neighbours are sought.
    inner: np.ndarray  # The anchors one hop short of smooth; an item's own hop is the last.
    hubness: np.ndarray  # Subtracted from similarities, as in CSLS (Conneau et al. 2018).
    gaps: np.ndarray  # How far the nearest of 1, 2, 4, ... random items can be, as 1 - cosine.
    # In a large pool, neighbours are sought only among the candidates of the nearest centroid.
    centroids: np.ndarray | None = None
    candidates: np.ndarray | None = None

    def project(self, unit: Any) -> np.ndarray:
        return to_unit(_times(unit, self.columns, self.axes))

    def link(self, raw: np.ndarray) -> np.ndarray:
        """Records of each vector's ``nearest`` anchors and their ``weights``."""
        vectors = to_unit(raw[:, : self.keys.shape[1]])
        nearest, values = _no_neighbours(len(vectors), len(self.keys))
        if self.centroids is None or self.candidates is None:
            for run in chunks(len(vectors), _ROWS_IN_CACHE):
                similarities = vectors[run] @ self.keys.T
                keep_nearest(similarities, _frozen(self.hubness), nearest[run], values[run])
            return _link(nearest, values, self.gaps)
        groups = (vectors @ self.centroids.T).argmax(axis=1)
        order = np.argsort(groups)
        vectors, start = vectors[order], 0
        for group, size in zip(*np.unique(groups, return_counts=True), strict=True):
            run, own = slice(start, start := start + size), self.candidates[group]
            similarities = vectors[run] @ self.keys.take(own, axis=0).T
            keep_nearest(similarities, _frozen(self.hubness[own]), nearest[run], values[run])
            nearest[run] = own[nearest[run]]
        return _link(nearest, values, self.gaps).take(np.argsort(order))

    def smooth(self, raw: np.ndarray, links: np.ndarray) -> np.ndarray:
        return _hop(raw, links, self.inner) * raw.any(axis=1, keepdims=True)


@dataclass(frozen=True)
class Encoder:
    """Turns items into points. It holds no row of the pool but the graphs' anchors."""

    scalings: dict[str, Scaling]
    graphs: dict[str, ViewGraph]

    def __call__(self, items: Any, links: Mapping[str, np.ndarray] | None = None) -> Views:
        """``links`` holds the items' links by view, where they are known already."""
        points = {}
        for name in self.scalings:
            unit = self.scale(name, items)
            if is_sparse(unit):
                points[name, SPARSE] = unit
            if graph := self.graphs.get(name):
                raw = points[name, RAW] = graph.project(unit)
                own = graph.link(raw) if links is None else links[name]
                points[name, SMOOTH] = graph.smooth(raw, own)
            elif not is_sparse(unit):
                points[name, RAW] = unit
        return Views(points)

    def link(self, name: str, items: Any) -> np.ndarray:
        """The items' links in one view."""
        graph = self.graphs[name]
        return graph.link(self.times(name, items, graph.axes[:, : graph.keys.shape[1]]))

    def times(self, name: str, items: Any, matrix: np.ndarray) -> np.ndarray:
        """One view's unit vectors times a matrix with as many rows as its graph's axes have."""
        view, scaling = as_views(items)[name], self.scalings[name]
        if isinstance(scaling, EmbeddingScaling) and isinstance(view, np.ndarray):
            return scaling.times(view, matrix)
        return _times(self.scale(name, items), self.graphs[name].columns, matrix)

    def scale(self, name: str, items: Any) -> Any:
        """One view's unit vectors, with zeros for the items that lack it."""
        view = as_views(items)[name]
        unit = self.scalings[name](vectors_of(view))
        if not isinstance(view, PartialView) or (has := present(view)).all():
            return unit
        if is_sparse(unit):
            starts = unit.indptr[np.append(0, np.cumsum(has))]
            return type(unit)((unit.data, unit.indices, starts), shape=(len(has), unit.shape[1]))
        padded = np.zeros((len(has), unit.shape[1]), dtype=np.float32)
        padded[has] = unit
        return padded


@dataclass
class AnchorGraph:
    """The anchors, a random sample of the pool, and each row's links to them, once known."""

    encoder: Encoder
    priors: dict[str, float]
    partial: tuple[str, ...]
    rows: np.ndarray
    links: dict[str, np.ndarray]
    anchors: Views = field(init=False)

    def place_rows(self, pool: Pool, rows: np.ndarray) -> Views:
        """Rows of the pool as points."""
        if len(pool) <= ANCHORS or not rows.size:
            return self.anchors[rows]
        return self.encode_rows(pool, rows)

    def encode_rows(self, pool: Pool, rows: np.ndarray) -> Views:
        runs = (rows[run] for run in chunks(len(rows)))
        parts = [self.encoder(pool.take(run), self.link_rows(pool, run)) for run in runs]
        return Views.concatenate(parts)

    def link_rows(self, pool: Pool, rows: np.ndarray) -> dict[str, np.ndarray]:
        """A few rows' links by view. Any that are new are remembered."""
        for name, known in self.links.items():
            if (new := rows[known["weights"][rows, 0] == 0]).size:
                known[new] = self.encoder.link(name, pool.take(new))
        return {name: known[rows] for name, known in self.links.items()}

    def raw(self, points: Views, weights: Mapping[str, float] | None = None) -> np.ndarray:
        """One unit vector a point: the views that have a graph, side by side by weight."""
        return self._joined(points, RAW, weights)

    def smooth(self, points: Views, weights: Mapping[str, float] | None = None) -> np.ndarray:
        """As `raw`, but smoothed and short: enough to say which items stand for which."""
        return self._joined(points, SMOOTH, weights)

    def gamma(self, count: int, view: str | None = None) -> float:
        """How fast a kernel must fall for ``count`` items to resolve the data: 1 for embeddings."""
        graphs = self.encoder.graphs
        if view is None:
            return min(_gamma(graph.gaps, count) for graph in graphs.values())
        return _gamma(graphs[view].gaps, count) if view in graphs else 1.0

    @property
    def main_view(self) -> str:
        """The view whose graph gives the cells."""
        return max(self.encoder.graphs, key=lambda v: (v not in self.partial, self.priors[v]))

    def local_mean(self, values: np.ndarray) -> np.ndarray:
        """Each anchor's value, averaged over its neighbours' neighbours."""
        links = self.links[self.main_view][self.rows]
        for _ in range(2):
            values = (values[links["nearest"]] * links["weights"]).sum(axis=1)
        return values

    def _joined(self, points: Views, kind: str, weights: Mapping[str, float] | None) -> np.ndarray:
        shares = {name: (weights or self.priors)[name] + 1e-9 for name in self.encoder.graphs}
        if len(shares) == 1:
            return points.views[self.main_view, kind]
        scales = {
            name: float(share / sum(shares.values())) ** 0.5 for name, share in shares.items()
        }
        joined = np.hstack([points.views[name, kind] * scale for name, scale in scales.items()])
        return to_unit(joined) if self.partial else joined


def build_graph(pool: Pool) -> AnchorGraph:
    """Ask through `Pool.keep`. Sparse views get a graph only where no dense one can."""
    announce_compiling()
    rows, graphs, links = pool.sample(ANCHORS), {}, {}
    priors = dict(pool.priors)
    complete = [name for name in pool.views if name not in pool.partial]
    dense = [name for name in pool.views if name not in pool.layout.sparse]
    nearly = [v for v in dense if v in pool.partial and present(pool.views[v]).mean() > _NEARLY_ALL]
    for name in ([name for name in complete if name in dense] or complete) + nearly:
        arrays = pool.saved("graph", [VERSION], partial(_build_view, pool, name, rows), name)
        parts: list[Any] = [arrays.get(part.name) for part in fields(ViewGraph)]
        graphs[name] = ViewGraph(*parts)
        priors[name] *= float(np.clip(arrays["structure"][0] / c.STRUCTURE, 0.1, 1))
        links[name] = np.zeros(len(pool), dtype=_link_type(arrays["nearest"].shape[1]))
        for part in ("nearest", "weights"):
            links[name][part][rows] = arrays[part]
    graph = AnchorGraph(Encoder(pool.scalings, graphs), priors, pool.partial, rows, links)
    graph.anchors = graph.encode_rows(pool, rows)
    return graph


def find_cells(pool: Pool) -> np.ndarray:
    """For every row, the number of an anchor close to it. Ask through `Pool.keep`."""
    if len(pool) <= ANCHORS:
        return np.arange(len(pool))
    graph = pool.keep(build_graph)

    def assign() -> dict[str, np.ndarray]:
        if len(pool) >= _SLOW_ROWS:
            logging.getLogger(__name__).info("Indexing %s items for selection.", f"{len(pool):,}")
        own = graph.encoder.graphs[graph.main_view]
        axes, keys = own.axes[:, :_CELL_AXES].copy(), to_unit(own.keys[:, :_CELL_AXES])
        times = partial(graph.encoder.times, graph.main_view, matrix=axes)
        return {"cells": pool.apply(partial(_cells, times, keys), None, threads=True)}

    return pool.saved("cells", [VERSION], assign, graph.main_view)["cells"]


def _cells(times: Any, keys: np.ndarray, items: Any) -> np.ndarray:
    return (times(items) @ keys.T).argmax(axis=1).astype(np.uint16)


def _times(unit: Any, columns: np.ndarray | None, axes: np.ndarray) -> np.ndarray:
    return (unit if columns is None else keep_columns(unit, columns)) @ axes


def _build_view(pool: Pool, name: str, rows: np.ndarray) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(pool.seed)
    unit, arrays = Encoder(pool.scalings, {}).scale(name, pool.take(rows)), {}
    if is_sparse(unit):
        used, counts = np.unique(np.append(unit.indices, 0), return_counts=True)
        arrays["columns"] = np.sort(used[np.argsort(-counts, kind="stable")[:_MOST_WORDS]])
        unit = keep_columns(unit, arrays["columns"])
    axes = _principal_axes(unit, _LATENT_AXES if is_sparse(unit) else c.MOST_AXES, rng)
    raw = to_unit(unit @ axes)

    order = rng.permutation(len(raw))
    probes, others = np.array_split(order, [len(order) // 4 + 1])
    closest = np.maximum.accumulate(raw[probes] @ raw[others[:1024]].T, axis=1)
    counts = 2 ** np.arange(closest.shape[1].bit_length())
    gaps = np.append(1, np.quantile(1 - closest[:, counts - 1], 0.9, axis=0))

    keys = to_unit(raw[:, : c.LINK_AXES])
    similarities = keys @ keys.T.copy()
    level = np.zeros(len(raw), dtype=np.float32)
    closeness = _nearest(similarities, level)[1].mean(axis=1)
    # Shuffling each axis by itself keeps the spectrum and removes all clusters.
    shuffled = to_unit(rng.permuted(keys, axis=0))
    structure = closeness.mean() - _nearest(shuffled[:256] @ shuffled.T, level)[1].mean()
    hubness = c.HUBNESS * closeness
    links = _link(*_nearest(similarities, hubness), gaps)
    inner = to_unit(raw[:, : c.SMOOTH_AXES])
    for _ in range(c.HOPS - 1):
        inner = _hop(raw, links, inner)
    graph = {"axes": axes, "keys": keys, "inner": inner, "hubness": hubness, "gaps": gaps}
    if len(pool) >= c.SCREENED_POOL:
        graph |= _group_anchors(keys, hubness, links)
        links = ViewGraph(None, **graph).link(raw)  # Just as any other item's.
    graph["structure"] = np.array([structure])
    return arrays | graph | {"nearest": links["nearest"], "weights": links["weights"]}


def _group_anchors(keys: np.ndarray, hubness: np.ndarray, links: np.ndarray) -> dict[str, Any]:
    """Centroids by spherical k-means, each with enough candidates to find its anchors' links."""
    centroids = keys[:: len(keys) // _GROUPS + 1]
    for _ in range(4):
        groups = (keys @ centroids.T).argmax(axis=1)
        centroids = to_unit((groups == np.arange(len(centroids))[:, None]) @ keys)
    ranked = np.argsort(hubness - centroids @ keys.T, axis=1)
    ranks = np.argsort(ranked, axis=1)[groups[:, None], links["nearest"]]
    found = np.bincount(ranks.ravel(), links["weights"].ravel()).cumsum() / len(keys)
    count = max(_FEWEST_CANDIDATES, 64 * (int(np.searchsorted(found, _LINKS_FOUND)) // 64 + 1))
    if count > min(_MOST_CANDIDATES, len(keys)):
        return {}
    return {"centroids": centroids, "candidates": ranked[:, :count].astype(np.uint16)}


def _principal_axes(vectors: Any, most: int, rng: np.random.Generator) -> np.ndarray:
    """Exact for few columns; else by randomised SVD (Halko, Martinsson and Tropp 2011)."""
    if vectors.shape[1] <= most:
        dense = vectors.toarray() if is_sparse(vectors) else vectors
        return np.linalg.eigh(dense.T @ dense).eigenvectors[:, ::-1].copy()
    span = rng.standard_normal((vectors.shape[1], most), dtype=np.float32)
    for _ in range(3 if is_sparse(vectors) else 1):  # The spectrum of words falls slowly.
        span = np.linalg.qr(vectors.T @ (vectors @ span)).Q
    return span @ _principal_axes(vectors @ span, most, rng)


def _gamma(gaps: np.ndarray, count: int) -> float:
    gap = np.interp(np.log2(max(1, 2 * count)), np.arange(len(gaps)), gaps)
    return 0.5 / min(max(float(gap), 5e-4), 0.5)


def _nearest(similarities: np.ndarray, hubness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found = _no_neighbours(len(similarities), len(hubness))
    keep_nearest(similarities, _frozen(hubness), *found)
    return found


def _no_neighbours(n_items: int, n_anchors: int) -> tuple[np.ndarray, np.ndarray]:
    shape = n_items, max(1, min(int(n_anchors**0.5 / 2), c.NEIGHBOURS))
    return np.zeros(shape, dtype=np.uint16), np.full(shape, -2, dtype=np.float32)


@cache
def _link_type(count: int) -> np.dtype:
    return np.dtype(
        [("nearest", np.uint16, (count,)), ("weights", np.float32, (count,))], align=True
    )


def _link(nearest: np.ndarray, values: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    weights = np.exp((values - values[:, :1]) * (c.LINK_GAMMA * _gamma(gaps, ANCHORS)))
    links = np.zeros(len(nearest), dtype=_link_type(nearest.shape[1]))
    links["nearest"], links["weights"] = nearest, weights / weights.sum(axis=1, keepdims=True)
    return links


def interpolate(totals: np.ndarray, links: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Add to ``totals`` the weighted mean of each row's anchors' ``values``."""
    add_neighbours(totals, links["nearest"].copy(), links["weights"].copy(), _frozen(values))
    return totals


def _hop(raw: np.ndarray, links: np.ndarray, last: np.ndarray) -> np.ndarray:
    own = to_unit(raw[:, : last.shape[1]]) * np.float32(c.OWN_SHARE)
    return to_unit(interpolate(own, links, last))


def has_views(points: Views, names: tuple[str, ...]) -> np.ndarray:
    """A mask of the points that have all of these partial views."""
    has = np.ones(len(points), dtype=bool)
    for (name, kind), part in points.views.items():
        if name in names:
            has &= np.diff(part.indptr) > 0 if kind == SPARSE else part.any(axis=1)
    return has


def _frozen(array: np.ndarray) -> np.ndarray:
    return read_only(np.ascontiguousarray(array))
