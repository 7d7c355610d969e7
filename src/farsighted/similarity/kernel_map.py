"""Coordinates in a kernel's own space, from kernel values against a few landmarks."""

from collections.abc import Callable

import numpy as np

from farsighted.similarity.kernels import Items

_NEGLIGIBLE = 1e-8


def _inverse_root(gram: np.ndarray, rank: int | None = None) -> np.ndarray:
    """``gram ** -1/2`` on its ``rank`` greatest eigenvalues, leaving out negligible ones."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > _NEGLIGIBLE * max(values[-1], 0))[::-1][:rank]
    return (vectors[:, kept] / np.sqrt(values[kept])) @ vectors[:, kept].T


class KernelMap:
    """Kernel PCA: projects items on the span of the landmarks, about the landmarks' mean."""

    def __init__(
        self,
        kernel: Callable[[Items, Items], np.ndarray],
        landmarks: Items,
        rank: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.landmarks = landmarks
        gram = kernel(landmarks, landmarks)
        self.means = gram.mean(axis=0)
        centred = gram - self.means - self.means[:, None] + self.means.mean()
        whitening = _inverse_root(centred, rank)
        self.whitening = whitening - whitening.mean(axis=0)

    def __call__(self, items: Items) -> np.ndarray:
        return self.centred_values(items) @ self.whitening

    def centred_values(self, items: Items) -> np.ndarray:
        return self.kernel(items, self.landmarks) - self.means
