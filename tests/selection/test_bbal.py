from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.svm import SVC

from farsighted import ActiveLearner
from farsighted.selection.bbal import BBAL, knapsack

GAMMA = 0.3


def problem(seed, size=80, classes=2):
    rng = np.random.default_rng(seed)
    y = np.arange(size) % classes
    return rng.normal(size=(size, 3)) + 1.5 * np.eye(3)[y], y, rng.uniform(1, 4, size)


def select(X, y, costs, budget, strategy="bbal", known=10, **request):
    learner = ActiveLearner(X, costs, strategy=strategy, model="svm", kernel=f"rbf:{GAMMA}")
    return learner.teach(range(known), y[:known]).select(budget, **request)


def hinge(values):
    return np.maximum(0, 1 - values)


def svm(X, signs, penalties):
    """A trained SVC, and its |w|^2 / 2."""
    model = SVC(C=1, gamma=GAMMA, tol=1e-7).fit(X, signs, sample_weight=penalties)
    values = model.decision_function(model.support_vectors_) - model.intercept_
    return model, model.dual_coef_[0] @ values / 2


def full_programme(gains_plus, gains_minus, costs, budget):
    both = np.hstack([np.eye(len(costs))] * 2)
    return linprog(
        -np.r_[gains_plus, gains_minus],
        A_ub=np.vstack([np.r_[costs, costs], both]),
        b_ub=np.r_[budget, np.ones(len(costs))],
        bounds=(0, 1),
    )


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 30), st.floats(0.1, 60))
def test_the_knapsack_solves_the_full_linear_programme(seed, size, budget):
    rng = np.random.default_rng(seed)
    plus, minus, costs = *rng.normal(size=(2, size)), rng.uniform(0.5, 4, size)
    gains = np.maximum(plus, minus)
    chosen, shares = knapsack(gains, costs, budget)
    best = -full_programme(plus, minus, costs, budget).fun
    assert shares @ gains[chosen] == pytest.approx(best, abs=1e-9)
    assert shares @ costs[chosen] <= budget + 1e-9
    assert (shares[:-1] == 1).all()


@pytest.mark.parametrize(("seed", "Cu"), list(product(range(4), [0.1, 1, 100])))
def test_objectives_match_the_algorithm_written_out(seed, Cu):
    X, y, costs = problem(seed)
    signs, pool, budget = 2 * y[:10] - 1, X[10:], 15
    values = svm(X[:10], signs, np.full(10, 100))[0].decision_function(pool)
    old = hinge(abs(values))
    plus, minus = np.where(values >= 0, old, -1), np.where(values < 0, old, -1)
    batch = select(X, y, costs, budget, BBAL(Cu=Cu))
    for objective in batch.details["objective"]:
        q = full_programme(plus, minus, costs[10:], budget).x
        used = np.flatnonzero(q > 1e-9)
        model, norm = svm(
            np.vstack([X[:10], pool[used % len(pool)]]),
            np.r_[signs, np.where(used < len(pool), 1, -1)],
            np.r_[np.full(10, 100), Cu * q[used]],
        )
        values = model.decision_function(pool)
        plus, minus = old - hinge(values), old - hinge(-values)
        loss = hinge(signs * model.decision_function(X[:10])).sum()
        gain = q.reshape(2, -1).sum(axis=0) @ np.maximum(plus, minus)
        assert objective == pytest.approx(norm + 100 * loss - Cu * gain, abs=0.02)
    assert set(10 + np.flatnonzero(q > 1 - 1e-9) % len(pool)) <= set(batch.indices)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_objective_never_rises(classes):
    lengths = []
    for seed in range(6):
        batch = select(*problem(seed, classes=classes), 20, BBAL(C=1, Cu=0.5))
        assert (np.diff(batch.details["objective"]) < 1e-4).all()
        lengths.append(len(batch.details["objective"]))
    assert max(lengths) > 1


def test_tiny_pools_come_close_to_exhaustive_search():
    shortfalls = []
    for seed in range(6):
        X, y, _ = problem(seed, size=12)
        signs = 2 * y[:6] - 1
        old = hinge(abs(svm(X[:6], signs, np.full(6, 100))[0].decision_function(X)))

        def objective(rows, X=X, signs=signs, old=old):
            items, values = X[[*range(6), *rows]], []
            for guess in product([-1, 1], repeat=len(rows)):
                model, norm = svm(items, np.r_[signs, guess], np.full(len(items), 100))
                loss = hinge(np.r_[signs, guess] * model.decision_function(items)).sum()
                values.append(norm + 100 * (loss - old[list(rows)].sum()))
            return min(values)

        values = {rows: objective(rows) for rows in combinations(range(6, 12), 2)}
        batch = select(X, y, None, 2, known=6)
        ours, best = values[tuple(sorted(batch.indices))], min(values.values())
        assert batch.details["objective"][-1] >= best - 0.02
        shortfalls.append((ours - best) / (max(values.values()) - best))
    # The alternation finds a local optimum, which is usually the global one.
    assert np.median(shortfalls) == 0
    assert max(shortfalls) < 0.1


@pytest.mark.parametrize("scale", [2**-10, 60])
def test_the_unit_of_cost_changes_nothing(scale):
    X, y, costs = problem(0)
    np.testing.assert_array_equal(
        select(X, y, costs * scale, 15 * scale).indices, select(X, y, costs, 15).indices
    )


def test_with_equal_costs_the_first_batch_is_the_myopic_one():
    X, y, _ = problem(1)
    first = select(X, y, None, 7, BBAL(max_iterations=1))
    np.testing.assert_array_equal(first.indices, select(X, y, None, 7, "myopic").indices)


def test_items_without_gain_are_reported_as_fill():
    X = np.array([[-1], [1], [0.5], [4], [-2], [3]])
    learner = ActiveLearner(X, strategy="bbal", kernel="linear").teach([0, 1], ["no", "yes"])
    batch = learner.select(3)
    assert (batch.indices.tolist(), batch.details["fill"].tolist()) == ([2, 4, 5], [4, 5])
    batch = learner.select(1, exclude=[2])
    assert (batch.indices.tolist(), batch.details["objective"]) == ([4], [])


@pytest.mark.parametrize("known", [0, 1])
def test_the_cheapest_come_first_until_two_classes_are_known(known):
    X, y, costs = problem(0)
    batch = select(X, y, costs, 8, known=known)
    np.testing.assert_array_equal(batch.costs, np.sort(costs[known:])[: len(batch)])


def test_copies_of_pending_items_are_passed_over():
    X, y, _ = problem(2)
    first = select(X, y, None, 5).indices
    second = select(np.vstack([X, X[first]]), y, None, 5, pending=first).indices
    assert second.max() < len(X)


def test_items_may_be_sets_of_local_features():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    sets = [rng.normal(2 * label, size=(rng.integers(5, 20), 2)) for label in y]
    learner = ActiveLearner(sets, list(map(len, sets)), strategy="bbal", kernel="pyramid")
    batch = learner.teach(range(4), y[:4]).select(50)
    assert (learner.teach(batch.indices, y[batch.indices]).predict(sets) == y).mean() > 0.9
