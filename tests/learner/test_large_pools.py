"""Pools that outnumber the anchors: the saved set-up, shards, and very large batches."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from farsighted import ActiveLearner, Classifier
from farsighted.cluster import ThisMachine
from farsighted.models import anchor_graph, constants, graph
from farsighted.pool.views import PartialView
from farsighted.selection import default
from farsighted.selection.risk import Risk

rng = np.random.default_rng(0)
y = rng.integers(5, size=6000)
X = (rng.normal(size=(5, 48))[y] + rng.normal(size=(6000, 48))).astype(np.float32)


def picks(items=X, **options):
    learner = ActiveLearner(items, **{"random_state": 0} | options).teach(range(20), y[:20])
    return learner.select(20).indices.tolist()


def test_the_set_up_is_reused_until_it_is_stale_or_damaged(tmp_path, monkeypatch):
    builds, build = [], anchor_graph._build_view
    monkeypatch.setattr(anchor_graph, "_build_view", lambda *a: builds.append(1) or build(*a))
    assert picks(cache=tmp_path) == picks(cache=tmp_path)
    assert len(builds) == 1
    for file in tmp_path.rglob("*.npy"):
        file.write_bytes(file.read_bytes()[:-3])
    assert picks(cache=tmp_path) == picks()
    changed = X.copy()
    changed[-1, -1] += 1
    picks(changed, cache=tmp_path)
    assert len(builds) == 4


def test_a_model_is_trained_again_only_when_what_it_learns_from_changes(tmp_path, monkeypatch):
    trainings, train = [], graph._train
    monkeypatch.setattr(graph, "_train", lambda *given: trainings.append(1) or train(*given))

    def chances(labels=y[:20], names=(), other=X[:300, ::2]):
        learner = ActiveLearner({"a": X[:300], "b": other}, random_state=0, cache=tmp_path)
        return learner.teach(range(20), labels).describe(dict(names), "a").predict_proba_rows()

    np.testing.assert_array_equal(chances(), chances())
    assert len(trainings) == 1
    for change in ({"labels": y[1:21]}, {}, {"names": {0: X[0]}}, {}, {"other": X[:300, 1::2]}):
        chances(**change)
    assert len(trainings) == 6


@pytest.mark.parametrize("multilabel", [False, True])
def test_screened_predictions_are_nearly_exact_and_agree_row_by_row(
    multilabel, monkeypatch, tmp_path
):
    monkeypatch.setattr(constants, "SCREENED_POOL", 5000)
    noisy = X + 2 * np.random.default_rng(1).normal(size=X.shape)
    views = {
        "noisy": noisy,
        "words": sparse.csr_array(X > 2.5),
        "few": PartialView(X[:500], np.where(np.arange(6000) < 500, np.arange(6000), -1)),
    }
    labels = [{k, k // 2} for k in y[:150]] if multilabel else y[:150]
    learner = ActiveLearner(views, multilabel=multilabel, random_state=0).teach(range(150), labels)
    some = learner.predict_rows(np.arange(5999, 0, -7))[0]
    screened, confidence = learner.predict_rows()
    np.testing.assert_array_equal(some, screened[:0:-7])
    learner.classifier().save(tmp_path / "model")
    assert (Classifier.load(tmp_path / "model").predict(views) == screened).mean() > 0.9995
    monkeypatch.undo()
    exact, exact_confidence = learner.teach([0], labels[:1]).predict_rows()
    assert (screened == exact).mean() > 0.98
    assert 0 < np.abs(confidence - exact_confidence).mean() < 0.05


def test_many_labels_get_a_finer_screen_that_is_saved_too(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "SCREENED_POOL", 5000)
    noisy = X + 3 * np.random.default_rng(1).normal(size=X.shape)
    learner = ActiveLearner(noisy, random_state=0).teach(range(600), y[:600])
    screened, screen = learner.predict_rows()[0], learner._trained.predictor.scores
    exact = learner._trained.score_rows(np.arange(6000)).argmax(axis=1)
    assert (screened == exact).mean() > 0.975
    links = [screen.scores.encoder.link("X", noisy)]
    rough, finer = (each.rough(noisy, links)[:, :-1] for each in (screen, screen.finer))
    assert (finer.argmax(axis=1) == exact).mean() > (rough.argmax(axis=1) == exact).mean()
    learner.classifier().save(tmp_path / "model")
    assert (Classifier.load(tmp_path / "model").predict(noisy) == screened).mean() > 0.9995


def test_candidates_hold_nearly_all_links_unless_the_pool_has_no_clusters(monkeypatch):
    def graph_of(items):
        return ActiveLearner(items, random_state=0)._pool.keep(anchor_graph.build_graph)

    monkeypatch.setattr(constants, "SCREENED_POOL", 5000)
    encoder = graph_of(X).encoder
    own, raw = encoder.graphs["X"], encoder(X).views["X", "raw"]
    quick, exact = own.link(raw), replace(own, candidates=None).link(raw)
    found = (exact["nearest"][:, :, None] == quick["nearest"][:, None]).any(axis=2)
    assert own.candidates.shape[1] < 1000
    assert (found * exact["weights"]).sum(axis=1).mean() > 0.97
    whole = found.all(axis=1)
    np.testing.assert_allclose(quick["weights"][whole], exact["weights"][whole], atol=1e-4)
    noise = np.random.default_rng(0).normal(size=(5000, 128))
    assert graph_of(noise).encoder.graphs["X"].candidates is None


def test_shards_agree_with_one_process():
    class ThreeShards(ThisMachine):
        def split(self, n_rows):
            return [slice(0, 1000), slice(1000, 1001), slice(1001, n_rows)]

    one, three = (
        ActiveLearner(X, random_state=0, cluster=cluster).teach(range(20), y[:20])
        for cluster in (None, ThreeShards())
    )
    for options in [{}, {"find": 3}]:
        assert set(one.select(20, **options).indices) == set(three.select(20, **options).indices)
    np.testing.assert_array_equal(one.predict_rows()[0], three.predict_rows()[0])


@pytest.mark.parametrize("options", [{}, {"find": 0}, {"search_seconds": 1e-4}], ids=str)
def test_a_budget_larger_than_any_shortlist_is_spent(options):
    learner = ActiveLearner(X, random_state=0).teach(range(20), y[:20])
    assert len(set(learner.select(5500, **options).indices)) == 5500


def test_the_last_few_rows_are_found():
    learner = ActiveLearner(X, random_state=0)
    assert sorted(learner.select(9, exclude=range(5997)).indices) == [5997, 5998, 5999]


def test_the_default_path_imports_nothing_slow():
    code = """
