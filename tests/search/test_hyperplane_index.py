from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from farsighted import HyperplaneIndex, hashing
from farsighted.errors import InputError
from farsighted.search import cascade
from farsighted.search.cascade_loops import read_all_lines
from farsighted.search.digit_lines import GREATEST_WEIGHT, ZERO_DIGIT

ROWS = 20_000


def distances_to(X, W, b):
    return abs(W @ X.astype(np.float64).T + b[:, None]) / np.linalg.norm(W, axis=1)[:, None]


def planes_through(X, count=30, seed=5):
    random = np.random.default_rng(seed)
    W = random.standard_normal((count, X.shape[1]))
    return W, -(W * X[random.integers(len(X), size=count)]).sum(axis=1)


@pytest.fixture(scope="module")
def pool(clusters):
    X = clusters(ROWS, 200)
    return X, HyperplaneIndex().fit(X)


@pytest.mark.parametrize("asked", [0.5, 0.9, 0.99])
def test_recall_is_delivered_with_exact_distances(pool, recall, asked):
    X, index = pool
    W, b = planes_through(X)
    found, rows = index.search(W, b, k=50, recall=asked)
    truth = distances_to(X, W, b)
    assert recall(rows, truth) >= asked - 0.02
    assert found == pytest.approx(np.take_along_axis(truth, rows, axis=1), abs=1e-12)
    assert (np.diff(found) >= 0).all()
    if asked == 0.5:
        assert recall(rows, truth) < 0.9, "a low budget should save work"


def test_recall_holds_for_planes_outside_the_pool_or_along_its_narrowest_axes(pool, recall):
    X, index = pool
    W, b = planes_through(X, 20)
    for normals, biases in [(W, b + 40), (np.eye(200)[-20:], np.zeros(20))]:
        rows = index.search(normals, biases, k=50, recall=0.9)[1]
        assert recall(rows, distances_to(X, normals, biases)) >= 0.88


def test_recall_holds_in_the_void_between_classes(recall):
    random = np.random.default_rng(0)
    centres = random.standard_normal((2, 260))
    X = centres[np.arange(8000) % 2] + random.standard_normal((8000, 260))
    W = centres[0] - centres[1] + random.standard_normal((30, 260))
    b = -W @ centres.mean(axis=0)
    rows = HyperplaneIndex().fit(X).search(W, b, k=10, recall=0.9)[1]
    assert recall(rows, distances_to(X, W, b)) >= 0.88


ODD_POOLS = {
    "one feature": lambda X: X[:, :1],
    "duplicates": lambda X: X[np.arange(len(X)) % 70],
    "all alike": lambda X: np.ones_like(X),
    "wild lengths": lambda X: X * np.random.default_rng(0).lognormal(0, 2, (len(X), 1)),
    "far from the origin": lambda X: X.astype(np.float64) + 1e7,
    "tiny": lambda X: X * np.float32(1e-25),
    "half floats": lambda X: X.astype(np.float16),
    "integers by column": lambda X: np.asfortranarray((X * 20).astype(np.int16)),
}


@pytest.mark.parametrize("spoil", ODD_POOLS.values(), ids=ODD_POOLS)
def test_recall_holds_on_odd_pools(clusters, recall, spoil):
    X = spoil(clusters(4000, 12))
    W, b = planes_through(X)
    index, truth = HyperplaneIndex().fit(X), distances_to(X, W, b).round(40)
    slack = 1e-14 * abs(X).max()
    for asked, least in [(0.9, 0.88), (1, 1)]:
        rows = index.search(W, b, k=20, recall=asked)[1]
        assert recall(rows, np.maximum(truth, 100 * slack)) >= least


@pytest.mark.parametrize("share", [0.01, 0.5, 0.95, 0.998])
def test_excluding_the_nearest_rows_keeps_recall(pool, recall, share):
    X, index = pool
    W, b = planes_through(X, 10)
    found = []
    for w, bias, truth in zip(W, b, distances_to(X, W, b), strict=True):
        excluded = np.argsort(truth)[: int(share * ROWS)]
        truth[excluded] = np.inf
        rows = index.search(w, bias, k=20, exclude=excluded)[1]
        assert np.isfinite(truth[rows]).all()
        found.append(recall(rows[None], truth[None]))
    assert np.mean(found) >= 0.88


def test_more_rows_or_time_find_more(pool, recall):
    X, index = pool
    W, b = planes_through(X)
    truth = distances_to(X, W, b)
    for little, plenty in [
        ({"candidates": 200}, {"candidates": ROWS}),
        ({"seconds": 1e-9}, {"seconds": 1e3}),
    ]:
        assert 0 < recall(index.search(W, b, 50, **little)[1], truth) < 0.5
        assert recall(index.search(W, b, 50, **plenty)[1], truth) > 0.98


def test_threads_sharing_an_index_or_one_query_agree(pool, recall, monkeypatch):
    X, index = pool
    W, b = planes_through(X)
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda w, bias: index.search(w, bias)[1], W, b))
    assert (np.array(together) == index.search(W, b)[1]).all()

    monkeypatch.setattr(cascade, "_ROWS_FOR_A_THREAD", 1)
    with threadpool_limits(3):
        split = np.array([index.search(w, bias)[1] for w, bias in zip(W, b, strict=True)])
    assert recall(split, distances_to(X, W, b)) >= 0.88


@pytest.mark.parametrize(
    "method",
    ["h-hash", "eh-hash", "bilinear", hashing.HashTables(hashing.BilinearHash(), 6, 60)],
    ids=["h-hash", "eh-hash", "bilinear", "tables"],
)
def test_hashes_beat_chance_in_few_dimensions_and_deliver_recall(recall, method):
    X = np.random.default_rng(0).standard_normal((1500, 3))
    W, b = planes_through(X)
    index, truth = HyperplaneIndex(method=method).fit(X), distances_to(X, W, b)
    assert 0.17 < recall(index.search(W, b, k=10, candidates=150)[1], truth) < 1
    assert recall(index.search(W, b, k=10, recall=0.9)[1], truth) >= 0.88


@pytest.mark.parametrize(
    ("w", "b", "message"),
    [
        ([0, 0], 1, "all zeros"),
        ([1, 0, 0], 1, "3 features"),
        ([1, np.nan], 1, "NaN"),
        ([1, 0], np.inf, "b holds"),
        ([1, 0], [1, 2], "one number for each"),
    ],
)
def test_bad_hyperplanes_are_explained(w, b, message):
    with pytest.raises(InputError, match=message):
        HyperplaneIndex().fit(np.eye(2)).search(w, b)


@pytest.mark.parametrize("n_words", [16, 32])
def test_digits_are_weighed_exactly_even_at_the_greatest_weights(n_words):
    random = np.random.default_rng(0)
    digits = random.integers(16, size=(2, 32, 4, n_words))
    digits[:, 0], digits[:, 1] = 0, 15
    weights = random.integers(-GREATEST_WEIGHT, GREATEST_WEIGHT, (2, 4 * n_words), dtype=np.int16)
    weights[0] = -GREATEST_WEIGHT
    lines = (digits << 4 * np.arange(4)[:, None]).sum(axis=2).astype(np.uint16)
    lines.flags.writeable, totals = False, np.empty((2, 32), np.int32)
    read_all_lines(lines, weights, totals)
    wanted = np.einsum("lrd,ld->lr", digits.reshape(2, 32, -1) - ZERO_DIGIT, weights)
    np.testing.assert_array_equal(totals, wanted)
