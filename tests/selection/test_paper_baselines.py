import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from farsighted import ActiveLearner
from farsighted.selection import BMALQP, AngleDiversity, BMALGreedy
from farsighted.selection.batch_mode import solve_relaxation

rng = np.random.default_rng(0)
y = np.arange(60) % 2
X = rng.normal(size=(60, 3)) + y[:, None]
COSTS = rng.uniform(1, 4, 60)
DISTANCES = abs(SVC(C=100, gamma=0.3, tol=1e-6).fit(X[:8], y[:8]).decision_function(X))
NEAREST = 8 + np.argsort(DISTANCES[8:])


def select(strategy, budget, costs=None, items=X, **request):
    learner = ActiveLearner(items, costs, strategy=strategy, model="svm", kernel="rbf:0.3")
    return learner.teach(range(8), y[:8]).select(budget, **request).indices.tolist()


def test_passive_picks_uniformly():
    picks = [
        ActiveLearner(X[:10], strategy="random", random_state=seed).select(3).indices
        for seed in range(400)
    ]
    frequencies = np.bincount(np.concatenate(picks)) / 400
    assert abs(frequencies - 0.3).max() < 4 * np.sqrt(0.3 * 0.7 / 400)


@pytest.mark.parametrize("strategy", ["myopic", BMALQP(lam=0), BMALGreedy(lam=0)])
def test_without_diversity_the_batch_is_nearest_the_boundary(strategy):
    assert select(strategy, 6) == NEAREST[:6].tolist()


@pytest.mark.parametrize("shortlist", [3, 100])
def test_angle_diversity_without_angles_is_myopic(shortlist):
    assert select(AngleDiversity(1, shortlist), 20, COSTS) == select("myopic", 20, COSTS)


@pytest.mark.parametrize(
    ("strategy", "penalty"),
    [
        (AngleDiversity(), lambda similar: similar.max(axis=1, initial=0)),
        (BMALGreedy(deform=False), lambda similar: similar.sum(axis=1)),
    ],
)
def test_greedy_methods_follow_their_formulas(strategy, penalty):
    gram, expected = rbf_kernel(X, gamma=0.3), []
    for _ in range(6):
        scores = DISTANCES + penalty(gram[:, expected])
        scores[[*range(8), *expected]] = np.inf
        expected.append(scores.argmin())
    assert select(strategy, 6) == expected


@pytest.mark.parametrize("strategy", [BMALGreedy(lam=50), AngleDiversity(0.1)])
def test_diversity_avoids_duplicates(strategy):
    copies = np.vstack([X, X[8:]])
    assert len(np.unique(copies[select("myopic", 6, items=copies)], axis=0)) == 3
    assert len(np.unique(copies[select(strategy, 6, items=copies)], axis=0)) == 6


@pytest.mark.parametrize("strategy", [BMALQP(lam=50), BMALGreedy(lam=50), AngleDiversity(0.1)])
def test_copies_of_pending_items_are_passed_over(strategy):
    first = select(strategy, 3)
    assert max(select(strategy, 3, items=np.vstack([X, X[first]]), pending=first)) < len(X)


@pytest.mark.parametrize("total", [1, 5, 20])
def test_the_relaxation_matches_a_general_solver(total):
    linear, gram = DISTANCES[:20], rbf_kernel(X[:20], gamma=0.3)
    expected = minimize(
        lambda q: linear @ q + q @ gram @ q / 2,
        np.full(20, total / 20),
        bounds=[(0, 1)] * 20,
        constraints={"type": "eq", "fun": lambda q: q.sum() - total},
        tol=1e-12,
    )
    np.testing.assert_allclose(solve_relaxation(linear, gram, total), expected.x, atol=1e-4)


def test_a_fixed_size_batch_is_trimmed_to_the_budget():
    costs = np.ones(60)
    costs[NEAREST[:2]] = 4
    assert select(BMALGreedy(lam=0), 5 * costs.mean(), costs) == NEAREST[[0, 2]].tolist()
