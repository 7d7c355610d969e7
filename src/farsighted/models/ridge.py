"""Class-balanced kernel ridge regression: the baselines' classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from farsighted.models.labels import Labels
from farsighted.models.pool import Pool
from farsighted.models.space import Kernel
from farsighted.similarity.kernels import take

MAX_CENTRES = 2000


class KernelRidge:
    """Least squares on the pool's kernel, with each class weighing the same."""

    def __init__(self, ridge: float = 0.2) -> None:
        self.ridge = ridge

    def train(self, pool: Pool, labels: Labels) -> "RidgeClassifier":
        items = pool.take(labels.rows)
        centres = take(items, choose_centres(labels))
        weights, held_out = solve_ridge(
            pool.kernel(items, centres),
            choose_centres(labels),
            np.where(labels.members, 1.0, -1.0),
            self.ridge * class_sizes(labels),
        )
        return RidgeClassifier(pool.kernel, centres, weights, held_out)


@dataclass(frozen=True)
class RidgeClassifier:
    kernel: Kernel
    centres: Any
    weights: np.ndarray
    held_out: np.ndarray

    def scores(self, items: Any) -> np.ndarray:
        return self.kernel(items, self.centres) @ self.weights

    def held_out_scores(self) -> np.ndarray:
        return self.held_out


def class_sizes(labels: Labels) -> np.ndarray:
    """For each row, the size of its (rarest) class over the mean size. No class counts as one."""
    members = np.column_stack([labels.members, ~labels.members.any(axis=1)])
    counts = members.sum(axis=0)
    return np.where(members, counts, len(members)).min(axis=1) / counts[counts > 0].mean()


def choose_centres(labels: Labels) -> np.ndarray:
    """Places of the labelled rows that carry weights: all, or a bounded class-balanced sample."""
    if len(labels.rows) <= MAX_CENTRES:
        return np.arange(len(labels.rows))
    waits = np.random.default_rng(0).exponential(class_sizes(labels))
    return np.sort(np.argsort(waits)[:MAX_CENTRES])


def solve_ridge(
    gram: np.ndarray, centres: np.ndarray, targets: np.ndarray, ridges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights on the centres, and leave-one-out scores, given a (rows, centres) Gram matrix."""
    if len(centres) == len(gram):
        inverse = np.linalg.inv(gram + np.diag(ridges))
        weights = inverse @ targets
        return weights.astype(np.float32), targets - weights / np.diag(inverse)[:, None]
    # Nystrom features turn the problem into linear ridge regression, whose cost is linear in rows.
    jitter = 1e-4 * gram[centres].diagonal().mean() * np.eye(len(centres))
    whiten = np.linalg.inv(np.linalg.cholesky(gram[centres] + jitter)).T.astype(np.float32)
    trust = (ridges**-0.5).astype(np.float32)[:, None]
    features = gram.astype(np.float32, copy=False) @ whiten
    features *= trust
    inverse = np.linalg.inv(features.T @ features + np.eye(len(centres))).astype(np.float32)
    slopes = inverse @ (features.T @ (targets * trust).astype(np.float32))
    leverage = np.einsum("ij,ij->i", features @ inverse, features)[:, None]
    return whiten @ slopes, targets - (targets - features @ slopes / trust) / (1 - leverage)
