"""Kernel ridge regression, and the class-balanced form that is the baselines' classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from farsighted.models.labels import Labels
from farsighted.pool.pool import Pool
from farsighted.pool.scaling import Gram
from farsighted.pool.views import take

MAX_CENTRES = 3000
# Past that many labels, time grows as labels x centres squared, so centres get fewer.
_FEWEST_CENTRES, _MOST_WORK = 1800, 7e10
_MOST_KEPT_VALUES = 60_000_000
_SKETCH = 128
_BLOCK, _STRIP = 48, 256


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
        most = min(MAX_CENTRES, max(_FEWEST_CENTRES, int((_MOST_WORK / (len(ridges) + 1)) ** 0.5)))
        waits = np.random.default_rng(0).exponential(sizes, len(ridges))
        self.places = np.sort(np.argsort(waits)[:most])
        self.centres: Any = take(items, self.places)
        self.is_sampled = len(self.places) < len(ridges)

    def fit(self, targets: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """Weights on the centres, and a function from places to leave-one-out predictions."""
        if self.is_sampled:
            return self._fit_on_sample(targets)
        root = self.root
        weights = root.T @ (root @ targets.astype(root.dtype))
        misses = weights / np.einsum("ij,ij->j", root, root)[:, None]
        return weights.astype(np.float32), (targets - misses).__getitem__

    def fit_without(self, targets: np.ndarray, left_out: np.ndarray) -> np.ndarray:
        """Weights for each ``targets[:, i]`` as if the rows ``left_out[:, i]`` had no label."""
        weights = np.tensordot(self._inverse, targets, 1)
        for fit, rows in enumerate(left_out.T):
            columns = self._inverse[:, rows]
            weights[:, fit] -= columns @ np.linalg.solve(columns[rows], weights[rows, fit])
        return weights

    @cached_property
    def root(self) -> np.ndarray:
        """`inverse_root` of the matrix that is solved. With a sample, `fit` sets it."""
        gram = self._kernel(self.centres, self.centres).astype(self._ridges.dtype, copy=False)
        gram[np.diag_indices(len(gram))] += self._ridges
        return inverse_root(gram)

    @cached_property
    def _inverse(self) -> np.ndarray:
        return self.root.T @ self.root

    def _fit_on_sample(self, targets: np.ndarray) -> tuple[np.ndarray, Callable]:
        """Subset of regressors (Rasmussen and Williams 2006, section 8.3.1)."""
        gram, trust = self._kernel(self.centres, self.centres), self._ridges[:, None] ** -0.5
        means, size = gram.mean(axis=0), len(gram)

        def block(run: slice) -> np.ndarray:
            # Less their means, the products keep enough digits in single precision.
            values = self._kernel(self._items[run], self.centres)
            values -= means
            values *= trust[run]
            return values

        runs = [slice(start, start + 4096) for start in range(0, len(targets), 4096)]
        kept, normal = [], np.zeros((size, size))
        sides = np.column_stack([targets * trust, trust]).astype(gram.dtype)
        moments = np.zeros((size, sides.shape[1]))
        for run in runs:
            values = block(run)
            normal += values.T @ values
            moments += values.T @ sides[run]
            kept.append(values if size * len(targets) <= _MOST_KEPT_VALUES else None)
        jitter = 1e-3 * gram.diagonal().mean() + 3e-5 * normal.diagonal().mean()
        totals = trust[:, 0].astype(float) @ sides
        pair = np.array([means, moments[:, -1] + totals[-1] / 2 * means])
        normal += gram
        normal += pair.T @ pair[::-1].copy()
        normal[np.diag_indices(size)] += jitter
        root = self.root = inverse_root(normal)
        weights = root.T @ (root @ (moments + np.outer(means, totals))[:, :-1])

        @cache
        def held_out() -> np.ndarray:
            sketch = root.T  # Leverages keep their size under a random projection.
            if size > _SKETCH:
                sketch = sketch @ np.random.default_rng(0).normal(0, _SKETCH**-0.5, (size, _SKETCH))
            both = np.hstack([weights, sketch])
            blocks = (block(r) if v is None else v for r, v in zip(runs, kept, strict=True))
            products = np.vstack([v @ both.astype(v.dtype) for v in blocks]) + trust * (
                means @ both
            )
            fitted, sketched = np.split(products, [weights.shape[1]], axis=1)
            leverage = (
                (sketched**2).sum(axis=1, keepdims=True).clip(max=0.99 if size <= _SKETCH else 0.9)
            )
            return targets - (targets - fitted / trust) / (1 - leverage)

        return weights.astype(np.float32), lambda places: held_out()[places]


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """R such that R'R inverts a positive definite matrix, in that matrix's precision."""
    root = np.zeros_like(matrix)
    try:
        _invert_factor(matrix, root)
    except np.linalg.LinAlgError:  # A user's kernel need not be positive definite.
        values, vectors = np.linalg.eigh(matrix)
        return (vectors / np.sqrt(np.abs(values) + 1e-6 * np.abs(values).max())).T
    return root


def _invert_factor(matrix: np.ndarray, root: np.ndarray) -> None:
    """Write the inverse of the Cholesky factor into ``root``, by halves.

    SciPy could do this, but it has a BLAS of its own, whose threads fight NumPy's for the cores.
    """
    if len(matrix) <= _BLOCK:
        root[:] = np.tril(np.linalg.inv(np.linalg.cholesky(matrix)))
        return
    first, rest = slice(len(matrix) // 2), slice(len(matrix) // 2, None)
    _invert_factor(matrix[first, first], root[first, first])
    above = _lower_times(root[first, first], matrix[first, rest])
    _invert_factor(matrix[rest, rest] - above.T @ above, root[rest, rest])
    carried = _lower_times(root[first, first], above, transposed=True)
    np.negative(_lower_times(root[rest, rest], carried.T), out=root[rest, first])


def _lower_times(lower: np.ndarray, matrix: np.ndarray, transposed: bool = False) -> np.ndarray:
    """A lower triangular matrix, or its transpose, times another; by strips that skip the zeros."""
    product = np.empty(matrix.shape, dtype=lower.dtype)
    for start in range(0, len(lower), _STRIP):
        strip, used = slice(start, start + _STRIP), slice(start + _STRIP)
        if transposed:
            np.matmul(lower[start:, strip].T, matrix[start:], out=product[strip])
        else:
            np.matmul(lower[strip, used], matrix[used], out=product[strip])
    return product


def invert(matrix: np.ndarray) -> np.ndarray:
    """The inverse of a positive definite matrix."""
    root = inverse_root(matrix)
    return root.T @ root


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
