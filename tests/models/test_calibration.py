import numpy as np
import pytest
from scipy.special import expit, softmax

from farsighted import ActiveLearner
from farsighted.models.calibration import Calibration
from farsighted.models.labels import Labels

rng = np.random.default_rng(0)


def labels_of(members, multilabel):
    return Labels(np.arange(len(members)), members, np.arange(members.shape[1]), multilabel)


@pytest.mark.parametrize("slope", [1, 6])
def test_a_known_softmax_is_recovered(slope):
    scores = rng.uniform(-1, 1, (4000, 4))
    chances = softmax(slope * scores, axis=1)
    fitted = Calibration.fit(
        scores.__getitem__, labels_of(rng.multinomial(1, chances) > 0, False), scores
    )
    np.testing.assert_allclose(fitted(scores), chances, atol=0.04)


def test_each_class_gets_its_own_logistic_curve():
    scores = rng.normal(size=(8000, 2))
    chances = expit(scores * [1, 4] + [-2, 1])
    fitted = Calibration.fit(
        scores.__getitem__, labels_of(rng.random(chances.shape) < chances, True), scores
    )
    np.testing.assert_allclose(fitted(scores), chances, atol=0.04)


@pytest.mark.parametrize("noise", [1, 4])
def test_confidence_matches_accuracy_after_active_labelling(noise):
    y = rng.integers(6, size=1500)
    X = rng.normal(size=(6, 64))[y] + noise * rng.normal(size=(1500, 64))
    learner = ActiveLearner(X[:700], random_state=0)
    for _ in range(4):
        rows = learner.select(30).indices
        learner.teach(rows, y[rows])
    labels, confidence = learner.predict_with_confidence(X[700:])
    assert confidence.mean() == pytest.approx((labels == y[700:]).mean(), abs=0.08)


@pytest.mark.parametrize("taught", [1, 9])
@pytest.mark.parametrize("each", [3, 40])
def test_a_class_with_no_label_gets_no_sure_prediction(taught, each):
    y = np.arange(800) % 10
    X = rng.normal(size=(10, 64))[y] + rng.normal(size=(800, 64))
    rows = np.flatnonzero(y < taught)[: each * taught]
    confidence = ActiveLearner(X, random_state=0).teach(rows, y[rows]).predict_rows()[1]
    assert (confidence[y >= taught] >= 0.9).mean() <= 0.1
    assert taught == 1 or np.median(confidence[y < taught]) > 0.9


def test_a_thousand_classes_of_one_label_each():
    y = np.arange(2000) % 1000
    X = rng.normal(size=(1000, 128))[y] + 0.5 * rng.normal(size=(2000, 128))
    learner = ActiveLearner(X, random_state=0).teach(range(1000), y[:1000])
    labels, confidence = learner.predict_rows(range(1000, 2000))
    assert (labels == y[1000:]).all()
    assert confidence.mean() > 0.8


def test_held_out_probabilities_learn_nothing_from_random_labels():
    X, y = (
        rng.normal(size=(8, 64))[np.arange(1500) % 8] + rng.normal(size=(1500, 64)),
        rng.integers(2, size=(8, 40)),
    )
    learner = ActiveLearner(X, random_state=0)
    right = [learner.teach(range(40), own).held_out_proba()[1].argmax(axis=1) == own for own in y]
    assert np.mean(right) < 0.58
