import numpy as np
import pytest
from scipy.sparse import csr_array

from farsighted.errors import InputError
from farsighted.similarity.bregman import project_cyclically
from farsighted.similarity.itml import ITML
from farsighted.similarity.pairs import near_pairs, random_pairs


def one_projection_at_a_time(differences, similar, targets, slack, sweeps):
    A, multipliers, targets = np.eye(differences.shape[1]), np.zeros(len(targets)), targets.copy()
    for pair in list(range(len(targets))) * sweeps:
        v, s = differences[pair], 1 if similar[pair] else -1
        p = v @ A @ v
        alpha = min(multipliers[pair], s * slack / (slack + 1) * (1 / p - 1 / targets[pair]))
        multipliers[pair] -= alpha
        targets[pair] = 1 / (1 / targets[pair] + s * alpha / slack)
        A = A + s * alpha / (1 - s * alpha * p) * np.outer(A @ v, A @ v)
    return A


def noisy_classes(n_rows, seed=0):
    """The class shows in three narrow features, among wide ones that mean nothing."""
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    signal = np.eye(3)[y] + 0.2 * random.standard_normal((n_rows, 3))
    return np.column_stack([signal, 2 * random.standard_normal((n_rows, 9))]), y


def neighbour_precision(X, y):
    distances = np.linalg.norm(X[:, None] - X, axis=2)
    return (y[np.argsort(distances)[:, 1:6]] == y[:, None]).mean()


def test_blocks_of_projections_equal_the_published_updates():
    random = np.random.default_rng(0)
    differences, similar = random.standard_normal((130, 6)), random.random(130) < 0.5
    targets = np.where(similar, 2.0, 9.0)
    metric = project_cyclically(differences, similar, targets, 0.7, 4, 0).metric
    assert metric == pytest.approx(one_projection_at_a_time(differences, similar, targets, 0.7, 4))
    assert np.linalg.eigvalsh(metric).min() > 0


def test_an_active_projection_lands_on_its_slackened_target():
    v = np.array([[3.0, 1.0]])
    solution = project_cyclically(v, np.array([True]), np.array([1.0]), 1, 1, 0)
    assert 1 < solution.targets[0] < 10
    assert v[0] @ solution.metric @ v[0] == pytest.approx(solution.targets[0])


def test_satisfied_and_identical_pairs_leave_the_metric_euclidean():
    X = [[0, 0], [0, 0], [0.1, 0], [5, 5]]
    metric = ITML(bounds=(1, 4)).fit_pairs(X, similar=[(0, 2)], dissimilar=[(0, 3), (0, 1)])
    assert metric.components_ == pytest.approx(np.eye(2))


@pytest.mark.parametrize("neighbours", [True, False])
def test_neighbours_of_unseen_rows_improve(neighbours):
    metric = ITML(neighbours=neighbours).fit(*noisy_classes(60))
    X, y = noisy_classes(200, seed=1)
    assert neighbour_precision(X, y) < 0.6
    assert neighbour_precision(metric.transform(X), y) > 0.9


def test_the_implicit_form_equals_the_explicit_one():
    random = np.random.default_rng(0)
    X = random.standard_normal((30, 80)) * (random.random((30, 80)) < 0.2)
    y = np.arange(20) % 2
    implicit, explicit = (
        ITML(neighbours=False).fit(rows, y) for rows in (csr_array(X[:20]), X[:20])
    )
    assert implicit.transform(csr_array(X)).toarray() == pytest.approx(
        explicit.transform(X), abs=1e-7
    )


def test_pairs_are_distinct_and_balanced_even_when_classes_are_many():
    X, classes, random = np.arange(1000.0)[:, None], np.arange(1000) // 2, np.random.RandomState(0)
    near = near_pairs(X, classes, 100, random)
    for pairs in (near, random_pairs(classes, 100, random)):
        assert len(np.unique(np.sort(pairs), axis=0)) == 200
        assert (classes[pairs[:, 0]] == classes[pairs[:, 1]]).sum() == 100
    assert np.ptp(near, axis=1).max() < 25


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda X: ITML().fit(X, ["a"] * 4), "only one class"),
        (lambda X: ITML().fit(X, ["a", "b"]), "2 labels"),
        (lambda X: ITML().fit_pairs(X), "nothing to learn"),
        (lambda X: ITML().fit_pairs(X, [(0, 4)]), "row 4"),
        (lambda X: ITML().fit_pairs(X, [0, 1, 2]), "pairs of row numbers"),
        (lambda X: ITML(slack=0).fit(X, [0, 1, 0, 1]), "slack"),
    ],
)
def test_bad_input_is_explained(fit, message):
    with pytest.raises(InputError, match=message):
        fit(np.eye(4))
