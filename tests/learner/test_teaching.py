"""Labels in, predictions out, and errors that name their cause."""

import doctest

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import farsighted.learner
from farsighted import ActiveLearner
from farsighted.errors import BudgetError, InputError
from farsighted.selection.contract import Picks

rng = np.random.default_rng(0)
y = np.arange(120) % 3
X = rng.normal(size=(3, 50))[y] + 0.7 * rng.normal(size=(120, 50))


def test_the_docstring_example():
    assert doctest.testmod(farsighted.learner).failed == 0


@pytest.mark.parametrize(
    "names", [["b", "a", "c"], [7, -1, 3], [("a", 1), ("a", 2), ("b", 1)], ["1", 1, frozenset()]]
)
def test_any_hashable_labels_come_back_unchanged(names):
    learner = ActiveLearner(X).teach(range(12), [names[label] for label in y[:12]])
    assert learner.predict(X).tolist() == [names[label] for label in y]
    assert learner.classes_[learner.predict_proba(X).argmax(axis=1)].tolist() == [
        names[label] for label in y
    ]


def test_a_late_class_a_correction_and_forgetting():
    learner = ActiveLearner(X, random_state=0).teach([0, 3], ["a", "a"])
    assert set(learner.predict(X)) == {"a"}
    learner.teach([1, 2], ["b", "typo"]).teach([2], ["c"])
    assert learner.classes_.tolist() == ["a", "b", "c"]
    assert learner.predict(X[3:6]).tolist() == ["a", "b", "c"]
    learner.forget([2, 99])
    assert learner.classes_.tolist() == ["a", "b"]
    assert 2 in learner.select(1000).indices


@pytest.mark.parametrize(
    "model", [None, "ridge", LogisticRegression(), DecisionTreeClassifier(), GaussianNB()], ids=str
)
def test_every_kind_of_model_serves_the_default_strategy(model):
    learner = ActiveLearner(X, model=model, random_state=0).teach(range(30), y[:30])
    assert len(learner.select(5)) == 5
    labels, confidence = learner.predict_rows([50, 40, 50])
    assert labels.tolist() == learner.predict(X[[50, 40, 50]]).tolist()
    np.testing.assert_allclose(confidence, learner.predict_proba(X[[50, 40, 50]]).max(axis=1))
    assert (learner.predict_rows()[0] == y).mean() > 0.75


def test_held_out_probabilities_expose_a_wrong_label():
    labels = y[:45].copy()
    labels[7] = 0
    rows, chances = ActiveLearner(X, random_state=0).teach(range(45), labels).held_out_proba()
    assert rows[chances[rows, labels].argmin()] == 7
    np.testing.assert_allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize("model", [None, "ridge", LogisticRegression()], ids=str)
def test_several_labels_on_an_item_or_none(model):
    has = rng.random((400, 3)) < 0.3
    items = has @ rng.normal(size=(3, 50)) + rng.normal(size=50) + 0.3 * rng.normal(size=(400, 50))
    truth = np.array([set(np.array(["a", "b", "c"])[row]) for row in has])
    learner = ActiveLearner(items, multilabel=True, model=model, random_state=0)
    for _ in range(3):
        rows = learner.select(15).indices
        learner.teach(rows, truth[rows])
    assert set() in truth
    assert (learner.predict(items) == truth).mean() > 0.95
    assert (learner.predict_rows()[0] == learner.predict(items)).all()


def test_only_empty_sets_so_far():
    learner = ActiveLearner(X, multilabel=True).teach([0, 1], [set(), []])
    assert learner.predict(X[:2]).tolist() == [set(), set()]
    assert len(learner.select(3)) == 3


@pytest.mark.parametrize("strategy", ["farsighted", "herding", "doubt-per-cost"])
def test_items_that_are_not_vectors(strategy):
    def shared_letters(A, B):
        return np.array([[len(a & b) / len(a | b) for b in B] for a in A])

    alphabets = ["abcdefg", "fghijkl", "mnopqrs"]
    words = [frozenset(rng.choice(list(alphabets[label]), 5)) for label in y]
    learner = ActiveLearner(words[:90], kernel=shared_letters, strategy=strategy, random_state=0)
    for _ in range(2):
        rows = learner.select(8).indices
        learner.teach(rows, y[rows])
    assert (learner.predict(words[90:]) == y[90:]).mean() > 0.9
    assert (y[learner.select(4, find=2).indices] == 2).sum() >= 3