import sys, numpy as np, farsighted
learner = farsighted.ActiveLearner(np.random.default_rng(0).normal(size=(99, 60)))
learner.teach(range(9), [0, 1, 2] * 3).select(5)
learner.predict_rows()
print(sorted({"sklearn", "scipy.stats", "matplotlib"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_screens_lose_no_rare_class(monkeypatch):
    monkeypatch.setattr(constants, "SCREENED_POOL", 5000)
    items, labels = X.copy(), y.copy()
    rare = np.arange(len(X))[::200]
    items[rare] = X[0] + 0.5 * np.random.default_rng(1).normal(size=(len(rare), 48))
    labels[rare] = 5
    learner = ActiveLearner(items, random_state=0).teach(range(700), labels[:700])
    screened, exact = (learner.predict_rows(exact=exact)[0] == 5 for exact in (False, True))
    assert exact.sum() >= 20
    np.testing.assert_array_equal(screened, exact)
    assert np.isfinite(learner._trained.predictor.scores.reaches).tolist() == [False] * 5 + [True]


def test_a_batch_that_is_large_beside_a_large_pool_scores_every_row(monkeypatch):
    monkeypatch.setattr(constants, "SCREENED_POOL", 5000)
    monkeypatch.setattr(default, "_POOL_A_CANDIDATE", 10)
    passes, of_many = [], Risk.of_many
    monkeypatch.setattr(Risk, "of_many", lambda *a: passes.append(len(a[1])) or of_many(*a))
    learner = ActiveLearner(X, random_state=0).teach(range(20), y[:20])
    learner.select(100)
    assert not passes
    learner.select(200)
    assert passes == [5980]
