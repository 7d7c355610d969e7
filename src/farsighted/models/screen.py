"""Predicting a large pool quickly: rough scores settle most rows, and the rest are worked out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from farsighted.models import constants as c
from farsighted.models.anchor_graph import RAW, SPARSE, VERSION, build_graph, interpolate
from farsighted.models.calibration import Calibration
from farsighted.models.expansion import GraphScores, sparse_scores
from farsighted.models.interface import margins
from farsighted.models.ridge import invert
from farsighted.pool.exponentials import exp_kernel
from farsighted.pool.pool import Pool, chunks
from farsighted.pool.views import Views, as_views, present, take

ROWS_AT_ONCE = 4096  # So that the few which pass a screen still make a product worth its set-up.
_LINKED_AT_ONCE = 16_384  # So that each group of anchors has a hundred or so.
# With so many centres, a finer screen on so many axes saves more than it costs.
_MANY_CENTRES, _LEADING_AXES = 500, 32
_PROBES = 2048
_LEAST_PASSED = 0.03  # Where the model makes few errors, even a few slips would matter.
# Shares of the pool. On Fashion-1M, the hundredth nearest to a rare class holds 96% to all of it.
_RARE, _RARE_BESIDE_MEAN, _PASSED_FOR_A_CLASS, _PASSED_FOR_ALL = 0.02, 0.2, 0.01, 0.05


@dataclass(frozen=True)
class Screen:
    """A linear copy of the outputs, plus what that misses at the row's nearest anchors.

    A ``finer`` screen takes the rows that this one leaves. It also works out the kernels on raw
    vectors, but on only a few leading ``axes``.
    """

    scores: GraphScores
    slopes: dict[str, np.ndarray]
    residuals: dict[str, np.ndarray]
    sides: np.ndarray | None  # With several labels an item, the scores at which each is given.
    least_margin: float = 0.0  # Rows with a smaller rough margin are passed on.
    axes: int = 0
    finer: "Screen | None" = None
    # So are rows on which a rare class falls short by less than its reach. Others' is -infinity.
    reaches: np.ndarray | None = None

    def __call__(self, items: Any) -> np.ndarray:
        return self.outputs(items)[:, :-1]

    def outputs(self, items: Any, links: Sequence[np.ndarray] = ()) -> np.ndarray:
        """As `GraphScores.outputs`. ``links`` are the items' own in each view, if known."""
        encoder = self.scores.encoder
        links = links or [encoder.link(name, items) for name in self.slopes]
        outputs = self.rough(items, links)
        unsure = self.margins(outputs) < self.least_margin
        if self.reaches is not None:
            unsure |= (self.shortfalls(outputs) <= self.reaches).any(axis=1)
        for name in {name for expansion in self.scores.expansions for name in expansion.partial}:
            unsure |= present(as_views(items)[name])
        if (places := np.flatnonzero(unsure)).size:
            own = {name: part[places] for name, part in zip(self.slopes, links, strict=True)}
            if self.finer:
                outputs[places] = self.finer.outputs(take(items, places), [*own.values()])
            else:
                outputs[places] = self.scores.outputs(encoder(take(items, places), own))
        return outputs

    def rough(self, items: Any, links: Sequence[np.ndarray]) -> np.ndarray:
        encoder, sparse = self.scores.encoder, self.scores.expansions[0].sparse
        outputs: Any = sum(encoder.times(name, items, own) for name, own in self.slopes.items())
        for residuals, own in zip(self.residuals.values(), links, strict=True):
            interpolate(outputs, own, residuals)
        if self.axes:
            outputs[:, :-1] += _leading_scores(self.scores, items, self.axes)
        if sparse:
            words = Views({(name, SPARSE): encoder.scale(name, items) for name in sparse})
            outputs[:, :-1] += sparse_scores(words, sparse)
        outputs[:, -1] = outputs[:, -1].clip(0, 1)
        return outputs

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        scores = outputs[:, :-1] if self.sides is None else outputs[:, :-1] - self.sides
        return margins(scores, self.sides is not None)

    def shortfalls(self, outputs: np.ndarray) -> np.ndarray:
        """How far each class is from being predicted."""
        scores = outputs[:, :-1]
        return (scores.max(axis=1, keepdims=True) if self.sides is None else self.sides) - scores