def test_a_careless_strategy_cannot_overspend_or_repeat():
    class Greedy:
        def select(self, request):
            return Picks(np.array([0, 5, 5, 6, 7, 8]))

    assert ActiveLearner(X, strategy=Greedy()).teach([0], "a").select(2).indices.tolist() == [5, 6]


def test_costs_for_one_call():
    learner = ActiveLearner(X, 30)
    assert len(learner.select(7, costs=1)) == 7
    assert len(learner.select(70)) == 2


def with_nan(array, row):
    array = np.array(array, dtype=float)
    array[row] = np.nan
    return array


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ActiveLearner(with_nan(X, 17)), "row 17"),
        (lambda: ActiveLearner(X[0]), "shape"),
        (lambda: ActiveLearner(X[:0]), "no items"),
        (lambda: ActiveLearner(X, np.arange(120) != 4), "row 4"),
        (lambda: ActiveLearner(X, with_nan(y + 1, 9)), "row 9"),
        (lambda: ActiveLearner(X, [1, 2]), r"\(120,\)"),
        (lambda: ActiveLearner(X, strategy="best"), "herding"),
        (lambda: ActiveLearner(X, model="best"), "ridge"),
        (lambda: ActiveLearner(X, learn_costs=[1, 2]), "mask"),
        (lambda: ActiveLearner(X, random_state="x"), "random_state"),
        (lambda: ActiveLearner(X).predict(X), "nothing is labelled"),
        (lambda: ActiveLearner(X).teach([0], [1]).predict(X[:, :9]), "9 features"),
        (lambda: ActiveLearner(X).teach([0], [1]).select(5, find="otter"), "'otter'"),
        (lambda: ActiveLearner(X).select(5, exclude=[120]), "row 120"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("budget", [0, -1, np.nan, np.inf, "10min", None])
def test_a_budget_must_be_a_positive_number(budget):
    with pytest.raises(BudgetError, match="above zero"):
        ActiveLearner(X).select(budget)


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["b"], {}),
        (["b", None], {}),
        (["b", np.nan], {}),
        (["b", {"c"}], {}),
        (["b", "c"], {"seconds": [1, -2]}),
        (["b", "c"], {"seconds": [1]}),
        (["b", "c"], {"annotator": ["ann"]}),
    ],
)
def test_a_refused_lesson_changes_nothing(labels, options):
    learner = ActiveLearner(X).teach([0], ["a"])
    with pytest.raises(InputError):
        learner.teach([0, 1], labels, **options)
    assert learner.classes_.tolist() == ["a"]


def test_after_a_hunt_items_far_from_every_label_are_not_taken_for_members():
    kind = np.arange(600) % 6
    items = np.random.default_rng(1).normal(size=(606, 64))
    items = items[600:][kind] + 0.7 * items[:600]
    members, misses = np.flatnonzero(kind == 0)[:12], np.flatnonzero(kind == 1)[:12]
    learner = ActiveLearner(items, random_state=0).teach(members, ["otter"] * 12)
    learner.select(5, find="otter")
    predicted = learner.teach(misses, ["other"] * 12).predict_rows()[0]
    assert ((predicted == "otter") == (kind == 0)).mean() > 0.98


def test_two_plain_clusters_in_a_tiny_pool():
    side = np.array([[3, 0, 1, 1], [3.1, 0.2, 0.86, 1], [3.2, 0.4, 0.71, 1], [3.3, 0.6, 0.57, 1]])
    learner = ActiveLearner(np.vstack([side, side * [-1, 1, 1, -1]]), random_state=0)
    assert "".join(learner.teach([0, 4, 5], list("abb")).predict_rows()[0]) == "aaaabbbb"
