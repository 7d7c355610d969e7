"""Each simple strategy against its definition."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from farsighted import ActiveLearner
from farsighted.errors import InputError
from farsighted.selection import Myopic

rng = np.random.default_rng(0)
X = rng.normal(size=(500, 8))
y = X[:, 0] + X[:, 1] > 0.5
COSTS = rng.uniform(1, 4, 500)


def taught(strategy, costs=None, seed=0, **options):
    learner = ActiveLearner(X, costs, strategy=strategy, random_state=seed, **options)
    return learner.teach(range(40), y[:40])


def margins(learner):
    return np.ptp(learner.decision_function(X[40:]), axis=1)


def test_random_favours_no_row():
    rows = [taught("random", seed=seed).select(46).indices for seed in range(100)]
    counts = np.bincount(np.concatenate(rows))[40:]
    assert counts.mean() == 10
    assert counts.var() == pytest.approx(9, rel=0.25)


def test_cheapest():
    rows = taught("cheapest", COSTS).select(12).indices
    np.testing.assert_array_equal(COSTS[rows], np.sort(COSTS[40:])[:11])


def test_myopic():
    learner = taught("myopic")
    assert learner.select(10).indices.tolist() == (40 + np.argsort(margins(learner))[:10]).tolist()


def test_doubt_per_cost():
    learner = taught("doubt-per-cost", COSTS)
    worth = np.exp(-margins(learner) / np.median(margins(learner))) / COSTS[40:]
    assert learner.select(20).indices[:5].tolist() == (40 + np.argsort(-worth)[:5]).tolist()


def test_herding_starts_in_the_larger_group_then_spreads():
    line = np.concatenate([np.linspace(-1, 1, 21), np.linspace(5, 5.2, 9)])[:, None]
    first, second = line[ActiveLearner(line, strategy="herding").select(2).indices, 0]
    assert abs(first) <= 1
    assert second >= 5


@pytest.mark.parametrize("method", ["partitions", "h-hash", "eh-hash", "bilinear"])
def test_myopic_through_an_exact_index_equals_the_scan(method):
    scanned = taught("myopic", model=LinearSVC(C=10)).select(10, exclude=range(100))
    indexed = taught(Myopic(method, recall=1)).select(10, exclude=range(100))
    assert indexed.indices.tolist() == scanned.indices.tolist()


def test_an_index_refuses_a_curved_boundary():
    with pytest.raises(InputError, match="linear model"):
        taught(Myopic("h-hash"), model="ridge").select(5)
