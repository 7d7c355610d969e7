import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

from farsighted import ActiveLearner
from farsighted.models import retrieval
from farsighted.pool.views import PartialView


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def haystack(rng, size, width=64):
    """Class 0 is every hundredth row."""
    y = np.where(np.arange(size) % 100 == 0, 0, rng.integers(1, 9, size))
    centres = rng.normal(size=(9, width)) * (1 if width > 2 else 30)
    return centres[y] + rng.normal(size=(size, width)), y


def hunt(learner, wanted, rounds, size=10):
    """The rows read, from one member in row 0."""
    read = np.array([0])
    for _ in range(rounds):
        rows = learner.teach(read, wanted[read]).select(size, find=True).indices
        read = np.append(read, rows)
    learner.teach(read, wanted[read])
    return read


@pytest.mark.parametrize(("size", "width"), [(3000, 64), (12_000, 64), (12_000, 2)])
def test_one_example_and_no_negative_finds_a_class_at_one_percent(rng, size, width):
    X, y = haystack(rng, size, width)
    batch = ActiveLearner(X, random_state=0).teach([0], ["otter"]).select(20, find="otter")
    assert len(batch) == 20
    assert (y[batch.indices] == 0).mean() >= 0.9


@pytest.mark.parametrize("size", [2000, 12_000])
def test_a_description_alone_starts_a_hunt(rng, size):
    X, y = haystack(rng, size)
    learner = ActiveLearner(X, random_state=0).describe({"otter": X[y == 0].mean(axis=0)})
    assert (y[learner.select(15, find="otter").indices] == 0).mean() >= 0.9


def test_labels_overrule_a_wrong_description(rng):
    X, y = haystack(rng, 2000)
    learner = ActiveLearner(X, random_state=0).describe({True: X[y == 3].mean(axis=0)})
    assert (y[hunt(learner, y == 0, rounds=3)] == 0).sum() >= 19


@pytest.mark.parametrize("beside", [False, True])
def test_a_word_that_only_members_use_finds_them(rng, beside):
    wanted = np.arange(1500) % 50 == 0
    words = (rng.random((1500, 3000)) < 0.004) * 1.0
    words[:, :2] = 2 * wanted[:, None]
    views = {"words": sparse.csr_array(words)}
    if beside:
        views["noise"] = rng.normal(size=(1500, 64))
    assert wanted[hunt(ActiveLearner(views, random_state=0), wanted, rounds=4)].sum() >= 28


def test_a_partial_view_helps_the_rows_that_have_it_and_hides_no_other(rng):
    X, y = haystack(rng, 3000)
    has = np.arange(3000) < 1500
    slow = PartialView(X[has], np.where(has, np.arange(3000), -1))
    blurred = X + 1.5 * rng.normal(size=X.shape)
    learner = ActiveLearner({"quick": blurred, "slow": slow}, random_state=0)
    read = hunt(learner, y == 0, rounds=5)
    found = read[y[read] == 0]
    assert has[found].sum() == 15
    alone = hunt(ActiveLearner(blurred, random_state=0), y == 0, rounds=5)
    assert (~has[found]).sum() >= (~has[alone[y[alone] == 0]]).sum() - 1


def test_a_class_of_several_clusters_is_ranked_whole(rng):
    X, y = haystack(rng, 2000)
    wanted, read = np.isin(y, [0, 1, 2]), np.unique(y, return_index=True)[1]
    scores = ActiveLearner(X, random_state=0).teach(read, wanted[read]).find_scores(True)
    assert average_precision_score(wanted, scores) > 0.97


@pytest.mark.parametrize("kind_of_another", [False, True])
def test_predictions_after_a_hunt_rank_nearly_as_well_as_the_hunt(rng, kind_of_another):
    X, y = haystack(rng, 4000)
    if kind_of_another:
        X[y == 0] = X[y == 1][:40] + 0.6 * rng.normal(size=64)
    X += (0.7 if kind_of_another else 2) * rng.normal(size=X.shape)
    learner = ActiveLearner(X, random_state=0)
    rest = np.setdiff1d(np.arange(4000), hunt(learner, y == 0, rounds=3))
    own = average_precision_score(y[rest] == 0, learner.find_scores(True, rest))
    predicted = average_precision_score(y[rest] == 0, learner.predict_proba_rows(rest)[:, 1])
    assert predicted > 0.7 * own > 0.15


def test_a_lone_member_among_many_labels_is_not_left_out_of_training(rng, monkeypatch):
    monkeypatch.setattr(retrieval, "_MOST_CENTRES", 40)
    X, y = haystack(rng, 2000)
    read = np.append(0, np.flatnonzero(y > 0)[:1000])
    learner = ActiveLearner(X, random_state=0).teach(read, y[read] < 2)
    best = np.argsort(-learner.find_scores(True))[:300]
    assert (y[best] == 0).sum() >= 16


def test_copies_of_a_find_wait_behind_new_finds_but_not_for_ever(rng):
    X, y = haystack(rng, 1200)
    shots = np.concatenate([np.arange(1200), np.repeat([0, 100, 200], 15)])
    X = X[shots] + 0.02 * rng.normal(size=(len(shots), 64))
    read = shots[hunt(ActiveLearner(X, random_state=0), y[shots] == 0, rounds=12)]
    assert len(set(read[:11][y[read[:11]] == 0])) == 11
    assert (y[read] == 0).sum() == 57


def test_cheap_members_come_first_in_a_multilabel_pool(rng):
    X, y = haystack(rng, 2000)
    costs = np.where(np.arange(2000) < 1000, 10.0, 1.0)
    learner = ActiveLearner(X, costs, multilabel=True, random_state=0)
    learner.teach([0, 1, 2], [{"otter", "night"}, set(), {"night"}])
    assert (y[learner.select(10, find="otter").indices] == 0).sum() >= 9


@pytest.mark.parametrize("size", [2, 5])
def test_tiny_pools_of_equal_rows_are_read_to_the_end(size):
    views = {"a": np.ones((size, 64)), "b": sparse.csr_array((size, 9))}
    assert len(ActiveLearner(views).teach([0], [1]).select(10, find=1)) == size - 1
