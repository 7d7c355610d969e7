"""Kernel ridge regression, and the class-balanced form that is the baselines' classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from farsighted.models.labels import Labels
from farsighted.pool.pool import Pool, chunks
from farsighted.pool.scaling import Gram
from farsighted.pool.views import take

MAX_CENTRES = 2000


class KernelRidge:
    """Least squares on the pool's kernel, with each class weighing the same."""

    def __init__(self, ridge: float = 0.2) -> None:
        self.ridge = ridge

    def train(self, pool: Pool, labels: Labels) -> "RidgeScorer":
        sizes = class_sizes(labels)
        ridge = Ridge(pool.kernel, pool.take(labels.rows), self.ridge * sizes, sizes)
        weights, held_out = ridge.fit(np.where(labels.members, 1.0, -1.0))
        return RidgeScorer(partial(_expand, pool.kernel, ridge.centres, weights), held_out)


@dataclass(frozen=True)
class RidgeScorer:
    scores: Callable[[Any], np.ndarray]
    held_out_scores: Callable[[np.ndarray], np.ndarray]


class Ridge:
    """A regression whose weights sit on ``centres``: every labelled item, or a bounded sample.

    With a sample, every label still counts, and time grows in step with their number. The
    `class_sizes` make the sample even over classes.
    """

    def __init__(self, kernel: Gram, items: Any, ridges: np.ndarray, sizes: Any = 1) -> None:
        self._kernel, self._items, self._ridges = kernel, items, ridges
        waits = np.random.default_rng(0).exponential(sizes, len(ridges))
        self.places = np.sort(np.argsort(waits)[:MAX_CENTRES])
        self.centres: Any = take(items, self.places)
        self._gram = kernel(self.centres, self.centres)

    @cached_property
    def inverse(self) -> np.ndarray:
        """Turns targets at the centres into weights, as if there were no other labels."""
        return np.linalg.inv(self._gram + np.diag(self._ridges[self.places])).astype(np.float32)

    def fit(self, targets: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """Weights on the centres, and a function from places to leave-one-out predictions."""
        if len(self.places) == len(targets):
            weights = self.inverse @ targets.astype(np.float32)
            misses = weights / self.inverse.diagonal()[:, None]
            return weights, (targets - misses).__getitem__
        normal = self._gram + 1e-3 * self._gram.diagonal().mean() * np.eye(len(self._gram))
        moments = np.zeros((len(normal), targets.shape[1]))
        for run in chunks(len(targets)):
            block, trust = self._block(self._items[run], self._ridges[run])
            normal += block.T @ block
            moments += block.T @ (targets[run] * trust)
        inverse = np.linalg.inv(normal)
        weights = inverse @ moments
        return weights.astype(np.float32), partial(self._held_out, targets, inverse, weights)

    def _block(self, items: Any, ridges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        trust = ridges[:, None] ** -0.5
        return self._kernel(items, self.centres) * trust, trust

    def _held_out(
        self, targets: np.ndarray, inverse: np.ndarray, weights: np.ndarray, places: np.ndarray
    ) -> np.ndarray:
        items, ridges, targets = take(self._items, places), self._ridges[places], targets[places]
        held_out = np.empty(targets.shape)
        for run in chunks(len(targets)):
            block, trust = self._block(items[run], ridges[run])
            leverage = np.einsum("ij,ij->i", block @ inverse, block)[:, None]
            held_out[run] = targets[run] - (targets[run] - block @ weights / trust) / (1 - leverage)
        return held_out


def class_sizes(labels: Labels) -> np.ndarray:
    """For each row, the size of its (rarest) class over the mean size. No class counts as one."""
    members = np.column_stack([labels.members, ~labels.members.any(axis=1)])
    counts = members.sum(axis=0)
    return (
        np.where(members, counts, len(members)).min(axis=1)
        * np.count_nonzero(counts)
        / max(1, counts.sum())
    )


def _expand(kernel: Gram, centres: Any, weights: np.ndarray, items: Any) -> np.ndarray:
    return kernel(items, centres) @ weights
