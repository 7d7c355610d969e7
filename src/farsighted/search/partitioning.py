"""Principal axes and k-means partitions, learned from a sample."""

import math
from typing import NamedTuple

import numpy as np

_ROWS_PER_PARTITION = 32
_MOST_PARTITIONS = 4096
_CLUSTERED_AXES = 96
_ROWS_IN_CACHE = 1024
_LLOYD_STEPS = 8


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
        return nearest_centroids(
            projected[:, :_CLUSTERED_AXES], self.centroids[:, :_CLUSTERED_AXES]
        )


def nearest_centroids(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    lifted = np.column_stack([centroids, np.einsum("ij,ij->i", centroids, centroids) / -2]).T
    points = np.column_stack([points, np.ones(len(points), dtype=points.dtype)])
    blocks = np.array_split(points, 1 + len(points) // _ROWS_IN_CACHE)
    return np.concatenate([(block @ lifted).argmax(axis=1) for block in blocks])


def sample_size(n_partitions: float) -> int:
    return _ROWS_PER_PARTITION * min(round(n_partitions), _MOST_PARTITIONS)


def learn_partitioning(sample: np.ndarray, seed: int) -> Partitioning:
    """Learn from as many rows as `sample_size` gives for the partitions wanted."""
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
    centroids = np.random.default_rng(seed).choice(leading, count, replace=False)
    for _ in range(_LLOYD_STEPS):
        centroids, _ = _means_by(nearest_centroids(leading, centroids), leading)
    centroids, members = _means_by(nearest_centroids(leading, centroids), projected)
    spread = (projected - centroids[members]).std(axis=0)
    return Partitioning(mean, axes / np.float32(peak), centroids, spread)


def _means_by(homes: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each partition that is not empty, and each point's place among those."""
    _, members, sizes = np.unique(homes, return_inverse=True, return_counts=True)
    sums = np.add.reduceat(points[np.argsort(members)], np.cumsum(sizes) - sizes)
    return (sums / sizes[:, None]).astype(np.float32), members
