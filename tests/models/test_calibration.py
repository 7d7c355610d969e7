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
