"""Predicting a large pool quickly: rough scores settle most rows, and the rest are worked out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import SPARSE, VERSION, build_graph, interpolate
from farsighted.models.expansion import GraphScores, sparse_scores
from farsighted.models.interface import margins
from farsighted.models.ridge import invert
from farsighted.pool.pool import Pool
from farsighted.pool.views import Views, as_views, present, take


@dataclass(frozen=True)
class Screen:
    """A linear copy of the outputs, plus what that misses at the row's nearest anchors."""

    scores: GraphScores
    slopes: dict[str, np.ndarray]
    residuals: dict[str, np.ndarray]
    sides: np.ndarray | None  # With several labels an item, the scores at which each is given.
    least_margin: float = 0.0  # Rows with a smaller rough margin are scored in full.

    def __call__(self, items: Any) -> np.ndarray:
        return self.outputs(items)[:, :-1]

    def outputs(self, items: Any, links: Sequence[np.ndarray] = ()) -> np.ndarray:
        """As `GraphScores.outputs`. ``links`` are the items' own in each view, if known."""
        encoder = self.scores.encoder
        links = links or [encoder.link(name, items) for name in self.slopes]
        outputs = self.rough(items, links)
        unsure = self.margins(outputs) < self.least_margin
        for name in {name for expansion in self.scores.expansions for name in expansion.partial}:
            unsure |= present(as_views(items)[name])
        if (places := np.flatnonzero(unsure)).size:
            own = {name: part[places] for name, part in zip(self.slopes, links, strict=True)}
            outputs[places] = self.scores.outputs(encoder(take(items, places), own))
        return outputs

    def rough(self, items: Any, links: Sequence[np.ndarray]) -> np.ndarray:
        encoder, sparse = self.scores.encoder, self.scores.expansions[0].sparse
        outputs: Any = sum(encoder.times(name, items, own) for name, own in self.slopes.items())
        for residuals, own in zip(self.residuals.values(), links, strict=True):
            interpolate(outputs, own, residuals)
        if sparse:
            words = Views({(name, SPARSE): encoder.scale(name, items) for name in sparse})
            outputs[:, :-1] += sparse_scores(words, sparse)
        outputs[:, -1] = outputs[:, -1].clip(0, 1)
        return outputs

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        scores = outputs[:, :-1] if self.sides is None else outputs[:, :-1] - self.sides
        return margins(scores, self.sides is not None)


def fit_screen(
    pool: Pool, scores: GraphScores, exact: np.ndarray, sides: np.ndarray | None
) -> Screen:
    """Fit to the anchors' ``exact`` outputs. Not being their own neighbours, they are typical."""
    graph, base = pool.keep(build_graph), scores.expansions[0]
    exact = base(graph.anchors) if pool.partial else exact
    dense, slopes, residuals = exact.copy(), {}, {}
    dense[:, :-1] -= sparse_scores(graph.anchors, base.sparse)
    weights = {name: base.kernel.view_weights.get(name, 0) for name in graph.links}
    links = tuple(own[graph.rows] for own in graph.links.values())
    shares = [np.float32(weight / sum(weights.values())) for weight in weights.values()]

    def deviations(values: np.ndarray) -> np.ndarray:
        means = (interpolate(np.zeros_like(values), own, values) for own in links)
        return values - sum(share * mean for share, mean in zip(shares, means, strict=True))

    values = pool.keep(_anchor_coordinates)
    local = deviations(values)
    normal = local.T @ local + np.eye(local.shape[1], dtype=np.float32) * 0.1
    fitted = invert(normal) @ (local.T @ deviations(dense))
    missed = dense - values @ fitted
    for (name, own), share in zip(graph.encoder.graphs.items(), shares, strict=True):
        part, fitted = np.split(fitted, [own.axes.shape[1]])
        slopes[name], residuals[name] = own.axes @ part, share * missed
    screen = Screen(scores, slopes, residuals, sides)

    rough = screen.rough(pool.take(graph.rows), links)
    if sides is None:
        changed = rough[:, :-1].argmax(axis=1) != exact[:, :-1].argmax(axis=1)
    else:
        changed = ((rough[:, :-1] > sides) != (exact[:, :-1] > sides)).any(axis=1)
    worst = np.sort(screen.margins(rough)[changed])[::-1][int(c.SCREEN_SLIPS * len(rough)) :]
    return replace(screen, least_margin=float(worst.max(initial=0)))


def link_pool(pool: Pool) -> tuple[np.ndarray, ...]:
    """Every row's links in each view that has a graph. Ask through `Pool.keep`."""
    graph = pool.keep(build_graph)

    def link(name: str) -> dict[str, np.ndarray]:
        logging.getLogger(__name__).info("Indexing %s items for prediction.", f"{len(pool):,}")
        links = pool.apply(partial(graph.encoder.link, name), None)
        links[graph.rows] = graph.links[name][graph.rows]
        return {"links": links}

    for name in graph.links:
        graph.links[name] = pool.saved("links", [VERSION], partial(link, name), name)["links"]
    return tuple(graph.links.values())


def _anchor_coordinates(pool: Pool) -> np.ndarray:
    graph = pool.keep(build_graph)
    items, encoder = pool.take(graph.rows), graph.encoder
    return np.hstack([encoder.times(v, items, g.axes) for v, g in encoder.graphs.items()])
