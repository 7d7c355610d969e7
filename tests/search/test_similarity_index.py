from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from farsighted import SimilarityIndex, hashing
from farsighted.errors import FarsightedError
from farsighted.search.spaces import ChiSquaredSpace, EuclideanSpace, IntersectionSpace, histograms
from farsighted.similarity.itml import ITML

ROWS = 20_000
STRETCH = np.diag(np.arange(1.0, 9.0)) + 0.5


def narrow_rbf(A, B):
    return np.exp(-cdist(A, B, "sqeuclidean") / 2)


METRICS = {
    "cosine": ("cosine", lambda Q, X: cdist(Q, X, "cosine")),
    "euclidean": ("euclidean", cdist),
    "chi2": ("chi2", lambda Q, X: additive_chi2_kernel(Q.astype(float), X.astype(float)) / -2),
    "intersection": ("intersection", lambda Q, X: cdist(Q, X, "cityblock") / 2),
    "learned": (STRETCH, lambda Q, X: cdist(Q @ STRETCH.T, X @ STRETCH.T)),
    "kernel": (narrow_rbf, lambda Q, X: 1 - narrow_rbf(Q, X)),
}


@pytest.fixture(scope="module")
def pool(clusters):
    X = clusters(ROWS, 96)
    return X, SimilarityIndex().fit(X)


@pytest.mark.parametrize(("metric", "reference"), METRICS.values(), ids=METRICS)
def test_every_metric_matches_its_reference(clusters, recall, metric, reference):
    X, Q = abs(clusters(6000, 8)), abs(clusters(100, 8, seed=1))
    index, truth = SimilarityIndex(metric).fit(X), reference(Q, X)
    assert index.search(Q, recall=1)[0] == pytest.approx(np.sort(truth)[:, :10], abs=1e-5)
    found, rows = index.search(Q, candidates=200)
    assert found == pytest.approx(np.take_along_axis(truth, rows, axis=1), abs=1e-5)
    assert recall(rows, truth) > 0.9
    assert recall(index.search(Q, recall=0.9)[1], truth) >= 0.88


@pytest.mark.parametrize(("asked", "k"), [(0.6, 10), (0.95, 1), (0.95, 10), (0.99, 10), (0.9, 40)])
def test_recall_is_delivered_on_familiar_and_strange_queries(pool, clusters, recall, asked, k):
    X, index = pool
    familiar = clusters(150, 96, seed=1)
    for Q in [familiar, -familiar, np.random.default_rng(0).standard_normal((150, 96))]:
        assert recall(index.search(Q, k, recall=asked)[1], cdist(Q, X, "cosine")) >= asked - 0.02


def test_a_rare_k_is_scanned_without_waiting_for_tuning(pool, recall, tmp_path):
    X, index = pool
    index.save(tmp_path, vectors=False)
    assert recall(index.search(X[:3], k=200, recall=0.5)[1], cdist(X[:3], X, "cosine")) == 1
    assert not index.changed


def test_a_low_recall_is_not_a_scan(pool, clusters, recall):
    X, index = pool
    Q = clusters(100, 96, seed=1)
    assert recall(index.search(Q, recall=0.6)[1], cdist(Q, X, "cosine")) < 0.95


def test_recall_holds_for_new_queries_among_bursts_of_duplicates(clusters, recall):
    jitter = 1e-3 * np.random.default_rng(0).standard_normal((15_000, 32))
    X, Q = np.repeat(clusters(1000, 32), 15, axis=0) + jitter, clusters(200, 32, seed=1)
    assert recall(SimilarityIndex("euclidean").fit(X).search(Q)[1], cdist(Q, X)) >= 0.93


@pytest.mark.parametrize("share", [0.1, 0.9, 0.999])
def test_excluding_a_region_keeps_recall(pool, clusters, recall, share):
    X, index = pool
    Q = clusters(100, 96, seed=1)
    excluded = X[:, 0] > np.quantile(X[:, 0], 1 - share)
    rows = index.search(Q, exclude=excluded)[1]
    assert not excluded[rows].any()
    assert recall(rows, np.where(excluded, np.inf, cdist(Q, X, "cosine"))) >= 0.93


