"""Several views of the same rows, and the classes' descriptions."""

import pickle
from copy import copy

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from farsighted import ActiveLearner
from farsighted.errors import InputError
from farsighted.pool.views import PartialView

rng = np.random.default_rng(0)
N, y = 600, np.arange(600) % 4
MEANS = rng.normal(size=(4, 48))
good = MEANS[y] + 1.6 * rng.normal(size=(N, 48))
poor = rng.normal(size=(4, 64))[y] + 4.5 * rng.normal(size=(N, 64))
noise = rng.normal(size=(N, 64))
topics = np.where(rng.random((N, 12)) < 0.5, y[:, None], 4) * 1000 + rng.integers(30, size=(N, 12))
words = sparse.csr_matrix((np.ones(N * 12), topics.ravel(), np.arange(N + 1) * 12), (N, 2**18))
HAS = np.arange(N) % 3 > 0
some = PartialView(good[HAS], np.where(HAS, np.cumsum(HAS) - 1, -1))


def taught(X, count=80, **options):
    return ActiveLearner(X, random_state=0, **options).teach(range(count), y[:count])


def accuracy(learner, rows=slice(100, None)):
    return (learner.predict_rows()[0] == y)[rows].mean()


@pytest.mark.parametrize("other", [poor, noise], ids=["poor", "noise"])
def test_the_labels_favour_the_better_view(other):
    both = taught({"other": other, "good": good})
    assert both.view_weights_["good"] > 0.65
    assert sum(both.view_weights_.values()) == pytest.approx(1)
    assert accuracy(both) >= accuracy(taught(good)) - 0.01


def test_priors_hold_until_there_are_labels():
    learner = ActiveLearner({"a": good, "b": poor}, view_priors={"b": 0.25})
    assert learner.view_weights_ == pytest.approx({"a": 0.8, "b": 0.2})


@pytest.mark.parametrize("X", [words, {"noise": noise, "words": words}], ids=["alone", "beside"])
def test_a_sparse_view_is_learned_from(X):
    learner = taught(X)
    assert accuracy(learner) > 0.95
    np.testing.assert_array_equal(learner.predict(X), learner.predict_rows()[0])


def test_rows_without_a_partial_view_do_as_well_as_if_it_did_not_exist():
    both, alone = taught({"poor": poor, "some": some}), taught({"poor": poor})
    np.testing.assert_array_equal(both.predict_rows()[0][~HAS], alone.predict_rows()[0][~HAS])
    np.testing.assert_array_equal(both.predict({"poor": poor}), alone.predict(poor))
    assert accuracy(both, HAS) > accuracy(alone, HAS) + 0.1
    assert (both.predict({"poor": poor, "some": good}) == y).mean() > 0.95


def test_a_nearly_complete_view_is_as_good_as_a_complete_one():
    nearly = PartialView(good, np.where(np.arange(N) % 50 == 7, -1, np.arange(N)))
    has, both = nearly.row_of >= 0, taught({"poor": poor, "good": nearly}, 12)
    assert accuracy(both, has) >= accuracy(taught({"poor": poor, "good": good}, 12), has) - 0.01
    np.testing.assert_array_equal(both.predict({"poor": poor}), taught(poor, 12).predict(poor))
    assert len(both.select(5)) == 5


