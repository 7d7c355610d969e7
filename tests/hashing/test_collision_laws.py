"""Each family's collision law, by Monte Carlo, within four binomial standard errors."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from farsighted.hashing import (
    BilinearHash,
    EHHash,
    HHash,
    KernelHash,
    RandomHyperplaneHash,
    SemiSupervisedHash,
)
from farsighted.similarity.itml import ITML

BITS = 20_000


def assert_rate(collisions, expected):
    error = np.sqrt(expected * (1 - expected) / len(collisions))
    assert collisions.mean() == pytest.approx(expected, abs=4 * error + 1e-6)


def at_angle(angle):
    """Two vectors of different lengths, in general position."""
    first, second = np.linalg.qr(np.random.default_rng(0).standard_normal((7, 2))).Q.T
    return np.array([3 * first, (np.cos(angle) * first + np.sin(angle) * second) / 2])


def angular_law(x, y):
    return 1 - np.arccos(min(1, x @ y / np.linalg.norm(x) / np.linalg.norm(y))) / np.pi


@pytest.fixture(scope="module")
def labelled():
    random = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = random.standard_normal((40, 30)) * (random.random((40, 30)) < 0.3)
    X[:, 0] = y + 0.1
    return X, y


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("degrees", [0, 20, 60, 90, 150])
def test_random_hyperplanes(form, degrees):
    first, second = RandomHyperplaneHash(BITS).fit_transform(form(at_angle(np.radians(degrees))))
    assert_rate(first == second, 1 - degrees / 180)


@pytest.mark.parametrize(
    ("family", "law"),
    [
        (HHash, lambda a: 1 / 4 - a**2 / np.pi**2),
        (EHHash, lambda a: np.arccos(np.sin(a) ** 2) / np.pi),
        (BilinearHash, lambda a: 1 / 2 - 2 * a**2 / np.pi**2),
    ],
)
def test_hyperplane_hashes(family, law):
    angles = np.radians([0, 25, -50, 70, 90])
    points = np.array([at_angle(np.pi / 2 - angle)[1] for angle in angles])
    hasher = family(BITS).fit(points)
    query = hasher.transform_queries(at_angle(0)[:1])
    for angle, agree in zip(angles, hasher.transform(points) == query, strict=True):
        assert_rate(agree.reshape(-1, family.bits_per_function).all(axis=1), law(angle))


@pytest.mark.parametrize("form", [np.asarray, csr_array], ids=["explicit", "implicit"])
def test_semi_supervised_hashing_follows_the_learned_angle(labelled, form):
    X, y = labelled
    G = ITML(slack=100).fit(X, y).components_
    bits = SemiSupervisedHash(ITML(slack=100).fit(form(X), y), BITS).fit_transform(form(X))
    for i, j in [(0, 1), (0, 2), (1, 3), (5, 8)]:
        assert_rate(bits[i] == bits[j], angular_law(G @ X[i], G @ X[j]))
    assert abs(angular_law(G @ X[1], G @ X[3]) - angular_law(X[1], X[3])) > 0.1


def test_semi_supervised_hashing_learns_its_own_metric_and_ignores_scale(labelled):
    X, y = labelled
    hasher = SemiSupervisedHash().fit(X, y)
    assert (hasher.transform(X) == SemiSupervisedHash(ITML().fit(X, y)).fit_transform(X)).all()
    assert (hasher.transform(X) == hasher.transform(8 * X)).all()


def test_sparse_rows_of_any_width_hash_as_their_dense_form_does(labelled):
    X = csr_array(labelled[0])
    wide = csr_array((X.data, X.indices.astype(np.int64), X.indptr), shape=(40, 2**40))
    hasher = RandomHyperplaneHash()
    assert (hasher.fit_transform(wide) == hasher.fit_transform(X.toarray())).all()


def test_kernel_hashing_with_a_linear_kernel_follows_the_centred_angle():
    X = np.random.default_rng(0).standard_normal((300, 4)) * [1, 2, 3, 4] + 5
    hasher = KernelHash("linear", 4000).fit(X)
    bits, centred = hasher.transform(X), X - X.mean(axis=0)
    for i in range(1, 8):
        assert_rate(bits[0] == bits[i], angular_law(centred[0], centred[i]))
    assert abs(hasher.weights_.sum(axis=0)).max() < 1e-9


def test_kernel_hashing_at_full_rank_is_the_original_and_at_low_rank_is_not():
    X = np.random.default_rng(0).random((80, 5))
    original = KernelHash("chi2").fit_transform(X)
    assert (KernelHash("chi2", rank=80).fit_transform(X) == original).all()
    assert np.linalg.matrix_rank(KernelHash("chi2", rank=3, scale=2).fit(X).weights_, 1e-8) == 3


def test_kernel_hashing_takes_items_that_are_not_vectors():
    def overlap(a, b):
        return len(a & b) / len(a | b)

    sets = [set(range(start, start + 20)) for start in range(60)]
    bits = KernelHash(overlap).fit_transform(sets)
    assert (bits[10] == bits[11]).mean() > 0.75 > 0.55 > (bits[10] == bits[45]).mean()
