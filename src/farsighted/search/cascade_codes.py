"""Building the codes that `Cascade` searches."""

import math

import numpy as np

from farsighted.search.cascade_loops import encode
from farsighted.search.digit_lines import GROUP, HALF_WORDS, MIDDLE_DIGIT, WORDS, empty_lines
from farsighted.search.finder import Arrays
from farsighted.search.partitioning import learn_partitioning, sample_size
from farsighted.search.spaces import Space
from farsighted.search.spaces.compiled import CACHE_LINE
from farsighted.threads import map_on_cores

_SHARE_OF_FLOAT32 = 0.295
# A row number, a scale and a radius.
_OTHER_BYTES = 12
_LEAST_SPREAD = 0.02
_PILOT_ROWS = (2048, 16384)


def build_codes(space: Space, seed: int) -> Arrays:
    """Partition the rows, and code each one's offset from its centroid along the principal axes.

    Rows are stored by partition, and within one by falling radius: distance from the centroid.
    """
    X, random = space.items, np.random.default_rng(seed)
    sample = X[space.sample(sample_size(2 * math.sqrt(len(X))), random)]
    partitioning = learn_partitioning(sample, seed)
    # Every search reads every centroid, so they are moved to where 16 bits can hold them.
    step = np.float32(max(abs(partitioning.centroids).max(), 1) / 32767)
    centroids = np.rint(partitioning.centroids / step).astype(np.int16)
    partitioning = partitioning._replace(centroids=centroids * step)
    typical = float(np.sqrt(np.mean(partitioning.spread**2)))
    spread = np.maximum(partitioning.spread, _LEAST_SPREAD * typical + 1e-6)
    digits = _digit_order(spread)

    lines = empty_lines(len(digits), len(X), digits.shape[1] // 4)
    scales, radii = np.empty(len(X), np.float32), np.empty(len(X), np.float32)
    homes = np.empty(len(X), np.int32)

    def encode_chunk(rows: slice) -> None:
        residuals = partitioning.project(X[rows])
        homes[rows] = partitioning.assign(residuals)
        residuals -= partitioning.centroids[homes[rows]]
        radii[rows] = np.sqrt(np.einsum("ij,ij->i", residuals, residuals)) + 1e-6
        encode(residuals, spread, digits, rows.start, lines, scales)

    map_on_cores(encode_chunk, list(space.chunks()))

    order = np.lexsort((-radii, homes))
    for line in lines:  # One line at a time, so that the codes are never held twice.
        line[:] = line.take(order, axis=0)
    pilots = space.sample(int(np.clip(len(X) // 128, *_PILOT_ROWS)), random)
    pilots = pilots[len(pilots) % GROUP :]
    pilot_lines = lines.take(pilots, axis=1)
    length = float(np.linalg.norm(partitioning.axes[:, 0].astype(np.float64)))
    sizes = np.bincount(homes, minlength=len(partitioning.centroids))
    return {
        "mean": partitioning.mean.astype(np.float64),
        "axes": np.ascontiguousarray(partitioning.axes.T / length),
        "centroids": centroids,
        "units": np.array([1 / length, step], dtype=np.float64),
        "starts": np.r_[0, np.cumsum(sizes)],
        "rows": order.astype(np.uint32),
        "radii": radii[order],
        "scales": scales[order],
        "lines": lines,
        "pilots": pilots,
        "pilot_lines": pilot_lines,
        **_digit_meanings(digits, spread, pilot_lines),
    }


def _digit_order(spread: np.ndarray) -> np.ndarray:
    """The digits on each line, as `encode` numbers them, most telling first.

    Low digits of the narrowest axes are left out if the codes would otherwise be too large.
    """
    width = len(spread)
    # Most rows are dropped after one line, so that should hold little more than the high digits.
    size, affordable = 4 * HALF_WORDS, 2
    if width > size:
        size = 4 * WORDS
        affordable = int(4 * width * _SHARE_OF_FLOAT32 - _OTHER_BYTES) // CACHE_LINE
    n_lines = max(-(-width // size), min(affordable, -(-2 * width // size)))
    kept = np.r_[np.arange(width), width + np.argsort(-spread)][: n_lines * size]
    # Classifiers lean on the wide axes too, so width counts for more than its square.
    worth = np.r_[spread**3, spread**3 / 100]
    ordered = kept[np.argsort(-worth[kept], kind="stable")]
    padding = np.full(n_lines * size - len(kept), 2 * width)
    return np.r_[ordered, padding].reshape(n_lines, size)


def _digit_meanings(digits: np.ndarray, spread: np.ndarray, sample: np.ndarray) -> Arrays:
    """Each digit's axis, step and variance, and the variance that coding loses on each axis."""
    width = len(spread)
    values = np.concatenate([sample >> 4 * place & 15 for place in range(4)], axis=2)
    last_step = np.where(np.isin(width + np.arange(width), digits), 1, 16) * spread
    return {
        "digit_axes": digits % width,
        "digit_steps": np.r_[16 * spread, spread, 0][digits],
        "digit_variances": np.square(values - np.float32(MIDDLE_DIGIT)).mean(axis=1),
        "lost_variances": last_step**2 / 12,
    }
