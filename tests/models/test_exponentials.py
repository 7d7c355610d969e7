import numpy as np
import pytest
from scipy.spatial.distance import cdist

from farsighted.pool.exponentials import exp_kernel
from farsighted.pool.scaling import TableScaling
from farsighted.vectors import unit_rows

rng = np.random.default_rng(0)


@pytest.mark.parametrize("gamma", [0.1, 1, 30, 1000])
def test_the_kernel_is_gaussian_and_never_denormal(gamma):
    A = unit_rows(rng.normal(size=(101, 3)))
    wanted = 0.3 * np.exp(-gamma / 2 * cdist(A, A[:37], "sqeuclidean"))
    found = exp_kernel(A, A[:37], gamma, 0.3)
    np.testing.assert_allclose(found, wanted, rtol=2e-6 + 4e-7 * gamma, atol=1e-16)
    assert found.min() > 1e-18
    np.testing.assert_allclose(exp_kernel(A, A[:37], gamma, 0.3, found.copy()), 2 * found, 1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int64, bool])
def test_a_table_is_squashed_by_tanh(dtype):
    rows = (rng.standard_cauchy((50, 19)).clip(-6e4, 6e4) * (rng.random((50, 19)) < 0.8)).astype(
        dtype
    )
    centre, scale = rng.normal(size=19), np.append(rng.random(18), 0)
    wanted = np.column_stack([8 * np.tanh((rows - centre) * scale / 8), np.full(50, 18**0.5)])
    np.testing.assert_allclose(TableScaling(centre, scale)(rows), unit_rows(wanted), atol=2e-6)


def test_a_large_offset_and_a_huge_outlier_lose_nothing():
    scaling = TableScaling(np.array([1e12]), np.array([1.0]))
    wanted = unit_rows([[8 * np.tanh(1 / 8), 1], [-8, 1]])
    np.testing.assert_allclose(scaling(np.array([[1e12 + 1], [-1e300]])), wanted, atol=1e-6)
