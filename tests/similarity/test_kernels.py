from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import chi2_kernel, rbf_kernel

from farsighted.errors import InputError
from farsighted.similarity.kernels import (
    RBF,
    ChiSquared,
    GraphDeformed,
    MultiChannelChiSquared,
    PyramidMatch,
    make_kernel,
)

NAMES = ["linear", "rbf", "chi2", "multichannel-chi2:5,7", "intersection", "pyramid:3", "graph"]


@pytest.fixture
def histograms():
    rng = np.random.default_rng(0)
    counts = rng.poisson(1.0, (40, 12)) + np.eye(40, 12)
    return counts / counts.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("name", NAMES)
def test_gram_matrices_are_symmetric_and_positive_semidefinite(name, histograms):
    histograms.flags.writeable = False
    kernel = make_kernel(name).fit(histograms)
    gram = kernel(histograms, histograms)
    np.testing.assert_allclose(gram, gram.T, atol=1e-9)
    assert np.linalg.eigvalsh(gram).min() > -1e-9
    np.testing.assert_allclose(kernel.diagonal(histograms), gram.diagonal(), atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_scales_are_frozen_by_fit(name, histograms):
    kernel = make_kernel(name).fit(histograms)
    whole = kernel(histograms, histograms)
    np.testing.assert_allclose(kernel(histograms[:3], histograms[5:9]), whole[:3, 5:9], atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("n_items", [1, 4])
def test_identical_items_give_finite_values(name, n_items):
    X = np.ones((n_items, 12), dtype=np.float16)
    assert np.isfinite(make_kernel(name).fit(X)(X, X)).all()


def test_rbf_scales_by_the_mean_squared_distance(histograms):
    gamma = 1 / pdist(histograms, "sqeuclidean").mean()
    np.testing.assert_allclose(
        RBF().fit(histograms)(histograms, histograms), rbf_kernel(histograms, gamma=gamma)
    )
    assert make_kernel("rbf:1e-5").fit(histograms).gamma_ == 1e-5


def test_disjoint_histograms_are_one_apart():
    X = np.array([[0.5, 0.5, 0, 0], [0, 0, 1, 0]])
    assert ChiSquared(scale=1).fit(X)(X, X)[0, 1] == pytest.approx(np.exp(-1))
    assert ChiSquared().fit(X).scale_ == pytest.approx(1)


def test_chi_squared_matches_scikit_learn(histograms):
    kernel = ChiSquared().fit(histograms)
    expected = chi2_kernel(histograms, gamma=1 / (2 * kernel.scale_))
    np.testing.assert_allclose(kernel(histograms, histograms), expected)


def test_multi_channel_is_the_product_of_its_channels(histograms):
    first, second = histograms[:, :5], histograms[:, 5:]
    expected = np.prod([ChiSquared().fit(X)(X, X) for X in (first, second)], axis=0)
    pairs = list(zip(first, second, strict=True))
    np.testing.assert_allclose(MultiChannelChiSquared().fit(pairs)(pairs, pairs), expected)
    flat = MultiChannelChiSquared([5, 7]).fit(histograms)
    np.testing.assert_allclose(flat(histograms, histograms), expected)


def test_intersection_sums_minima(histograms):
    gram = make_kernel("intersection").fit(histograms)(histograms, histograms)
    np.testing.assert_allclose(gram, np.minimum(histograms[:, None], histograms).sum(2), atol=1e-12)
    np.testing.assert_allclose(gram, 1 - cdist(histograms, histograms, "cityblock") / 2, atol=1e-12)


def pyramid_match(X, Y, levels):
    total = matched = 0
    for level in range(levels + 1):
        in_x, in_y = (Counter(map(tuple, S // 2**level)) for S in (X, Y))
        shared = (in_x & in_y).total()
        total += (shared - matched) / 2**level
        matched = shared
    return total


def test_pyramid_match_follows_its_definition():
    rng = np.random.default_rng(0)
    sets = [rng.uniform(0, 16, (size, 2)) for size in (0, 1, 7, 30, 60)]
    kernel = PyramidMatch(levels=4, bounds=(0, 16)).fit(sets)
    matches = kernel.matches(sets, sets)
    np.testing.assert_allclose(matches, [[pyramid_match(X, Y, 4) for Y in sets] for X in sets])
    np.testing.assert_allclose(matches.diagonal(), [0, 1, 7, 30, 60])
    np.testing.assert_allclose(kernel.diagonal(sets), [0, 1, 1, 1, 1])


def test_zero_and_three_first_meet_in_a_cell_of_four():
    assert PyramidMatch(levels=3, bounds=(0, 8)).fit([[0]])([[0]], [[3]])[0, 0] == 0.25


def test_graph_deformation_has_its_closed_form():
    X = np.random.default_rng(0).normal(size=(30, 4))
    gram = RBF().fit(X)(X, X)
    np.testing.assert_allclose(GraphDeformed(strength=0).fit(X)(X, X), gram)
    edges = np.zeros_like(gram)
    np.put_along_axis(edges, np.argsort(cdist(X, X))[:, 1:7], 1, axis=1)
    edges = np.maximum(edges, edges.T)
    expected = np.linalg.inv(np.linalg.inv(gram) + 0.5 * (np.diag(edges.sum(axis=1)) - edges))
    np.testing.assert_allclose(GraphDeformed(strength=0.5).fit(X)(X, X), expected, atol=1e-8)


@pytest.mark.parametrize("function", [lambda A, B: A @ B.T, np.dot, lambda a, b: (a * b).sum()])
def test_a_function_may_take_matrices_or_one_pair(function, histograms):
    kernel = make_kernel(function).fit(histograms)
    np.testing.assert_allclose(kernel(histograms[:3], histograms), histograms[:3] @ histograms.T)
    np.testing.assert_allclose(kernel.diagonal(histograms), (histograms**2).sum(axis=1))


def test_a_function_may_compare_anything():
    words = ["otter", "stoat", "mink"]
    kernel = make_kernel(lambda a, b: len(set(a) & set(b))).fit(words)
    assert kernel(words[:1], words).tolist() == [[4, 2, 0]]


def test_a_kernel_object_is_left_unfitted(histograms):
    mine = RBF()
    make_kernel(mine).fit(histograms)
    assert not hasattr(mine, "gamma_")


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("gaussian", "one of linear, rbf"),
        ("rbf:wide", "as in rbf:0.5"),
        ("rbf:-1", "above zero"),
        ("chi2", "use the rbf or linear kernel"),
        ("intersection", "use the rbf or linear kernel"),
        ("multichannel-chi2", "channels' widths"),
        ("multichannel-chi2:2,3", "5 are expected"),
        ("pyramid:3", "one width"),
        (lambda a, b: np.nan, "NaN"),
    ],
)
def test_mistakes_are_named(kernel, message):
    with pytest.raises(InputError, match=message):
        make_kernel(kernel).fit(-np.eye(4))
