"""The default model: kernel ridge on every view, which also learns from the unlabelled pool."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from farsighted.array_store import checksum
from farsighted.models import constants as c
from farsighted.models.anchor_graph import VERSION, build_graph
from farsighted.models.expansion import GraphScores
from farsighted.models.fit import Fit
from farsighted.models.labels import Labels
from farsighted.models.prototypes import draw_sample
from farsighted.models.ridge import class_sizes
from farsighted.models.storing import flatten, restore
from farsighted.models.update import Posterior, early_labels
from farsighted.pool.pool import Pool
from farsighted.pool.views import Views, present

_MOST_PATTERNS = 4


@dataclass(frozen=True)
class GraphScorer:
    scores: GraphScores
    held_out: np.ndarray
    stamp: list[Any]  # All but the vectors that it was trained from, for `Pool.saved`.
    training: "_Training"

    def held_out_scores(self, places: np.ndarray) -> np.ndarray:
        return self.held_out[places]

    def anchor_outputs(self) -> np.ndarray:
        return self.scores.outputs(self.training.anchors, self.training.anchor_grams)


class GraphRidge:
    """Kernel ridge on raw and neighbour-smoothed vectors, around a guess made from the pool.

    The guess comes from the classes' descriptions and from their prototypes, and the labels
    correct its errors. Items that lack a partial view are scored by a model trained without it.
    """

    def train(self, pool: Pool, labels: Labels) -> GraphScorer:
        if not _takes_updates(pool, labels) or (early := early_labels(labels)).all():
            training = _training(pool, labels)
            return GraphScorer(training.scores, training.held_out, training.stamp, training)
        training = _training(pool, labels.only(early))
        points = pool.keep(build_graph).place_rows(pool, labels.rows[~early])
        later = points, labels.members[~early], class_sizes(labels)[~early]
        pairs = zip(training.posteriors, training.scores.expansions, strict=True)
        expansions, own = zip(*(p.update(old, *later) for p, old in pairs), strict=True)
        scores = replace(training.scores, expansions=expansions)
        held_out = np.empty(labels.members.shape, dtype=np.float32)
        held_out[early], held_out[~early] = training.held_out, _chosen(own, scores, points)
        return GraphScorer(scores, held_out, [*training.stamp, *_stamp(pool, labels)], training)


class _Training:
    """A training in full, made now or by an earlier process."""

    def __init__(self, pool: Pool, labels: Labels, stamp: list[Any]) -> None:
        def build() -> dict[str, np.ndarray]:
            arrays: dict[str, np.ndarray] = {}
            parts, anchor_gram = _train(pool, labels)
            if anchor_gram is not None:
                self.anchor_grams = {0: anchor_gram}
            header = json.dumps(flatten(parts, arrays))
            return arrays | {"header": np.frombuffer(header.encode(), np.uint8)}

        graph, arrays = pool.keep(build_graph), pool.saved("model", stamp, build)
        expansions, posteriors, self.held_out, self.view_weights, self.name_trust = restore(
            json.loads(arrays["header"].tobytes()), arrays
        )
        self.stamp, self.anchors = stamp, graph.anchors
        self.scores = GraphScores(graph.encoder, expansions)
        self.posteriors = [Posterior(*parts) for parts in posteriors]

    @cached_property
    def anchor_grams(self) -> dict[int, np.ndarray]:
        return self.scores.grams(self.anchors)


def _training(pool: Pool, labels: Labels) -> _Training:
    latest, stamp = pool.keep(_latest), _stamp(pool, labels)
    if (training := latest.get("training")) is None or training.stamp != stamp:
        training = latest["training"] = _Training(pool, labels, stamp)
    return training


def _latest(pool: Pool) -> dict[str, _Training]:
    return {}


def _stamp(pool: Pool, labels: Labels) -> list[Any]:
    given = labels.rows, labels.members, *labels.descriptions.values()
    facts = VERSION, labels.multilabel, labels.hunted, len(labels.classes), pool.priors
    return [*facts, *labels.descriptions, *map(checksum, given)]


def _takes_updates(pool: Pool, labels: Labels) -> bool:
    return len(pool) >= c.SCREENED_POOL and len(labels.rows) >= c.UPDATES_FROM


def _train(pool: Pool, labels: Labels) -> tuple[tuple, np.ndarray | None]:
    """What is saved, and the anchors' kernel with the centres if that came with it."""
    graph = pool.keep(build_graph)
    points = graph.place_rows(pool, labels.rows)
    fits = [Fit(pool, pool.keep(draw_sample, p), points, labels) for p in pool.keep(_patterns)]
    scores = GraphScores(graph.encoder, tuple(fit.expansion for fit in fits))
    posteriors = tuple(fit.posterior for fit in fits if _takes_updates(pool, labels))
    held_out = _chosen([fit.held_out for fit in fits], scores, points)
    weights = dict.fromkeys(pool.priors, 0.0) | fits[-1].kernel.view_weights
    parts = scores.expansions, posteriors, held_out, weights, fits[-1].name_trust
    return parts, fits[0].sample_gram if len(fits) == 1 else None


def _chosen(by_expansion: Any, scores: GraphScores, points: Views) -> np.ndarray:
    """Each point's row, from the matrix of the expansion that scores it."""
    return np.array(by_expansion)[scores.choose(points), np.arange(len(points))]


def _patterns(pool: Pool) -> list[tuple[str, ...]]:
    """The commonest sets of partial views that rows have, smallest first, from the empty one."""
    if not pool.partial:
        return [()]
    has = np.column_stack([present(pool.views[name]) for name in pool.partial])
    packed = np.packbits(has, axis=1)
    _, rows, counts = np.unique(
        packed.view(f"S{packed.shape[1]}"), return_index=True, return_counts=True
    )
    commonest = has[rows[np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]]]
    sets = {tuple(np.array(pool.partial)[mask].tolist()) for mask in commonest}
    return sorted({(), *sets}, key=lambda names: (len(names), names))
