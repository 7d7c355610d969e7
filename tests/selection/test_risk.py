"""The chance of error, and what the default strategy makes of it."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from farsighted import ActiveLearner
from farsighted.models import constants as c
from farsighted.models.anchor_graph import ANCHORS, build_graph
from farsighted.selection import Farsighted, risk


def overlapping(size, noise, classes=4):
    rng = np.random.default_rng(0)
    y = np.arange(size) % classes
    return rng.normal(size=(classes, 48))[y] + noise * rng.normal(size=(size, 48)), y


def taught(X, y, count, **options):
    return ActiveLearner(X, random_state=0, **options).teach(range(count), y[:count])


@pytest.fixture(scope="module")
def large():
    X, y = overlapping(12_000, 2.0)
    learner = taught(X, y, 400)
    return learner, learner.error_chances()


def test_the_second_opinion_equals_refitting_without_the_row():
    X, y = overlapping(80, 3)
    trained = taught(X, y, 20)._ready()
    graph, scores = trained.pool.keep(build_graph), trained.anchor_scores
    vectors = graph.raw(graph.anchors)
    gram = np.exp(-graph.gamma(ANCHORS) / 2 * cdist(vectors, vectors, "sqeuclidean"))
    residuals = 2 * np.eye(4)[np.append(y[:20], scores[20:].argmax(axis=1))] - 1 - scores
    leads = []
    for row in range(20, 80):
        rest = np.arange(80) != row
        ridge = KernelRidge(c.SECOND_RIDGE, kernel="precomputed")
        move = ridge.fit(gram[rest][:, rest], residuals[rest]).predict(gram[[row]][:, rest])[0]
        revised, best = scores[row] + move, scores[row].argmax()
        leads.append(revised[best] - np.delete(revised, best).max())
    chances = risk.estimate_errors(trained, np.arange(20, 80))
    np.testing.assert_array_equal(np.argsort(-chances), np.argsort(leads))


@pytest.mark.parametrize("noise", [2.5, 4])
@pytest.mark.parametrize(
    "model", [None, LogisticRegression(max_iter=500)], ids=["default", "logits"]
)
def test_chances_rank_the_errors_and_add_up_to_about_their_number(noise, model):
    X, y = overlapping(1000, noise)
    learner, rest = taught(X, y, 200, model=model), np.arange(200, 1000)
    wrong, chances = learner.predict_rows(rest)[0] != y[rest], learner.error_chances(rest)
    assert roc_auc_score(wrong, chances) > 0.65
    assert 0.6 < chances.sum() / wrong.sum() < 2


def test_chances_for_sets_of_labels():
    X, y = overlapping(600, 2.5)
    tags = np.array([{tag for tag in (1, 2) if code & tag} for code in y])
    learner, rest = taught(X, tags, 150, multilabel=True), np.arange(150, 600)
    wrong = learner.predict_rows(rest)[0] != tags[rest]
    assert roc_auc_score(wrong, learner.error_chances(rest)) > 0.7


def test_a_row_gets_the_same_chance_whatever_is_asked_with_it(large):
    learner, chances = large
    rows = np.array([11_999, 500, 7777, 500])
    np.testing.assert_allclose(learner.error_chances(rows), chances[rows], rtol=1e-3)


def test_of_very_many_rows_the_riskiest_get_the_second_opinion(large, monkeypatch):
    learner, chances = large
    monkeypatch.setattr(risk, "MOST_CHECKED", 3000)
    riskiest = np.argsort(-chances)[:200]
    assert np.isclose(learner.error_chances()[riskiest], chances[riskiest], rtol=1e-3).mean() > 0.95


def test_a_small_shortlist_finds_the_rare_errors_of_a_large_pool(large):
    learner, chances = large
    learner.strategy = Farsighted(shortlist=100)
    # Scoring 100 random rows would give the riskiest tenth of the pool.
    assert np.median(chances[learner.select(10).indices]) > np.quantile(chances, 0.98)


def test_the_default_turns_from_typical_items_to_errors():
    X, y = overlapping(1000, 2.5)
    learner, shares = ActiveLearner(X, random_state=0), []
    for budget in (8, 12, 40, 40):
        rows = learner.select(budget).indices
        if learner.can_predict:
            shares.append((learner.predict_rows(rows)[0] != y[rows]).mean())
            in_pool = (learner.predict_rows()[0] != y).mean()
        learner.teach(rows, y[rows])
    assert shares[-1] > max(0.25, 3 * in_pool)


def test_a_very_large_batch_holds_the_likeliest_errors(large):
    learner, chances = large
    learner.strategy = Farsighted(shortlist=100)
    rows = learner.select(5500).indices
    assert np.isin(400 + np.argsort(-chances[400:])[:4000], rows).all()
