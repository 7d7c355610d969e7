"""In a large pool, the labels since the last round number are added to a trained model."""

import numpy as np
import pytest
from scipy import sparse

from farsighted import ActiveLearner, Classifier, Project
from farsighted.models import anchor_graph, constants, graph, ridge
from farsighted.pool.views import PartialView
from farsighted.project import Answer

rng = np.random.default_rng(0)
y = rng.integers(4, size=1500)
X = (rng.normal(size=(4, 48))[y] + 3 * rng.normal(size=(1500, 48))).astype(np.float32)


@pytest.fixture(autouse=True)
def trainings(monkeypatch):
    """Makes these small pools count as large, and lists the labels of each training in full."""
    for name, value in {"SCREENED_POOL": 1000, "UPDATES_FROM": 400, "UPDATE_STEP": 100}.items():
        monkeypatch.setattr(constants, name, value)
    counts, train = [], graph._train
    monkeypatch.setattr(graph, "_train", lambda *a: counts.append(len(a[1].rows)) or train(*a))
    return counts


def taught(count, items=X, labels=y, **options):
    return ActiveLearner(items, random_state=0, **options).teach(range(count), labels[:count])


@pytest.mark.parametrize("most_centres", [3000, 150], ids=["exact", "sampled"])
def test_an_update_solves_the_same_regression_as_all_labels_at_once(most_centres, monkeypatch):
    monkeypatch.setattr(ridge, "MAX_CENTRES", most_centres)
    monkeypatch.setattr(constants, "BALANCE", 0)  # So that every label has the same ridge.
    learner = taught(470)
    scorer, pool = learner._trained.scorer, learner._pool
    (posterior,), (expansion,) = scorer.training.posteriors, scorer.scores.expansions
    kernel, points = posterior.kernel, pool.keep(anchor_graph.build_graph).anchors
    assert len(expansion.centres) == min(470, most_centres)

    targets = np.eye(4)[y[:470]] * posterior.scale + posterior.shift - expansion.shift
    across = kernel(points[:470], expansion.centres).astype(float)
    normal = across.T @ across + kernel.noise * kernel(expansion.centres, expansion.centres)
    weights = np.linalg.solve(normal, across.T @ targets)
    wanted = kernel(points, expansion.centres) @ weights + expansion.shift
    np.testing.assert_allclose(learner._trained.anchor_scores, wanted, atol=0.02)
    np.testing.assert_allclose(scorer.scores(X), wanted, atol=0.02)

    without = taught(469)._trained.scores(X[469:470])
    np.testing.assert_allclose(scorer.held_out[469:], without, atol=1e-3)


def test_training_in_full_waits_for_a_round_number_a_rare_class_or_a_correction(trainings):
    learner = taught(410)
    for rows, labels in [
        (range(410, 490), y[410:490]),
        (range(490, 520), y[490:520]),
        ([520, 521], [9, 0]),
        ([522], [0]),
        ([3], [9]),
    ]:
        learner.teach(rows, labels).select(5)
    assert trainings == [400, 500, 521, 523]
    assert 9 in learner.classes_


def test_a_class_that_is_taught_last_is_trained_in_full_as_it_grows(trainings):
    rows = np.r_[np.flatnonzero(y < 3)[:400], np.flatnonzero(y == 3)[:99]]
    ActiveLearner(X, random_state=0).teach(rows, y[rows]).select(5)
    assert trainings == [473]  # Its 10th label, then the 17th, 28th, 45th and 73rd.


@pytest.mark.parametrize("multilabel", [False, True])
def test_later_labels_count_with_every_kind_of_view(multilabel, tmp_path):
    views = {
        "dense": X,
        "words": sparse.csr_array(X > 4),
        "few": PartialView(X[:700, :45], np.where(np.arange(1500) < 700, np.arange(1500), -1)),
    }
    labels = [{k} for k in y] if multilabel else y
    names = {k: X[y == k].mean(axis=0) for k in range(4)}
    before, after = (
        taught(count, views, labels, multilabel=multilabel).describe(names, "dense")
        for count in (400, 499)
    )
    own = [each._trained.anchor_scores[np.arange(400, 499), y[400:499]] for each in (before, after)]
    assert (own[1] - own[0]).mean() > 0.1
    np.testing.assert_allclose(
        after._trained.anchor_scores, after._trained.scores(after._pool.items), atol=1e-3
    )
    after.classifier().save(tmp_path / "model")
    assert (Classifier.load(tmp_path / "model").predict(views) == after.predict(views)).all()


def test_the_model_does_not_depend_on_when_it_was_trained_or_on_the_cache(tmp_path, trainings):
    stepwise = taught(380, cache=tmp_path)
    for start in range(380, 470, 30):
        stepwise.teach(range(start, start + 30), y[start : start + 30]).select(5)
    cached = taught(470, cache=tmp_path).predict_proba_rows()
    assert trainings == [400]
    np.testing.assert_array_equal(stepwise.predict_proba_rows(), cached)
    np.testing.assert_allclose(taught(470).predict_proba_rows(), cached, atol=1e-4)


def test_a_project_predicts_alike_before_and_after_it_is_opened_again(tmp_path):
    with Project(tmp_path / "project") as project:
        project.add(X)
        project.record(Answer(str(row), (str(y[row]),)) for row in range(350))
        for _ in range(2):  # Audits among these are scored before they are taught.
            picks = project.select("60items")
            project.record(Answer(pick.id, (str(y[int(pick.id)]),)) for pick in picks)
        assert any(pick.audit for pick in picks)
        live = project.predict()
    with Project(tmp_path / "project") as project:
        assert project.predict() == live
