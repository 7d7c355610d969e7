"""Million-row benchmark sets, made from Fashion-MNIST (Xiao, Rasul and Vollgraf 2017).

The images come from Debian's ``dataset-fashion-mnist`` package. Each set is made once, kept in
the folder that the caller gives, and returned memory-mapped.

    python benchmarks/datasets.py FOLDER
"""

import gzip
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from farsighted.vectors import unit_rows

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
POOL_SIZE = 1_000_000
HELD_OUT = 10_000


class Dataset(NamedTuple):
    """A pool, and held-out rows from the same shuffle to use as queries or as a test set."""

    X: np.ndarray
    y: np.ndarray
    queries: np.ndarray
    query_labels: np.ndarray


def fashion_1m(folder: Path) -> Dataset:
    """Shifted images on their top 384 principal components, at unit length."""
    return _cached(folder, "fashion1m", _principal_components)


def fashion_histograms(folder: Path) -> Dataset:
    """The same images as histograms of gradients: 4 x 4 cells of 8 directions, summing to one."""
    return _cached(folder, "histograms1m", lambda images: _gradient_histograms)


def uneven_rows(folder: Path) -> Dataset:
    """400,000 made-up rows of 50 features and log-normal length, in 40 loose clusters."""
    rng, size = np.random.default_rng(0), 400_000 + HELD_OUT
    clusters = rng.integers(40, size=size)
    X = 0.5 * rng.normal(size=(40, 50))[clusters] + rng.normal(size=(size, 50))
    X, y = (X * rng.lognormal(0, 0.7, (size, 1))).astype(np.float32), clusters % 10
    return Dataset(X[HELD_OUT:], y[HELD_OUT:], X[:HELD_OUT], y[:HELD_OUT])


def blends(file: str, folder: Path) -> Dataset:
    """Each row blends an item, whose class it takes, with two of that item's thirty nearest.

    The folder must hold the ``file``, with real embeddings ``X`` and classes ``y``.
    """
    items, rng = np.load(folder / file), np.random.default_rng(0)
    own = unit_rows(items["X"])
    nearest = np.argsort(-own @ own.T, axis=1)[:, 1:31]
    first = rng.integers(len(own), size=POOL_SIZE + HELD_OUT)
    X, y = own[first], items["y"][first]
    for rows in np.array_split(np.arange(len(X)), 100):
        for others in nearest[first[rows], rng.integers(30, size=(2, len(rows)))]:
            X[rows] += rng.random((len(rows), 1), np.float32) * own[others]
    return Dataset(X[HELD_OUT:], y[HELD_OUT:], X[:HELD_OUT], y[:HELD_OUT])


SETS = {
    "fashion": fashion_1m,
    "histograms": fashion_histograms,
    "posts": partial(blends, "newsgroups.npz"),
    "photos": partial(blends, "cifar10.npz"),
    "uneven": uneven_rows,
}


def svm_hyperplanes(
    X: np.ndarray, y: np.ndarray, count: int, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Linear SVMs (C = 10), each class in turn against the rest, on 50 and 250 random rows."""
    from sklearn.svm import SVC

    random = np.random.default_rng(seed)
    models = []
    for label in np.resize(np.unique(y), count):
        positives = random.choice(np.flatnonzero(y == label), 50, replace=False)
        negatives = random.choice(np.flatnonzero(y != label), 250, replace=False)
        rows = np.concatenate([positives, negatives])
        models.append(SVC(kernel="linear", C=10).fit(X[rows], y[rows] == label))
    normals = np.array([model.coef_[0] for model in models], dtype=np.float32)
    return normals, np.array([model.intercept_[0] for model in models], dtype=np.float32)


def _cached(folder: Path, name: str, make_features: Callable) -> Dataset:
    paths = [folder / f"{name}{part}.npy" for part in ("", "_y", "_queries", "_query_labels")]
    if not all(path.exists() for path in paths):
        images, labels = _read("images-idx3", 16).reshape(-1, 28, 28), _read("labels-idx1", 8)
        features = make_features(images)
        X = np.concatenate([features(block) for block in _shifted(images)])
        order = np.random.default_rng(0).permutation(len(X))
        y = np.resize(labels, len(X))
        pool, held_out = order[:POOL_SIZE], order[POOL_SIZE : POOL_SIZE + HELD_OUT]
        folder.mkdir(parents=True, exist_ok=True)
        for path, array in zip(paths, [X[pool], y[pool], X[held_out], y[held_out]], strict=True):
            np.save(path, array)
    return Dataset(*(np.load(path, mmap_mode="r") for path in paths))


def _read(kind: str, header: int) -> np.ndarray:
    files = [FASHION_MNIST / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
    return np.concatenate(
        [np.frombuffer(gzip.decompress(file.read_bytes())[header:], np.uint8) for file in files]
    )


def _shifted(images: np.ndarray) -> Iterator[np.ndarray]:
    padded = np.pad(images, [(0, 0), (2, 2), (1, 1)])
    for down, across in product(range(5), range(3)):
        for block in np.array_split(padded, 14):
            yield block[:, down : down + 28, across : across + 28].astype(np.float32) / 255


def _principal_components(images: np.ndarray) -> Callable:
    sample = np.concatenate([block[::15].reshape(-1, 784).copy() for block in _shifted(images)])
    mean = sample.mean(axis=0)
    sample -= mean
    axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, ::-1][:, :384].copy()
    return lambda block: unit_rows((block.reshape(-1, 784) - mean) @ axes)


def _gradient_histograms(block: np.ndarray) -> np.ndarray:
    down, across = np.gradient(block, axis=(1, 2))
    direction = np.floor(np.arctan2(down, across) * (4 / np.pi) + 0.5).astype(np.int64) % 8
    cell = np.arange(28)[:, None] // 7 * 4 + np.arange(28) // 7
    bins = np.arange(len(block))[:, None, None] * 128 + cell * 8 + direction
    counts = np.bincount(bins.ravel(), np.hypot(down, across).ravel(), len(block) * 128)
    histograms = counts.reshape(-1, 128).astype(np.float32)
    return histograms / histograms.sum(axis=1, keepdims=True)


if __name__ == "__main__":
    fashion_1m(Path(sys.argv[1]))
    fashion_histograms(Path(sys.argv[1]))