def test_any_time_gives_k_rows_and_plenty_gives_the_best(pool, clusters, recall):
    X, index = pool
    Q = clusters(20, 96, seed=1)
    truth = cdist(Q, X, "cosine")
    assert 0 < recall(index.search(Q, seconds=1e-9)[1], truth) < 1
    assert recall(index.search(Q, seconds=1e3)[1], truth) == 1
    assert (index.search(Q, seconds=1e-9, exclude=np.arange(500, ROWS))[1] < 500).all()


def test_threads_get_the_answers_that_one_thread_would(pool):
    X, index = pool
    batches = np.split(X[:160], 16)
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda Q: index.search(Q, k=5)[1], batches))
    assert np.array_equal(together, [index.search(Q, k=5)[1] for Q in batches])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: X[:, :1],
        lambda X: X + 1e8,
        lambda X: (X + 1e3).astype(np.float32),
        lambda X: X[:1] + 1e-5 * X * (np.arange(len(X)) % 2)[:, None] - X * (X[:, :1] > 1),
        lambda X: (X * 1e25).astype(np.float32),
    ],
    ids=["one feature", "huge offset", "offset in singles", "near-duplicates", "huge"],
)
def test_the_scan_is_exact_where_single_precision_is_not(spoil):
    X = spoil(np.random.default_rng(0).standard_normal((2900, 6)))
    found, _ = SimilarityIndex("euclidean").fit(X).search(X[:20], k=3, recall=1)
    truth = np.sort(cdist(X[:20], X))[:, :3]
    assert found == pytest.approx(truth, rel=1e-3, abs=1e-7 * X.std(dtype=float))
    assert (found[:, 0] == 0).all()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("make_space", [EuclideanSpace, ChiSquaredSpace, IntersectionSpace])
def test_compiled_loops_match_numpy(make_space, dtype, monkeypatch):
    random = np.random.default_rng(0)
    X = (random.random((50, 37)) ** 9).astype(dtype)
    space = make_space(X - dtype(0.1) if make_space is EuclideanSpace else X)
    candidates = random.integers(-1, 50, size=(4, 9))
    expected = space.distances(X[:4], candidates)
    assert space.distances(X[:4], candidates, compiled=True) == pytest.approx(expected)
    monkeypatch.setattr(histograms, "_WORTH_COMPILING", 0)
    rough, exact = (space.all_distances(X[:4], slice(50), t) for t in (np.float32, np.float64))
    assert rough == pytest.approx(exact, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("cosine", "lsh"),
        ("cosine", "lsh-tables"),
        ("euclidean", "lsh-permutations"),
        ("euclidean", "klsh"),
        ("learned", "lsh"),
        ("chi2", "klsh"),
        ("kernel", "lsh"),
        ("cosine", hashing.RandomHyperplaneHash(512)),
    ],
)
def test_hashes_find_most_neighbours_in_a_tenth_of_the_pool(clusters, recall, name, method):
    metric, reference = METRICS[name]
    X, Q = abs(clusters(1000, 8)), abs(clusters(40, 8, seed=1))
    index = SimilarityIndex(metric, method=method).fit(X)
    assert recall(index.search(Q, candidates=100)[1], reference(Q, X)) > 0.8
    assert (index.search(Q, candidates=100, exclude=range(500))[1] >= 500).all()


def test_a_kernel_searches_items_that_are_not_vectors(recall):
    def overlap(a, b):
        return len(a & b) / len(a | b)

    sets = [frozenset(range(start, start + 30)) for start in range(300)]
    index = SimilarityIndex(overlap, method=hashing.KernelHash(overlap, n_samples=40)).fit(sets)
    truth = np.array([[1 - overlap(query, item) for item in sets] for query in sets[::15]])
    assert recall(index.search(sets[::15], k=3, candidates=30)[1], truth) > 0.9
    assert index.add([{"new"}]).search([{"new"}], k=1, recall=1)[1] == [[300]]


