import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from farsighted import ActiveLearner
from farsighted.errors import InputError
from farsighted.models import svm
from farsighted.similarity.kernels import RBF

rng = np.random.default_rng(0)


@pytest.mark.parametrize("classes", [2, 4])
def test_predictions_match_one_against_the_rest(classes):
    y = np.arange(120) % classes
    X = rng.normal(size=(120, 4)) + 2 * np.eye(4)[y]
    learner = ActiveLearner(X, model="svm", kernel="rbf:0.2").teach(range(40), y[:40])
    expected = OneVsRestClassifier(SVC(C=100, gamma=0.2, tol=1e-6)).fit(X[:40], y[:40])
    assert (learner.predict(X) == expected.predict(X)).mean() > 0.97


def test_a_class_on_every_row_gets_a_constant_machine():
    X = rng.normal(size=(6, 2))
    positive = np.column_stack([np.ones(6, dtype=bool), X[:, 0] > np.median(X[:, 0])])
    machines = svm.train_machines(RBF().fit(X), X, positive, np.full(6, 100.0))
    np.testing.assert_array_equal(machines(X) > 0, positive)


def test_the_deformed_kernel_carries_two_labels_along_two_rings():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    y = np.arange(200) % 2
    X = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + y[:, None])

    def accuracy(model):
        learner = ActiveLearner(X, model=model, kernel="rbf:1").teach([0, 1, 100, 101], y[:4])
        return (learner.predict(X) == y).mean()

    assert accuracy("deformed-svm") > max(0.95, accuracy("svm"))


def test_too_many_labels_are_refused(monkeypatch):
    monkeypatch.setattr(svm, "MAX_TRAINING_ITEMS", 5)
    learner = ActiveLearner(np.eye(6), model="svm").teach(range(6), [0, 1] * 3)
    with pytest.raises(InputError, match="at most 5 items"):
        learner.predict(np.eye(6))
