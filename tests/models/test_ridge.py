import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import normalize

from farsighted import ActiveLearner
from farsighted.models import ridge
from farsighted.models.compiled import keep_nearest
from farsighted.pool.exponentials import exp_kernel

rng = np.random.default_rng(0)
y = rng.choice(3, 300, p=[0.7, 0.2, 0.1])
X = rng.normal(size=(3, 50))[y] + 2 * rng.normal(size=(300, 50))


def test_the_baseline_is_class_balanced_kernel_ridge():
    unit = normalize(normalize(X) - normalize(X).mean(axis=0))
    gram, counts = np.exp(unit @ unit[:60].T - 1), np.bincount(y[:60])
    reference = KernelRidge(alpha=0.2, kernel="precomputed").fit(
        gram[:60], 2 * np.eye(3)[y[:60]] - 1, sample_weight=counts.mean() / counts[y[:60]]
    )
    scores = ActiveLearner(X, model="ridge").teach(range(60), y[:60]).decision_function(X)
    np.testing.assert_allclose(scores, reference.predict(gram), atol=1e-4)


@pytest.mark.parametrize("centres", [40, 15])
def test_held_out_scores_equal_refitting_without_the_row(centres, monkeypatch):
    monkeypatch.setattr(ridge, "MAX_CENTRES", centres)
    items, targets, ridges = normalize(X[:40]), np.eye(3)[y[:40]], rng.uniform(0.1, 1, 40)

    def kernel(A, B):
        return exp_kernel(A, B, 1)

    held_out = ridge.Ridge(kernel, items, ridges).fit(targets)[1](np.arange(40))
    for row in [0, 17, 39]:
        ignoring = ridge.Ridge(kernel, items, np.where(np.arange(40) == row, 1e9, ridges))
        expected = kernel(items[[row]], ignoring.centres) @ ignoring.fit(targets)[0]
        np.testing.assert_allclose(held_out[row], expected[0], atol=1e-4)


@pytest.mark.parametrize("model", ["ridge", "graph"])
def test_a_sample_of_centres_keeps_a_class_of_two(model, monkeypatch):
    monkeypatch.setattr(ridge, "MAX_CENTRES", 40)
    labels = np.where(np.arange(300) < 2, 3, y)
    items = rng.normal(size=(4, 50))[labels] + 0.5 * rng.normal(size=(300, 50))
    learner = ActiveLearner(items, model=model, random_state=0).teach(range(300), labels)
    assert (learner.predict(items) == labels).all()


def test_nearest_anchors_match_a_sort_and_skip_the_item_itself():
    unit = normalize(X).astype(np.float32)
    similarities, hubness = unit @ unit.T, rng.random(300, dtype=np.float32) / 9
    hubness.flags.writeable = False
    nearest, values = np.zeros((300, 5), np.uint16), np.full((300, 5), -2, np.float32)
    keep_nearest(similarities, hubness, nearest, values)
    np.testing.assert_array_equal(nearest, np.argsort(hubness - similarities)[:, 1:6])


@pytest.mark.parametrize("size", [0, 1, 48, 49, 301])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-3), (np.float64, 1e-9)])
def test_inverting_by_halves_matches_numpy(size, dtype, tolerance):
    X = np.random.default_rng(0).normal(size=(size, 5))
    gram = np.exp(-np.square(X[:, None] - X).sum(axis=2) / 20) + 0.03 * np.eye(size)
    inverse = ridge.invert(gram.astype(dtype))
    assert inverse.dtype == dtype
    np.testing.assert_allclose(inverse, np.linalg.inv(gram), atol=tolerance * 30)
