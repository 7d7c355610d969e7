"""What sets the default strategy apart."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons

from farsighted import ActiveLearner
from farsighted.selection.contract import take_affordable
from farsighted.selection.coverage import greedy_cover


def clusters(count, size, noise=0.5):
    rng = np.random.default_rng(0)
    y = np.arange(count * size) % count
    return rng.normal(size=(count, 64))[y] + noise * rng.normal(size=(len(y), 64)), y


def run(X, y, rounds, budget, costs=None):
    learner = ActiveLearner(X, costs, random_state=0)
    for _ in range(rounds):
        rows = learner.select(budget).indices
        learner.teach(rows, y[rows])
    return learner


@pytest.mark.parametrize("seed", range(5))
def test_the_lazy_loop_equals_plain_greedy(seed):
    rng = np.random.default_rng(seed)
    kernel, weights = rng.random((40, 60), dtype=np.float32), rng.random(60, dtype=np.float32)
    factors, own, costs = rng.random(40), 2 * rng.random(40), rng.uniform(0.5, 2, 40)
    overlap = rng.random((40, 40), dtype=np.float32) ** 4
    covered, left, expected = np.zeros(60), 9.0, []
    while fitting := [i for i in range(40) if i not in expected and costs[i] <= left]:
        gains = factors * (np.maximum(kernel - covered, 0) @ weights)
        gains += own * (1 - overlap[expected].max(axis=0, initial=0))
        best = max(fitting, key=gains.__getitem__)
        covered, left = np.maximum(covered, kernel[best]), left - costs[best]
        expected.append(best)
    nothing = np.zeros_like(weights)
    assert greedy_cover(kernel, weights, nothing, factors, own, overlap, costs, 9.0, 40) == expected


def test_an_item_too_dear_is_passed_over():
    costs = np.array([3.0, 9.0, 4.0, 4.0, 2.5, 1.0])
    assert take_affordable(np.arange(6), costs, 10).tolist() == [0, 2, 4]


def test_the_first_batch_meets_every_cluster_at_its_cheap_end():
    X, y = clusters(12, 20)
    costs = np.where(np.arange(len(y)) < 60, 1.0, 4.0)
    assert sorted(y[ActiveLearner(X, costs, random_state=0).select(12).indices]) == list(range(12))


def test_pending_rows_count_as_covered_and_excluded_rows_do_not():
    X, y = clusters(8, 20)
    learner = ActiveLearner(X, random_state=0)
    first = learner.select(4).indices
    assert not set(y[learner.select(4, pending=first).indices]) & set(y[first])
    assert set(y[learner.select(4, exclude=first).indices]) & set(y[first])


def test_a_burst_of_near_duplicates_is_labelled_once():
    X, _ = clusters(30, 10, noise=0.01)
    burst = np.arange(300) % 30
    learner = ActiveLearner(X, random_state=0).teach([0, 1], ["a", "b"])
    assert len({0, 1, *burst[learner.select(20).indices]}) == 22


def test_dear_classes_are_not_starved():
    X, y = clusters(6, 50, noise=1.2)
    assert len(run(X, y, 3, 20, costs=np.where(y < 3, 1, 10)).classes_) == 6


def test_the_unit_of_cost_does_not_matter():
    X, y = clusters(5, 30)
    costs = np.random.default_rng(0).integers(1, 5, len(y))
    seconds, hours = (
        ActiveLearner(X, costs * scale, random_state=0).select(20 * scale) for scale in (1, 2**-12)
    )
    assert seconds.indices.tolist() == hours.indices.tolist()


@pytest.mark.parametrize(
    ("X", "y"),
    [
        make_moons(600, noise=0.08, random_state=0),
        make_circles(600, noise=0.05, factor=0.5, random_state=0),
        make_blobs(600, centers=[[10, 10], [20, 20], [30, 30]], random_state=0),
        (np.linspace(0, 3.99, 600)[:, None], np.arange(600) // 150 % 2),
    ],
    ids=["moons", "circles", "blobs on a ray", "stripes"],
)
def test_few_dimensions(X, y):
    assert (run(X, y, 4, 8).predict(X) == y).mean() > 0.97


@pytest.mark.parametrize("width", [6, 60])
def test_a_column_on_a_huge_scale_does_not_drown_the_others(width):
    X, y = make_blobs(300, n_features=width, centers=4, random_state=0)
    X[:, 0] = np.random.default_rng(0).normal(2e9, 1e7, 300)
    assert (run(X, y, 2, 8).predict(X) == y).mean() > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (2, 100), (3, 2), (40, 700)])
@pytest.mark.parametrize("blank", [False, True])
def test_tiny_wide_and_blank_pools(shape, blank):
    X = np.zeros(shape) if blank else np.random.default_rng(0).normal(size=shape)
    learner = run(X, np.arange(len(X)) % 2, 3, 2)
    assert np.isfinite(learner.predict_proba(X)).all()
    assert np.isfinite(learner.error_chances()).all()
    learner.select(2, find=learner.classes_[0])
