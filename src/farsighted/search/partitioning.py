"""Principal axes and k-means partitions, learned from a sample."""

import math
from typing import NamedTuple

import numpy as np

_ROWS_PER_PARTITION = 40
_CLUSTERED_AXES = 96


class Partitioning(NamedTuple):
    """``(x - mean) @ axes`` has unit mean square length, and ``centroids`` lie in that space.

    ``spread`` is the standard deviation about the centroids, along each axis.
    """

    mean: np.ndarray
    axes: np.ndarray
    centroids: np.ndarray
    spread: np.ndarray

    def project(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors.astype(self.mean.dtype)
        centred -= self.mean
        return centred.astype(np.float32, copy=False) @ self.axes

    def assign(self, projected: np.ndarray) -> np.ndarray:
        """The nearest centroid by the leading axes, which is much quicker and nearly as good."""
        centroids = self.centroids[:, :_CLUSTERED_AXES]
        closeness = projected[:, :_CLUSTERED_AXES] @ centroids.T
        closeness -= np.einsum("ij,ij->i", centroids, centroids) / 2
        return closeness.argmax(axis=1)


def sample_size(n_rows: int) -> int:
    return _ROWS_PER_PARTITION * round(math.sqrt(n_rows))


def learn_partitioning(sample: np.ndarray, seed: int) -> Partitioning:
    """Learn from `sample_size` rows, which gives about sqrt(n) partitions."""
    import faiss

    mean = sample.mean(axis=0, dtype=np.float64).astype(np.promote_types(sample.dtype, np.float32))
    centred = sample - mean
    # Scaling first keeps squares within single precision's range.
    peak = float(abs(centred).max()) or 1.0
    centred = (centred / peak).astype(np.float32)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(sample))
    axes = np.ascontiguousarray(axes[:, ::-1] / (math.sqrt(variances.sum()) or 1.0))
    projected = centred @ axes

    leading = np.ascontiguousarray(projected[:, :_CLUSTERED_AXES])
    count = len(sample) // _ROWS_PER_PARTITION
    means = faiss.Kmeans(leading.shape[1], count, niter=10, seed=seed % 2**31)
    means.train(leading)
    _, members = np.unique(means.assign(leading)[1], return_inverse=True)
    sizes = np.bincount(members)
    sums = np.add.reduceat(projected[np.argsort(members)], np.cumsum(sizes) - sizes)
    centroids = (sums / sizes[:, None]).astype(np.float32)
    spread = (projected - centroids[members]).std(axis=0)
    return Partitioning(mean, axes / np.float32(peak), centroids, spread)