def test_a_kernel_is_given_whole_numbers_as_they_are():
    def shared_bits(A, B):
        return np.bitwise_count(A & B.T)

    codes = np.arange(300)[:, None]
    index = SimilarityIndex(shared_bits, method="klsh").fit(codes)
    assert index.search([77], k=1, candidates=20)[1] == [77]


@pytest.mark.parametrize("method", ["scan", "lsh"])
@pytest.mark.parametrize("name", ["cosine", "euclidean", "learned"])
def test_sparse_rows_are_searched_as_their_dense_form_is(clusters, recall, name, method):
    dense = clusters(400, 40)
    dense[abs(dense) < 0.3] = 0
    X, metric, mapped = csr_array(dense), name, dense
    if name == "learned":
        metric = ITML(n_pairs=40).fit(X[:30], dense[:30, 0] > dense[:30, 1])
        mapped = metric.transform(X).toarray()
    truth = cdist(mapped[:20], mapped, "cosine" if name == "cosine" else "euclidean")
    index = SimilarityIndex(metric, method=method).fit(X[:100]).add(dense[100:])
    found, rows = index.search(X[:20], k=5, candidates=100)
    assert found == pytest.approx(np.take_along_axis(truth, rows, axis=1), abs=1e-5)
    assert recall(rows, truth) > 0.9


def test_shapes_follow_the_query_and_the_rows_that_remain():
    index = SimilarityIndex().fit([[1, 0], [0, 1], [0, 0]])
    distances, rows = index.search([2, 0], k=10)
    assert (distances.tolist(), rows.tolist()) == ([0, 1, 1], [0, 1, 2])
    assert index.search([[2, 0]], exclude={0, 1, 2})[1].shape == (1, 0)
    assert index.search(np.empty((0, 2)), k=2)[1].shape == (0, 2)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda X: SimilarityIndex().search(X), "call fit"),
        (lambda X: SimilarityIndex().fit(X[:0]), "no rows"),
        (lambda X: SimilarityIndex().fit(X * np.nan), "NaN"),
        (lambda X: SimilarityIndex("manhattan").fit(X), "metric must be"),
        (lambda X: SimilarityIndex(ITML()).fit(X), "fit it first"),
        (lambda X: SimilarityIndex("chi2").fit(-X), "histograms"),
        (lambda X: SimilarityIndex("chi2").fit(csr_array(X)), "toarray"),
        (lambda X: SimilarityIndex(method="h-hash").fit(X), "method must be"),
        (lambda X: SimilarityIndex(method=hashing.HHash()).fit(X), "for HyperplaneIndex"),
        (lambda X: SimilarityIndex().fit(X).add(X[:, :2]), "2 features"),
        (lambda X: SimilarityIndex().fit(X).search(X, k=0), "k must"),
        (lambda X: SimilarityIndex().fit(X).search(X, recall=90), "at most 1"),
        (lambda X: SimilarityIndex().fit(X).search(X, seconds=0), "above zero"),
        (lambda X: SimilarityIndex().fit(X).search(X, recall=1, seconds=1), "only one"),
        (lambda X: SimilarityIndex().fit(X).search(X, exclude=[3]), "row 3"),
    ],
)
def test_bad_input_is_explained(act, message):
    with pytest.raises(FarsightedError, match=message):
        act(np.eye(3))


@pytest.mark.parametrize("budget", [{}, {"seconds": 1e-3}, {"candidates": 50}], ids=str)
def test_a_query_too_large_for_single_precision_still_gets_its_rows(clusters, budget):
    X = clusters(4000, 16)
    distances, rows = SimilarityIndex("euclidean").fit(X).search(X[:3] * 1e25, **budget)
    assert (rows >= 0).all()
    assert np.isfinite(distances).all()