def fit_screen(pool: Pool, scores: GraphScores, exact: np.ndarray, curves: Calibration) -> Screen:
    """Fit to the anchors' ``exact`` outputs.

    The least margins are set on other rows, since far more than their share of anchors get labels.
    """
    graph, base = pool.keep(build_graph), scores.expansions[0]
    exact = base(graph.anchors) if pool.partial else exact
    dense, (probes, probe_links, points) = exact.copy(), pool.keep(_probes)
    wanted = base(points)[:, :-1]
    chances, sides = curves(wanted), None if curves.shift is None else -curves.shift / curves.slope
    dense[:, :-1] -= sparse_scores(graph.anchors, base.sparse)
    weights = {name: base.kernel.view_weights.get(name, 0) for name in graph.links}
    links = tuple(own[graph.rows] for own in graph.links.values())
    shares = [np.float32(weight / sum(weights.values())) for weight in weights.values()]

    def deviations(values: np.ndarray) -> np.ndarray:
        means = (interpolate(np.zeros_like(values), own, values) for own in links)
        return values - sum(share * mean for share, mean in zip(shares, means, strict=True))

    values = pool.keep(anchor_coordinates)
    local = deviations(values)
    inverse = invert(local.T @ local + np.eye(local.shape[1], dtype=np.float32) * 0.1)

    def fit(loss: float, axes: int = 0, finer: Screen | None = None) -> Screen:
        known, slopes, residuals = np.zeros_like(dense), {}, {}
        if axes:
            known[:, :-1] = _leading_scores(scores, pool.take(graph.rows), axes)
        fitted = inverse @ (local.T @ deviations(dense - known))
        missed = dense - known - values @ fitted
        for (name, own), share in zip(graph.encoder.graphs.items(), shares, strict=True):
            part, fitted = np.split(fitted, [own.axes.shape[1]])
            slopes[name], residuals[name] = own.axes @ part, share * missed
        screen = Screen(scores, slopes, residuals, sides, 0.0, axes, finer)
        rough = screen.rough(probes, probe_links)
        # The chance of being right that each row would lose by its rough label.
        if sides is None:
            losses = chances.max(axis=1) - chances[np.arange(len(rough)), rough[:, :-1].argmax(1)]
        else:
            changed = (rough[:, :-1] > sides) != (wanted > sides)
            losses = (changed * abs(2 * chances - 1)).sum(axis=1).clip(max=1)
        gaps = screen.margins(rough)
        order = np.argsort(-gaps)
        worst = gaps[order][losses[order].cumsum() > loss * len(rough)]
        least = float(worst.max(initial=np.quantile(gaps, _LEAST_PASSED)))
        return replace(screen, least_margin=least, reaches=_reaches(screen, rough, wanted))

    if len(base.centres) < _MANY_CENTRES:
        return fit(c.SCREEN_LOSS)
    return fit(c.SCREEN_LOSS / 2, finer=fit(c.SCREEN_LOSS / 2, _LEADING_AXES))


def _reaches(screen: Screen, rough: np.ndarray, wanted: np.ndarray) -> np.ndarray | None:
    """A class that few anchors have is lost on a linear copy, but its rows still rank highest."""
    bar = wanted.max(axis=1, keepdims=True) if screen.sides is None else screen.sides
    shares = (wanted >= bar).mean(axis=0)
    rare = np.flatnonzero(shares < min(_RARE, _RARE_BESIDE_MEAN * shares.mean()))
    if not rare.size:
        return None
    reaches, shortfalls = np.full(len(shares), -np.inf, np.float32), screen.shortfalls(rough)
    extra = min(_PASSED_FOR_A_CLASS, _PASSED_FOR_ALL / len(rare))
    reaches[rare] = [np.quantile(shortfalls[:, own], shares[own] + extra) for own in rare]
    return reaches


def link_pool(pool: Pool) -> tuple[np.ndarray, ...]:
    """Every row's links in each view that has a graph. Ask through `Pool.keep`."""
    graph = pool.keep(build_graph)

    def link(name: str) -> dict[str, np.ndarray]:
        logging.getLogger(__name__).info("Indexing %s items for prediction.", f"{len(pool):,}")
        find = partial(graph.encoder.link, name)
        links = pool.apply(find, None, step=_LINKED_AT_ONCE, threads=True)
        links[graph.rows] = graph.links[name][graph.rows]
        return {"links": links}

    for name in graph.links:
        graph.links[name] = pool.saved("links", [VERSION], partial(link, name), name)["links"]
    return tuple(graph.links.values())


def _probes(pool: Pool) -> tuple[Any, list[np.ndarray], Views]:
    """Random items, with their links and as points."""
    graph, rng = pool.keep(build_graph), np.random.default_rng([pool.seed, 1])
    rows = np.unique(rng.integers(len(pool), size=_PROBES))
    return pool.take(rows), [*graph.link_rows(pool, rows).values()], graph.place_rows(pool, rows)


def anchor_coordinates(pool: Pool) -> np.ndarray:
    """The anchors on each view's axes, side by side. Ask through `Pool.keep`."""
    graph = pool.keep(build_graph)
    items, encoder = pool.take(graph.rows), graph.encoder
    return np.hstack([encoder.times(v, items, g.axes) for v, g in encoder.graphs.items()])


def _leading_scores(scores: GraphScores, items: Any, axes: int) -> np.ndarray:
    """What the kernels on raw vectors would add to the scores, were there no other axes."""
    encoder, base = scores.encoder, scores.expansions[0]
    total = np.zeros((len(items), len(base.shift)), dtype=np.float32)
    for term in base.kernel.terms:
        if term.kind == RAW and term.view in encoder.graphs:
            leading = encoder.times(term.view, items, encoder.graphs[term.view].axes[:, :axes])
            centres = base.centres.views[term.view, RAW][:, :axes]
            for run in chunks(len(total), 256):  # These products fit in the processor's cache.
                gram = exp_kernel(leading[run], centres, term.gamma, term.weight)
                total[run] += gram @ base.weights
    return total
