"""Kernels on vectors and histograms."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from farsighted.errors import InputError
from farsighted.similarity.kernels.base import Items, Kernel, sample_of
from farsighted.vectors import check_vectors

_SCALE_SAMPLE = 300


class Linear(Kernel):
    """The dot product."""

    def __call__(self, A: Items, B: Items) -> np.ndarray:
        from sklearn.metrics.pairwise import linear_kernel

        return linear_kernel(*_same_width(_vectors(A), _vectors(B)))

    def diagonal(self, A: Items) -> np.ndarray:
        return np.square(_vectors(A)).sum(axis=1)


class RBF(Kernel):
    """``exp(-gamma |x - y|^2)``.

    Parameters
    ----------
    gamma : float, optional
        By default, one over the mean squared distance between the items fitted.
    """

    def __init__(self, gamma: float | None = None) -> None:
        self.gamma = gamma

    def fit(self, items: Items) -> Self:
        if self.gamma is not None:
            self.gamma_ = _positive(self.gamma, "gamma")
            return self
        X = _vectors(sample_of(items, 10 * _SCALE_SAMPLE))
        mean_squared_distance = 2 * X.var(axis=0, ddof=1).sum() if len(X) > 1 else 0
        self.gamma_ = 1 / float(mean_squared_distance or 1)
        return self

    def __call__(self, A: Items, B: Items) -> np.ndarray:
        from sklearn.metrics.pairwise import rbf_kernel

        return rbf_kernel(*_same_width(_vectors(A), _vectors(B)), gamma=self.gamma_)

    def diagonal(self, A: Items) -> np.ndarray:
        return np.ones(len(A))


class ChiSquared(Kernel):
    """``exp(-D / scale)`` on histograms, where ``D = sum((x - y)^2 / (x + y)) / 2``.

    Parameters
    ----------
    scale : float, optional
        By default, the mean of ``D`` between the items fitted.
    """

    def __init__(self, scale: float | None = None) -> None:
        self.scale = scale

    def fit(self, items: Items) -> Self:
        if self.scale is not None:
            self.scale_ = _positive(self.scale, "scale")
            return self
        sample = sample_of(items, _SCALE_SAMPLE)
        total = self._distances(sample, sample).sum()
        self.scale_ = float(total / (len(sample) * (len(sample) - 1))) if total else 1.0
        return self

    def __call__(self, A: Items, B: Items) -> np.ndarray:
        return np.exp(-self._distances(A, B) / self.scale_)

    def diagonal(self, A: Items) -> np.ndarray:
        return np.ones(len(A))

    @staticmethod
    def _distances(A: Items, B: Items) -> np.ndarray:
        from sklearn.metrics.pairwise import additive_chi2_kernel

        # scikit-learn's loop refuses read-only arrays.
        a, b = (np.require(_histograms(items), requirements="W") for items in (A, B))
        return additive_chi2_kernel(*_same_width(a, b)) / -2


class MultiChannelChiSquared(Kernel):
    """The product of one chi-squared kernel per channel, each with its own scale.

    Parameters
    ----------
    widths : sequence of int, optional
        The bins in each channel, where an item is one row of histograms laid end to end.
        Without it, an item is a tuple of histograms.
    """

    def __init__(self, widths: Sequence[int] | None = None) -> None:
        self.widths = widths

    def fit(self, items: Items) -> Self:
        channels = self._channels(sample_of(items, _SCALE_SAMPLE))
        self.kernels_ = [ChiSquared().fit(channel) for channel in channels]
        return self

    def __call__(self, A: Items, B: Items) -> np.ndarray:
        of_a, of_b = self._channels(A), self._channels(B)
        if not len(of_a) == len(of_b) == len(self.kernels_):
            raise InputError(f"every item must have {len(self.kernels_)} channels")
        gram = np.ones((len(A), len(B)))
        for kernel, a, b in zip(self.kernels_, of_a, of_b, strict=True):
            gram *= kernel(a, b)
        return gram

    def diagonal(self, A: Items) -> np.ndarray:
        return np.ones(len(A))

    def _channels(self, items: Items) -> Sequence[Items]:
        if self.widths is not None:
            if min(self.widths, default=0) < 1:
                raise InputError(f"every channel needs at least one bin, not {self.widths}")
            X = check_vectors(items, "the channels together", width=sum(self.widths))
            return np.split(X, np.cumsum(self.widths)[:-1], axis=1)
        if any(np.isscalar(item) or np.isscalar(item[0]) for item in items):
            raise InputError(
                "the multi-channel kernel needs a tuple of histograms for each item, "
                "or the channels' widths, as in multichannel-chi2:1000,1000"
            )
        if len({len(item) for item in items}) > 1:
            raise InputError("every item must have the same number of channels")
        return list(zip(*items, strict=True))


class Intersection(Kernel):
    """``sum(min(x, y))`` on histograms."""

    def fit(self, items: Items) -> Self:
        _histograms(sample_of(items, _SCALE_SAMPLE))
        return self

    def __call__(self, A: Items, B: Items) -> np.ndarray:
        from scipy.spatial.distance import cdist

        a, b = _same_width(_histograms(A), _histograms(B))
        return (a.sum(axis=1)[:, None] + b.sum(axis=1) - cdist(a, b, "cityblock")) / 2

    def diagonal(self, A: Items) -> np.ndarray:
        return _histograms(A).sum(axis=1)


def _vectors(items: Items) -> np.ndarray:
    return np.asarray(check_vectors(items, "this kernel's input"), dtype=np.float64)


def _histograms(items: Items) -> np.ndarray:
    X = _vectors(items)
    if X.min(initial=0) < 0:
        raise InputError(
            f"this kernel compares histograms, but an item holds {X.min():.3g}: "
            "for vectors with negative values, use the rbf or linear kernel"
        )
    return X


def _same_width(A: np.ndarray, B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if A.shape[1] != B.shape[1]:
        raise InputError(f"cannot compare vectors of {A.shape[1]} and {B.shape[1]} features")
    return A, B


def _positive(value: float, name: str) -> float:
    if not 0 < value < np.inf:
        raise InputError(f"the kernel's {name} must be a finite number above zero, not {value}")
    return float(value)
