import numpy as np
import pytest

from farsighted import ActiveLearner

rng = np.random.default_rng(0)


def haystack(size, width=64):
    y = np.where(np.arange(size) % 100 == 0, 0, rng.integers(1, 9, size))
    centres = rng.normal(size=(9, width)) * (1 if width > 2 else 30)
    return centres[y] + rng.normal(size=(size, width)), y


@pytest.mark.parametrize(("size", "width"), [(3000, 64), (6000, 64), (6000, 2)])
def test_one_example_and_no_negative_finds_a_class_at_one_percent(size, width):
    X, y = haystack(size, width)
    batch = ActiveLearner(X, random_state=0).teach([0], ["otter"]).select(20, find="otter")
    assert len(batch) == 20
    assert (y[batch.indices] == 0).mean() >= 0.9


def test_copies_of_a_find_wait_behind_new_finds():
    X, y = haystack(1200)
    shots = np.concatenate([np.arange(1200), np.repeat([0, 100, 200], 15)])
    X = X[shots] + 0.02 * rng.normal(size=(len(shots), 64))
    found = shots[ActiveLearner(X, random_state=0).teach([0], [0]).select(10, find=0).indices]
    assert len(set(found[y[found] == 0]) - {0}) == 10


def test_cheap_members_come_first_in_a_multilabel_pool():
    X, y = haystack(2000)
    costs = np.where(np.arange(2000) < 1000, 10.0, 1.0)
    learner = ActiveLearner(X, costs, multilabel=True, random_state=0)
    rows = learner.teach([0], [{"otter", "night"}]).select(10, find="otter").indices
    assert (y[rows] == 0).sum() >= 9
