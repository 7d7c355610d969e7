"""Small pools are indexed too, so that every test is quick."""

import numpy as np
import pytest

from farsighted.search import methods


@pytest.fixture(scope="package", autouse=True)
def index_small_pools():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(methods, "SMALL_POOL", 3000)
        yield


@pytest.fixture(scope="package")
def clusters():
    """Makes rows in clusters of uneven size, with a spectrum that decays as real data's does."""

    def make(n_rows, width, seed=0):
        shape, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
        centres = 2 * shape.standard_normal((30, width))
        rows = centres[random.zipf(1.3, n_rows) % 30] + random.standard_normal((n_rows, width))
        return (rows / np.sqrt(1 + np.arange(width))).astype(np.float32)

    return make


@pytest.fixture(scope="package")
def recall():
    """The share of rows found that are as near as the true k-th, from all the true distances."""

    def measure(rows, distances):
        assert all(len(set(line)) == len(line) for line in rows.tolist())
        kth = np.partition(distances, rows.shape[1] - 1)[:, [rows.shape[1] - 1]]
        return (np.take_along_axis(distances, rows, axis=1) <= kth * (1 + 1e-9) + 1e-12).mean()

    return measure
