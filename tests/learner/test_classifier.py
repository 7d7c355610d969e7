"""The classifier that a learner hands over, and its file."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score

from farsighted import ActiveLearner, Classifier
from farsighted.errors import DamagedError, FarsightedError, InputError
from farsighted.pool.views import PartialView

rng = np.random.default_rng(0)
y = np.arange(90) % 3
MEANS = rng.normal(size=(3, 48))
X = MEANS[y] + 2 * rng.normal(size=(90, 48))
VIEWS = {
    "dense": X,
    "table": rng.normal(size=(3, 4))[y] + rng.normal(size=(90, 4)),
    "words": sparse.random_array((90, 500), density=0.02, random_state=0, format="csr"),
    "some": PartialView(X[::2, ::-1], np.where(np.arange(90) % 2, -1, np.arange(90) // 2)),
}
STORED = Path(__file__).parent / "stored"


def taught(items=X, labels=y, **options):
    return ActiveLearner(items, random_state=0, **options).teach(range(30), labels[:30])


@pytest.mark.parametrize(
    ("items", "labels", "options"),
    [
        (X, np.array(["a", "貂", "c"])[y], {}),
        (X, [[("a", 1), 2.5, frozenset("b")][k] for k in y], {}),
        (VIEWS, y, {}),
        (VIEWS["words"], y > 0, {}),
        (VIEWS, [set(range(k)) for k in y], {"multilabel": True}),
    ],
    ids=["texts", "odd classes", "views", "sparse", "multilabel"],
)
def test_a_loaded_file_gives_the_learners_very_predictions(items, labels, options, tmp_path):
    learner = taught(items, labels, **options)
    if items is VIEWS:
        learner.describe(dict(enumerate(MEANS)), "dense")
    learner.classifier().save(tmp_path / "model")
    assert [file.name for file in tmp_path.iterdir()] == ["model"]
    for loaded in (Classifier.load(tmp_path / "model"), pickle.loads(pickle.dumps(learner))):
        assert loaded.classes_.tolist() == learner.classes_.tolist()
        assert loaded.predict(items).tolist() == learner.predict_rows()[0].tolist()
        np.testing.assert_allclose(
            loaded.predict_proba(items), learner.predict_proba_rows(), atol=1e-5
        )


def test_the_first_format_still_opens():
    """The file has every kind of part. It must never be written again."""
    classifier, expected = Classifier.load(STORED / "classifier-1"), np.load(STORED / "inputs.npz")
    items = {name: expected[name] for name in classifier.views}
    np.testing.assert_allclose(classifier.predict_proba(items), expected["chances"], atol=1e-4)
    del items["some"]
    np.testing.assert_allclose(classifier.predict_proba(items), expected["without"], atol=1e-4)
    assert classifier.classes_.tolist() == ["mink", "otter", "vole"]


def test_it_follows_scikit_learn():
    classifier = taught(labels=y == 0).classifier()
    assert is_classifier(classifier)
    assert classifier.n_features_in_ == 48
    scores = classifier.decision_function(X)
    np.testing.assert_array_equal(scores > 0, classifier.predict(X))
    assert get_scorer("roc_auc")(classifier, X, y == 0) == roc_auc_score(y == 0, scores)
    assert classifier.score(X, y == 0) == get_scorer("accuracy")(classifier, X, y == 0)
    np.testing.assert_allclose(classifier.predict_proba(X).sum(axis=1), 1)
    assert classifier.predict_proba(X[:0]).shape == (0, 2)


def test_later_lessons_do_not_change_it():
    learner = taught()
    classifier, before = learner.classifier(), learner.predict_proba(X)
    learner.teach(range(30, 90), np.full(60, 7)).predict(X)
    np.testing.assert_array_equal(classifier.predict_proba(X), before)


def test_a_changed_or_cut_file_is_refused(tmp_path):
    taught().classifier().save(path := tmp_path / "model")
    whole = path.read_bytes()
    for place in [*range(0, 70, 3), *range(70, len(whole), len(whole) // 20)]:
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(FarsightedError):
                Classifier.load(path)
    path.write_bytes(whole[:-1])
    with pytest.raises(DamagedError, match="checksum"):
        Classifier.load(path)
    path.write_bytes(whole.replace(b"\n1 ", b"\n2 ", 1))
    with pytest.raises(InputError, match="later release"):
        Classifier.load(path)


def test_what_cannot_be_saved_says_so(tmp_path):
    classifier = taught(model=LogisticRegression()).classifier()
    assert classifier.score(X, y) > 0.8
    with pytest.raises(InputError, match="default model"):
        classifier.save(tmp_path / "model")
    for path in (tmp_path / "missing" / "model", tmp_path):
        with pytest.raises(InputError, match="cannot write"):
            taught().classifier().save(path)
    assert not any(tmp_path.iterdir())


def test_a_frames_columns_are_checked_by_name(tmp_path):
    frame = pd.DataFrame(X[:, :3], columns=["age", "height", "weight"])
    learner = taught(frame)
    learner.classifier().save(tmp_path / "model")
    for model in (learner, Classifier.load(tmp_path / "model")):
        np.testing.assert_array_equal(model.predict(frame), model.predict(X[:, :3]))
        with pytest.raises(InputError, match="another order"):
            model.predict(frame[["height", "age", "weight"]])
        with pytest.raises(InputError, match=r"lacks \['age'\].*\['years'\]"):
            model.predict(frame.rename(columns={"age": "years"}))
