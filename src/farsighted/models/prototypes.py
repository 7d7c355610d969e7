"""Linear scores from class means in the unlabelled pool, as in transductive few-shot learning."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from farsighted.models.anchor_graph import ANCHORS, RAW, SMOOTH, build_graph
from farsighted.models.compiled import to_unit
from farsighted.pool.pool import Pool
from farsighted.pool.views import Views


def features(points: Views, views: tuple[str, ...]) -> np.ndarray:
    """For each of these views, the unit vector halfway between raw and smooth; side by side."""
    blocks = []
    for view in views:
        block = points.views[view, RAW]
        if (smooth := points.views.get((view, SMOOTH))) is not None:
            block = block.copy()
            block[:, : smooth.shape[1]] += smooth
            block = to_unit(block)
        blocks.append(block)
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


@dataclass(frozen=True)
class Sample:
    """Rows of the pool that stand for those with some ``partial`` views, and their `features`."""

    partial: tuple[str, ...]
    rows: np.ndarray
    points: Views
    features: np.ndarray
    spans: dict[str, slice]  # Each view's columns of the features.
    precisions: dict[str, np.ndarray]  # Each view's shrunk inverse second moment.

    @property
    def views(self) -> tuple[str, ...]:
        return tuple(self.spans)

    def prototypes(self, sums: np.ndarray, weights: Mapping[str, float]) -> np.ndarray:
        """Slopes towards each class's whitened mean, given the sums of its members' features."""
        slopes = np.empty_like(sums)
        for view, span in self.spans.items():
            slopes[span] = weights[view] * (self.precisions[view] @ sums[span])
        return slopes / (np.sqrt(np.abs((slopes * sums).sum(axis=0))) + 1e-9)


def draw_sample(pool: Pool, partial: tuple[str, ...]) -> Sample:
    """Ask through `Pool.keep`. With no partial view, the sample is the anchors."""
    graph, rows = pool.keep(build_graph), pool.sample(ANCHORS, partial)
    points = graph.place_rows(pool, rows) if partial else graph.anchors
    views = tuple(
        view
        for view, kind in points.views
        if kind == RAW and (view in partial or view not in pool.partial)
    )
    values, spans, precisions, start = features(points, views), {}, {}, 0
    for view in views:
        width = points.views[view, RAW].shape[1]
        span = spans[view] = slice(start, start := start + width)
        moment = values[:, span].T @ values[:, span] / len(rows)
        precisions[view] = np.linalg.inv(moment + np.eye(width, dtype=np.float32) / width)
    return Sample(partial, rows, points, values, spans, precisions)