@pytest.mark.parametrize("shared", [True, False])
def test_a_sequences_mean_gets_weight_only_if_its_frames_share_their_label(shared):
    sequence = np.argsort(np.argsort(y if shared else rng.random(N), kind="stable")) // 5
    means = np.array([poor[sequence == number].mean(axis=0) for number in range(N // 5)])
    views = {"frame": poor, "mean": PartialView(means, sequence)}
    learner = taught(views, 120, view_priors={"mean": 0.1})
    assert (learner.view_weights_["mean"] > 0.3) == shared
    assert accuracy(learner) > accuracy(taught(poor, 120)) + (0.05 if shared else -0.01)


def test_a_view_that_no_row_has_yet():
    none = PartialView(good[:0], np.full(N, -1))
    learner = taught({"poor": poor, "none": none}).describe(dict(enumerate(MEANS)), "none")
    assert learner.view_weights_ == pytest.approx({"poor": 1, "none": 0})
    assert accuracy(learner) == accuracy(taught(poor))


@pytest.mark.parametrize(
    ("model", "strategy"),
    [
        (None, "farsighted"),
        ("ridge", "herding"),
        ("svm", "myopic"),
        (LogisticRegression(), "farsighted"),
    ],
    ids=str,
)
def test_every_model_and_strategy_takes_views(model, strategy):
    views = {"words": words, "good": good, "some": some}
    learner = taught(views, 40, model=model, strategy=strategy)
    assert len(learner.select(5)) == 5
    assert accuracy(learner) > 0.9
    assert learner.held_out_proba()[1].shape == (40, 4)


@pytest.mark.parametrize("view", [good, some], ids=["complete", "partial"])
def test_descriptions_alone_predict_and_select(view):
    learner = ActiveLearner({"poor": poor, "named": view}, random_state=0)
    learner.describe(dict(enumerate(MEANS + rng.normal(size=MEANS.shape))), view="named")
    assert learner.classes_.tolist() == [0, 1, 2, 3]
    assert accuracy(learner, HAS) > 0.95
    assert accuracy(learner, ~HAS) > 0.6
    assert len(learner.select(5)) == 5
    assert learner.held_out_proba()[1].shape == (0, 4)
    assert not learner.describe({}, view="named").can_predict


@pytest.mark.parametrize("vectors", [np.roll(MEANS, 1, 0), noise[:4, :48]], ids=["wrong", "noise"])
def test_labels_overrule_descriptions(vectors):
    misled = taught(good, 8).describe(dict(enumerate(vectors)))
    assert misled.name_trust_ < 0.3
    assert accuracy(misled) >= accuracy(taught(good, 8)) - 0.01


def test_a_class_without_a_description_is_learned_from_its_labels():
    learner = ActiveLearner(good, random_state=0).describe(dict(enumerate(MEANS[:3])))
    assert accuracy(learner.teach([3, 7], [3, 3])) > 0.9


def test_descriptions_of_several_labels_on_an_item():
    has = rng.random((N, 4)) < 0.25
    X = has @ MEANS + rng.normal(size=48) + 0.5 * rng.normal(size=(N, 48))
    learner = ActiveLearner(X, multilabel=True, random_state=0).describe(dict(enumerate(MEANS)))
    assert ((learner.predict_proba(X) > 0.5) == has).mean() > 0.9
    assert len(learner.select(5)) == 5


def test_copies_and_pickles_are_independent_twins():
    learner = taught({"words": words, "good": good, "some": some}, 20)
    learner.select(5)
    before = learner.predict_rows()[1]
    twins = copy(learner), pickle.loads(pickle.dumps(learner))
    learner.teach(range(20, 60), y[20:60])
    for twin in twins:
        np.testing.assert_allclose(twin.predict_rows()[1], before, atol=1e-5)
        assert len(twin.teach([99], [3]).held_out_proba()[0]) == 21


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ActiveLearner({}), "name"),
        (lambda: ActiveLearner({"a": good, "b": poor[1:]}), "599"),
        (lambda: ActiveLearner({"a": some}), "every row"),
        (lambda: ActiveLearner({"a": good, "b": PartialView(good[:5], y + 2)}), "row_of"),
        (lambda: ActiveLearner({"a": words * np.inf}), "row 0 of view 'a'"),
        (lambda: ActiveLearner({"a": good}, kernel="rbf"), "leave it out"),
        (lambda: ActiveLearner({"a": good}, view_priors={"b": 1}), "view_priors"),
        (lambda: taught({"a": good, "b": poor}).predict(good), "dict with the views a, b"),
        (lambda: taught({"a": good, "b": poor}).predict({"a": good}), "a, b are expected"),
        (lambda: taught({"a": good, "b": poor}).predict({"a": poor, "b": good}), "64 features"),
        (lambda: taught({"a": good, "b": poor}).describe({0: MEANS[0]}), "one of a, b"),
        (lambda: taught(good).describe({0: poor[0]}), "48 are expected"),
    ],
)
def test_bad_views_name_their_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_bursts_labelled_at_once_do_not_hand_their_shared_view_all_the_weight():
    rng = np.random.default_rng(0)
    burst, kinds = np.repeat(np.arange(200), 3), rng.integers(3, size=200)
    poor, good = (
        (gap * rng.normal(size=(3, 48))[kinds] + rng.normal(size=(200, 48)))[burst]
        + 0.3 * rng.normal(size=(600, 48))
        for gap in (0.2, 0.6)
    )
    shared = PartialView(poor.reshape(200, 3, -1).mean(axis=1), burst)
    learner = ActiveLearner(
        {"poor": poor, "good": good, "burst": shared}, view_priors={"burst": 0.1}, random_state=0
    ).teach(range(90), kinds[burst[:90]])
    assert learner.view_weights_["good"] > 0.5
    assert (learner.predict_rows()[0] == kinds[burst]).mean() > 0.9
